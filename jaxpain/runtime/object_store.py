"""Paths in a bucket, such as gs://study/runs."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec
from etils.epath import backend, gpath

from jaxpain.errors import InputError


class _Backend(backend._FileSystemSpecBackend):
    def _get_filesystem(self, name: str) -> Any:  # type: ignore[override]
        try:
            # A remembered listing would hide what another host has written since.
            return fsspec.filesystem(name, use_listings_cache=False, finalize_on_close=True)
        except ImportError as error:
            raise InputError(f'{error}. For gs:// paths, pip install "jaxpain[gcs]".') from None


class ObjectPath(gpath.PosixGPath):
    _backend = _Backend()  # etils would switch to TensorFlow's wherever that is installed

    def mkdir(self, *arguments: Any, **options: Any) -> None:
        """A bucket has no folders, and gcsfs would create a bucket whose name was mistyped."""

    @contextlib.contextmanager
    def uploading(self) -> Iterator[Path]:
        """Yields a local file, which becomes this object if the block finishes."""
        with tempfile.TemporaryDirectory() as folder:
            yield (scratch := Path(folder, "object"))
            try:
                self._backend.fs(self).put_file(os.fspath(scratch), os.fspath(self))
            except FileNotFoundError:
                raise InputError(f"The bucket of {self} does not exist. Create it first.") from None
