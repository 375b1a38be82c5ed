"""Opens a LiteRT model quietly, with some of its inner layers among its outputs."""

import os
import re
import struct
import tempfile
import threading
from collections.abc import Sequence
from typing import Any

STDERR = 2
SUBGRAPHS = OUTPUTS = 8  # the third field of a Model, and of a SubGraph, in LiteRT's schema
NOTICE = re.compile(rb"INFO: Created TensorFlow Lite XNNPACK delegate for CPU\.\r?\n")
_redirecting = threading.Lock()


def interpreter(model: bytes, layers: Sequence[int] = ()) -> Any:
    """`layers` numbers the tensors to give as further outputs."""
    from ai_edge_litert.interpreter import Interpreter  # only tracking pays for this import

    content = _with_outputs(model, layers)
    # LiteRT has no setting for its notice, so the error stream is filtered while it starts.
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


def _with_outputs(model: bytes, layers: Sequence[int]) -> bytes:
    """A model is a FlatBuffer, whose lists can be replaced by pointing at new ones at its end."""
    from flatbuffers.table import Table

    content = bytearray(model + bytes(-len(model) % 4))
    root = Table(content, struct.unpack_from("<I", content)[0])
    graph = Table(content, root.Indirect(root.Vector(root.Offset(SUBGRAPHS))))
    field = graph.Offset(OUTPUTS)
    outputs = [
        *struct.unpack_from(f"<{graph.VectorLen(field)}i", content, graph.Vector(field)),
        *layers,
    ]
    struct.pack_into("<I", content, graph.Pos + field, len(content) - graph.Pos - field)
    return bytes(content) + struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)
