"""Atomic writes, digests and the folders that jaxpain keeps. Paths may be local or `gs://`."""

import contextlib
import hashlib
import json
import math
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
from etils import epath
from etils.epath import gpath, stat_utils

from jaxpain.errors import InputError, NewerFormat

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]
Settings = dict[str, Any]  # JSON values
PARTIAL = ".partial"


def home() -> Path:
    """Where weights and compiled programs are kept."""
    chosen = os.environ.get("JAXPAIN_HOME")
    with _needing_home("Set HOME or JAXPAIN_HOME to a folder"):
        return Path(chosen or platformdirs.user_cache_dir("jaxpain")).expanduser()


@contextlib.contextmanager
def _needing_home(fix: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise InputError(f"The home folder (~) cannot be found. {fix}.") from None


def shipped(folder: str) -> Path:
    """A folder that is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def is_remote(path: PathLike) -> bool:
    return "://" in os.fspath(path)


class _LocalPath(gpath.PosixGPath):
    """etils takes /gs/a for gs://a, and its `stat` fails for an owner who has no name."""

    _uri_scheme = None

    def stat(self) -> stat_utils.StatResult:
        facts = os.stat(self)
        return stat_utils.StatResult(
            stat.S_ISDIR(facts.st_mode), facts.st_size, int(facts.st_mtime)
        )


def as_path(path: PathLike) -> epath.Path:
    if is_remote(path):
        from jaxpain.runtime.object_store import ObjectPath

        return ObjectPath(path)
    return epath.Path(path) if os.name == "nt" else _LocalPath(path)


def absolute(path: PathLike) -> epath.Path:
    with _needing_home(f"Set HOME, or give a whole path in place of {path}"):
        return as_path(path if is_remote(path) else Path(path).expanduser().absolute())


def printable(text: PathLike) -> str:
    """Spells out the bytes of a file's name that are not UTF-8, as Zo\\xeb for Latin-1's Zoë."""
    return os.fspath(text).encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[epath.Path]:
    """Yields a scratch path that becomes `path` only if the block finishes."""
    target = as_path(path)
    if is_remote(path):
        with target.uploading() as local:  # type: ignore[attr-defined]
            yield as_path(local)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.parent / f".{uuid.uuid4().hex}{PARTIAL}"
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(scratch)):
            error.filename = os.fspath(target)
        raise
    finally:
        with contextlib.suppress(OSError):  # which would hide the first error
            scratch.unlink()


def remove_partial(folder: epath.Path) -> None:
    """Deletes the scratch files that a killed process left. The caller holds the folder's lock."""
    if is_remote(folder):  # an upload leaves none
        return
    name = f".{'?' * 32}{PARTIAL}"
    for pattern in (name, f"*/{name}", f"*/*/{name}"):
        for leftover in folder.glob(pattern):
            leftover.unlink()


def write(path: PathLike, content: str | bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(printable(content).encode() if isinstance(content, str) else content)


def plain(value: Any) -> Any:
    """`value` in JSON's types. NaN, which JSON lacks, becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: PathLike, value: Any) -> None:
    write(path, json.dumps(plain(value), indent=2) + "\n")


def read_json(path: PathLike, fix: str) -> Any:
    try:
        return json.loads(as_path(path).read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {fix}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). {fix}") from None


def require_format(path: PathLike, content: object, newest: int) -> int:
    """The format that a JSON file states, which must be one from 1 to `newest`."""
    found = content.get("format") if isinstance(content, dict) else None
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} states no format, so jaxpain did not write it. Check the path.")
    if found > newest:
        raise NewerFormat(
            f"{path} has format {found}, and this jaxpain reads formats up to {newest}. "
            "Upgrade jaxpain to open it."
        )
    return found


def link(path: epath.Path, target: epath.Path) -> None:
    """Makes `target` a copy of `path`, which takes no space where the disk has hard links."""
    with atomic(target) as scratch:
        try:
            os.link(path, scratch)
        except OSError:
            with path.open("rb") as original, scratch.open("wb") as copy:
                shutil.copyfileobj(original, copy)


def stamp(paths: Iterable[PathLike]) -> str:
    """Changes when one of the files does, even if a copy keeps its size and date."""
    state = hashlib.sha256()
    for path in paths:
        file = os.stat(path)
        facts = f" {file.st_size} {file.st_mtime_ns} {file.st_ctime_ns}\n"
        state.update(os.fsencode(os.path.abspath(path)) + facts.encode())
    return state.hexdigest()[:16]


def write_arrays(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """Writes safetensors, with a checksum of the content as one more array."""
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors["checksum"] = np.frombuffer(digest(tensors).encode(), np.uint8)
    with atomic(path) as scratch:
        try:
            safetensors.numpy.save_file(tensors, scratch)
        except safetensors.SafetensorError as error:
            raise OSError(f"{path} cannot be written: {error}") from None


def read_arrays(path: PathLike, verify: bool = True) -> Arrays | None:
    """What `write_arrays` wrote, or None if the file is missing or damaged."""
    try:
        if is_remote(path):
            arrays = safetensors.numpy.load(as_path(path).read_bytes())
        else:
            arrays = safetensors.numpy.load_file(path)
    except FileNotFoundError, safetensors.SafetensorError:
        return None
    checksum = arrays.pop("checksum", np.zeros(0)).tobytes()
    return arrays if not verify or checksum == digest(arrays).encode() else None


def digest(*values: Any) -> str:
    """A short, stable name for arrays, bytes, JSON values and mappings of them."""
    state = hashlib.sha256()
    for value in values:
        if isinstance(value, Mapping):
            state.update("".join(digest(key, value[key]) for key in sorted(value)).encode())
        elif isinstance(value, np.ndarray):
            state.update(f"{value.dtype}{value.shape}".encode())
            state.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            state.update(value if isinstance(value, bytes) else json.dumps(plain(value)).encode())
        state.update(b"\0")
    return state.hexdigest()[:16]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
