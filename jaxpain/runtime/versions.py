"""The version of the code that computes something, for naming what it has computed."""

import functools
from pathlib import Path

from jaxpain.runtime import files

PACKAGE = Path(__file__).parent.parent
RESULTS = ("evaluation", "methods", "training", "shallow", "features", "data", "models", "face")


@functools.cache
def code_version(*parts: str) -> str:
    """A digest of the source in these folders, so nobody has to remember to raise a number.

    By default they are all the folders that a run's results depend on.
    """
    found = [path for part in parts or RESULTS for path in (PACKAGE / part).rglob("*")]
    found.append(PACKAGE / "scales.py")
    sources = {
        path.relative_to(PACKAGE).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in found
        if path.suffix in (".py", ".csv", ".safetensors")
    }
    return files.digest(sources)
