"""A saved model on frames that come one at a time."""

import math
from collections.abc import Callable

import numpy as np

from jaxpain.errors import InputError
from jaxpain.face import judge
from jaxpain.face.crop import Image
from jaxpain.face.decode import Frame
from jaxpain.face.preprocess import Preprocessor, TrackedFrame
from jaxpain.methods.scorers import Scorer


class Stream:
    """Scores one recording a frame at a time. `status` says how the last frame went."""

    def __init__(
        self,
        preprocess: Preprocessor,
        features_of: Callable[[list[TrackedFrame]], np.ndarray],
        scorer: Scorer,
        remarks: Callable[[Preprocessor], list[str]],
        fps: float,
    ) -> None:
        self._preprocess, self._features_of, self._scorer = preprocess, features_of, scorer
        self._remarks, self._fps = remarks, fps
        self._count = 0
        self._time, self._camera_time = -1 / fps, math.nan
        self._latest: dict[str, float] | None = None
        self.status = judge.NO_FACE

    def push(self, image: Image, time: float | None = None) -> dict[str, float] | None:
        """Scores the next frame.

        Args:
          image: the frame, as uint8 RGB [height, width, 3].
          time: its time in seconds. Without one, or with one that is not later than the last,
            the frame is taken to follow the last at the training rate.

        Returns:
          The value of each curve at this frame, or None. `status` then says why.
        """
        image = np.ascontiguousarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"Got a {image.dtype} frame of shape {image.shape}. Give uint8 RGB.")
        tracked = self._preprocess(Frame(self._count, self._advance(time), image))
        self._count += 1
        if tracked.verdict != judge.USED:
            self._latest = None
        for row in self._features_of([tracked]):
            self._latest = self._scorer.follow(row)
        found = "ok" if self._latest else "face found, and scored from the next frame on"
        state = found if tracked.verdict == judge.USED else tracked.verdict
        self.status = "; ".join([state, *self._remarks(self._preprocess)])
        return self._latest

    def _advance(self, time: float | None) -> float:
        """Only the camera's steps are used, so a clock that stops or restarts costs no frames."""
        time = math.nan if time is None else float(time)
        step, self._camera_time = time - self._camera_time, time
        self._time += step if 0 < step < math.inf else 1 / self._fps
        return self._time
