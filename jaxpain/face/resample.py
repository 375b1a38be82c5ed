"""Resampling to a fixed frame rate by timestamps."""

import math

EARLY = 0.26  # of a period: a frame this early is still on time, which absorbs clock jitter
LONGEST_HOLD_SECONDS = 1.0  # a pause in the recording is not filled with copies beyond this


class Resampler:
    """Drops or repeats frames to give `fps` a second, from the first frame that it is shown."""

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self._start: float | None = None
        self._given = 0

    def repeats(self, time: float) -> int:
        """How often the frame at `time` is used: 0 to drop it, 2 or more to repeat it."""
        if self._start is None:
            self._start = time
        due = math.floor((time - self._start) * self.fps + EARLY) + 1
        count, self._given = max(due - self._given, 0), max(due, self._given)
        return min(count, math.ceil(LONGEST_HOLD_SECONDS * self.fps))
