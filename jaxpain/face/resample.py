"""Resampling to a fixed frame rate by timestamps, the same for training and prediction."""

import math

import numpy as np

EARLY = 0.26  # of a tick: a frame this early still serves it, which absorbs clock jitter
LONGEST_HOLD_SECONDS = 1.0  # a pause in the recording is not filled with copies beyond this


class Clock:
    """Ticks `fps` times a second, from the first frame that it is shown."""

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self._start: float | None = None
        self._served = 0

    def ticks(self, time: float) -> int:
        """How often the frame at `time` is used: 0 to skip it, 2 or more to repeat it."""
        if self._start is None:
            self._start = time
        due = math.floor((time - self._start) * self.fps + EARLY) + 1
        count, self._served = max(due - self._served, 0), max(due, self._served)
        return min(count, math.ceil(LONGEST_HOLD_SECONDS * self.fps))


def resample(times: np.ndarray, fps: float) -> np.ndarray:
    """The index of the frame that serves each tick."""
    clock = Clock(fps)
    return np.repeat(np.arange(len(times)), np.array([clock.ticks(time) for time in times], int))
