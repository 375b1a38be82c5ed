"""What happened to each frame of a recording, which becomes its table of frames."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from jaxpain.face import judge
from jaxpain.face.landmarks import POINTS, Shapes, is_face
from jaxpain.face.preprocess import TrackedFrame

NO_LANDMARKS = np.full((POINTS, 2), np.nan, np.float16)
MOST_ASTRAY = 0.05  # of the frames: the other tracker makes mistakes too


class FrameLog:
    def __init__(self) -> None:
        self.scored = 0  # rows of features so far
        # Each frame's number, time and verdict, and its row of the curves.
        self._rows: list[tuple[int, float, str, int]] = []
        self._shapes: list[np.ndarray] = []
        self._is_fresh = False

    def extend(self, frames: Iterable[TrackedFrame]) -> None:
        for tracked in frames:
            self.scored += tracked.rows
            # A frame that resampling drops shows the score of the one before, if that was used.
            self._is_fresh = tracked.verdict == judge.USED and (self._is_fresh or tracked.rows > 0)
            place = self.scored - 1 if self._is_fresh else -1
            self._rows.append((tracked.index, tracked.time, tracked.verdict, place))
            points = tracked.landmarks
            self._shapes.append(NO_LANDMARKS if points is None else points.astype(np.float16))

    def landmarks(self) -> np.ndarray:
        return np.array(self._shapes)

    def strays_from(self, given: Mapping[int, Shapes]) -> bool:
        """Whether the face that was scored is another than the one that has the `given` points."""
        astray = [
            np.linalg.norm((ours - theirs).mean(axis=0)) > np.ptp(theirs, axis=0).max() / 2
            for (frame, _, verdict, _), ours in zip(self._rows, self._shapes, strict=True)
            if verdict == judge.USED
            and (theirs := given.get(frame)) is not None
            and is_face(theirs)
        ]
        return bool(sum(astray) > MOST_ASTRAY * len(astray))

    def table(self, curves: Mapping[str, np.ndarray]) -> pd.DataFrame:
        frame, time, verdicts, places = map(np.array, zip(*self._rows, strict=True))
        columns = {
            "frame": frame,
            "time": time,
            "face": (verdicts != judge.NO_FACE).astype(int),
            **{name: np.append(curve, np.nan)[places] for name, curve in curves.items()},
            "left_out": np.where(verdicts == judge.USED, "", verdicts),
        }
        return pd.DataFrame(columns)
