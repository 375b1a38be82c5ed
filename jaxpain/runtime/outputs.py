"""Keeps commands from replacing a file that jaxpain did not write."""

from collections.abc import Iterable
from pathlib import Path

from etils import epath

from jaxpain.errors import InputError
from jaxpain.runtime import files

HEAD_BYTES = 4096
PAGE_MARK = b"content=\"default-src 'none'; img-src data:"  # in the head of each of our pages
PAGE_PARTS = ("figures", "tables")  # the folders beside a page


def refusal(path: files.PathLike, flag: str = "--out") -> InputError:
    return InputError(
        f"{path} is in the way, and is not as jaxpain wrote it, so it is left alone. Move it, or "
        f"give another {flag}."
    )


def require_own_table(path: files.PathLike, header: str) -> None:
    """For a table whose header no one else would write."""
    head = _head(files.as_path(path))
    if head and head.splitlines()[0] != header.encode():
        raise refusal(path)


def require_marked(path: files.PathLike) -> None:
    """For a file that looks like a user's own. It must be as it was when `mark` saw it."""
    file = files.as_path(path)
    if _head(file) and _head(_mark_of(file)) != files.digest(file.read_bytes()).encode():
        raise refusal(path)


def mark(path: files.PathLike) -> None:
    file = files.as_path(path)
    files.write(_mark_of(file), files.digest(file.read_bytes()))


def require_room_for_page(page: epath.Path, flag: str = "--out") -> None:
    """The folders of figures and tables are taken for ours only beside a page of ours."""
    if (head := _head(page)) and PAGE_MARK not in head:
        raise refusal(page, flag)
    if not head and not any(PAGE_MARK in _head(other) for other in page.parent.glob("*.html")):
        require_free((page.parent / name for name in PAGE_PARTS), flag)


def require_free(paths: Iterable[epath.Path], flag: str) -> None:
    for path in paths:
        if path.exists() and (not path.is_dir() or any(True for _ in path.iterdir())):
            raise refusal(path, flag)


def _mark_of(path: epath.Path) -> epath.Path:
    return path.parent / f".{path.name}.jaxpain"


def _head(path: epath.Path) -> bytes:
    """Empty if there is nothing to lose."""
    if not path.exists():
        return b""
    if path.is_dir() or not (files.is_remote(path) or Path(path).is_file()):
        raise InputError(f"{path} is not a plain file. Move it, or give another name.")
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)
