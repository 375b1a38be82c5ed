"""Keeps two processes out of one folder. A lock ends with its process, however that ends."""

import contextlib
from collections.abc import Iterator

import filelock
from etils import epath

from jaxpain.errors import InputError
from jaxpain.runtime import files
from jaxpain.runtime.progress import log

LOCK = ".lock"


@contextlib.contextmanager
def exclusive(folder: epath.Path, wait: bool = False) -> Iterator[None]:
    if files.is_remote(folder):  # object stores have no locks
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if not wait:
            raise InputError(
                f"Another run is using {folder}. Let it finish, or give another --workdir."
            ) from None
        log.info(f"Waiting for another process to finish with {folder}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
