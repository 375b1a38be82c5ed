"""Work on an upload that runs in the background, shows its progress and can be stopped."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Executor

from jaxpain.app import playback
from jaxpain.app.uploads import Upload
from jaxpain.errors import InputError
from jaxpain.runtime import progress
from jaxpain.runtime.files import Settings


class Job[Result]:
    def __init__(self, worker: Executor, upload: Upload, work: Callable[[], Result]) -> None:
        self.result: Result | None = None
        self.fault: str | None = None
        self._upload, self._is_stopped = upload, False
        self._frames, self._expected = 0, 0
        self._future = worker.submit(self._run, work)

    def describe(self) -> Settings:
        """`share` is None where the file does not state its length."""
        if self._future.done():
            return {"state": "failed" if self.fault else "done", "fault": self.fault}
        return {
            "state": "working" if self._future.running() else "waiting",
            "frames": self._frames,
            "share": min(self._frames / self._expected, 1) if self._expected else None,
        }

    def stop(self, then: Callable[[], None] = lambda: None) -> None:
        """Work that has begun stops at its next frame."""
        self._is_stopped = True
        self._future.cancel()
        self._future.add_done_callback(lambda _: then())

    def _run(self, work: Callable[[], Result]) -> None:
        try:
            self._upload.require_pictures()
            self._expected = playback.stated_frames(self._upload.path)
            with progress.watcher.set(self._watch):
                self.result = work()
        except Exception as error:  # whatever is wrong with one file, the others go on
            is_foreseen = isinstance(error, InputError | OSError)
            self.fault = self._upload.named(str(error) if is_foreseen else repr(error))
            if not (is_foreseen or self._is_stopped):
                progress.log.exception("This is a fault in jaxpain.")

    def _watch(self, frames: int) -> None:
        if self._is_stopped:
            raise CancelledError
        self._frames = frames
