"""The private folder, and the copies of the user's files in it."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import AsyncIterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from jaxpain.data.source import Recording
from jaxpain.errors import InputError
from jaxpain.runtime import files, locks

PREFIX, IN_USE = "jaxpain-app-", "in-use"
MOST_BYTES = 100 * 10**9  # over an hour of 4K from a phone
TOO_LARGE = f"is over {MOST_BYTES // 10**9} GB. Cut it, or score it with `jaxpain predict`."


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """Only this user can open it. One that a killed app left behind is deleted now."""
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{IN_USE}"):
        with contextlib.suppress(InputError, OSError):
            with locks.exclusive(files.as_path(mark.parent)):
                pass
            shutil.rmtree(mark.parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX) as name, locks.exclusive(files.as_path(name)):
        Path(name, IN_USE).touch()
        yield Path(name)


@dataclass(frozen=True)
class Upload:
    """The user's `name` is only ever shown. No path is made of it, but for a plain suffix."""

    name: str
    folder: Path  # also holds all that is made from it

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", self.name)
        return self.folder / f"upload{suffix[0] if suffix else ''}"

    def require_pictures(self) -> None:
        if Recording.of(self.path).is_table:
            raise InputError(
                f"{self.name} is not a video or a photograph. Add the videos themselves, or give "
                "a manifest to `jaxpain predict`."
            )

    def named(self, message: str) -> str:
        """`message` as the command line would give it for the user's own file."""
        return message.replace(str(self.path), self.name)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


async def receive(name: str, chunks: AsyncIterable[bytes], within: Path) -> Upload:
    upload = Upload(name, Path(tempfile.mkdtemp(prefix="", dir=within)))
    with contextlib.ExitStack() as undo:
        undo.callback(upload.delete)
        try:
            with upload.path.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > MOST_BYTES:
                        raise InputError(f"{name} {TOO_LARGE}")
                    file.write(chunk)
        except OSError as error:
            raise InputError(
                f"{name} could not be copied to {within.parent} ({error.strerror}). Free some "
                "space, or start the app with TMPDIR set to a folder that has more."
            ) from None
        undo.pop_all()
    return upload
