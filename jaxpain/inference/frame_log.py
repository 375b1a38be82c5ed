"""What happened to each frame of a recording, which becomes its table of frames."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from jaxpain.face import judge
from jaxpain.face.landmarks import POINTS
from jaxpain.face.preprocess import TrackedFrame

NO_LANDMARKS = np.full((POINTS, 2), np.nan, np.float16)


class FrameLog:
    def __init__(self) -> None:
        self.scored = 0  # rows of features so far
        self._rows: list[tuple[float, str, int]] = []  # time, verdict, and its row of the curves
        self._shapes: list[np.ndarray] = []
        self._is_fresh = False

    def extend(self, frames: Iterable[TrackedFrame]) -> None:
        for tracked in frames:
            self.scored += tracked.rows
            # A frame that resampling drops shows the score of the one before, if that was used.
            self._is_fresh = tracked.verdict == judge.USED and (self._is_fresh or tracked.rows > 0)
            self._rows.append(
                (tracked.time, tracked.verdict, self.scored - 1 if self._is_fresh else -1)
            )
            points = tracked.landmarks
            self._shapes.append(NO_LANDMARKS if points is None else points.astype(np.float16))

    def landmarks(self) -> np.ndarray:
        return np.array(self._shapes)

    def table(self, curves: Mapping[str, np.ndarray]) -> pd.DataFrame:
        time, verdicts, places = map(np.array, zip(*self._rows, strict=True))
        columns = {
            "frame": range(len(time)),
            "time": time,
            "face": (verdicts != judge.NO_FACE).astype(int),
            **{name: np.append(curve, np.nan)[places] for name, curve in curves.items()},
            "left_out": np.where(verdicts == judge.USED, "", verdicts),
        }
        return pd.DataFrame(columns)
