"""Opens a LiteRT model without the notice that LiteRT prints the first time."""

import os
import re
import tempfile
import threading
from pathlib import Path
from typing import Any

STDERR = 2
NOTICE = re.compile(rb"INFO: Created TensorFlow Lite XNNPACK delegate for CPU\.\r?\n")
_redirecting = threading.Lock()


def interpreter(model: Path) -> Any:
    """LiteRT has no setting for the notice, so the error stream is filtered while it starts."""
    from ai_edge_litert.interpreter import Interpreter  # only tracking pays for this import

    content = model.read_bytes()  # LiteRT cannot open every Windows path itself
    with _redirecting, tempfile.TemporaryFile() as printed:
        stderr = os.dup(STDERR)
        os.dup2(printed.fileno(), STDERR)
        try:
            opened = Interpreter(model_content=content, num_threads=1)
            opened.allocate_tensors()
        finally:
            os.dup2(stderr, STDERR)
            os.close(stderr)
            printed.seek(0)
            os.write(STDERR, NOTICE.sub(b"", printed.read()))
    return opened
