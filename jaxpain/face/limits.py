"""What any file must satisfy before it is decoded."""

from pathlib import Path

from jaxpain.errors import InputError

MAX_PIXELS = 120_000_000


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing. Give the path of a local file.")


def require_size(path: Path, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels a frame. Scale it down.")
