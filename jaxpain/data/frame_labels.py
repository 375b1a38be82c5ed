"""The PSPI and action units that a study gives for single frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxpain.scales import ACTION_UNITS

END_MISMATCH = 5  # frames by which a file of landmarks or labels may run past its video


@dataclass
class FrameLabels:
    """The labels of some frames. NaN marks what is not known."""

    frame: Int[np.ndarray, " n"]  # ascending, in the source's own numbering
    pspi: Float[np.ndarray, " n"]
    action_units: Float[np.ndarray, "n 10"]

    @classmethod
    def blank(cls, frames: Iterable[int]) -> FrameLabels:
        frame = np.fromiter(frames, np.int64)
        shapes = [len(frame), (len(frame), len(ACTION_UNITS))]
        return cls(frame, *(np.full(shape, np.nan, np.float32) for shape in shapes))

    def at(self, frames: np.ndarray) -> FrameLabels:
        found, known = FrameLabels.blank(frames), np.isin(frames, self.frame)
        rows = np.searchsorted(self.frame, frames[known])
        found.pspi[known], found.action_units[known] = self.pspi[rows], self.action_units[rows]
        return found
