"""How `pooled` turns a frame's features into one scale's score."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

SMOOTHING_SECONDS = 0.25
CALM = 0.1  # the quantile of a recording's readings that stands for its calmest moments
REST_SHARE = 0.5  # of what sets a person's resting face apart, which is taken off every frame


class Readout(NamedTuple):
    """A frame's reading is `features @ weights`. It rises with the expression."""

    weights: Float[np.ndarray, " features"]
    rest_limit: ArrayLike  # calmest moments that read higher than this are not taken for rest
    line: Float[np.ndarray, "3"]  # from readings to scores in [0, 1]: floor, offset and slope
    reference_line: Float[np.ndarray, "3"]  # the same, when there is a reference

    @property
    def is_reversed(self) -> bool:
        """Whether the score falls as the expression rises, as comfort does."""
        return bool(self.line[2] < 0)

    def __call__(self, readings: np.ndarray, reference: float | None) -> np.ndarray:
        """One recording's scores. `reference` is the reading of the person at rest, if known."""
        rest, line = reference, self.reference_line
        if rest is None:
            rest, line = np.minimum(np.quantile(readings, CALM), self.rest_limit), self.line
        floor, offset, slope = line
        return offset + slope * np.maximum(readings - REST_SHARE * rest, floor)


def smoothing_frames(fps: float) -> int:
    return 1 + 2 * int(SMOOTHING_SECONDS * fps / 2)


def smoothed(values: Float[np.ndarray, "frames n"], frames: int) -> Float[np.ndarray, "frames n"]:
    """The mean over a centred window, which at the ends holds only the frames that there are."""
    sums = np.cumsum(np.pad(values, [(1, 0), (0, 0)]), axis=0, dtype=float)
    middle = np.arange(len(values))
    first, stop = (
        (middle - frames // 2).clip(min=0),
        (middle + frames // 2 + 1).clip(max=len(values)),
    )
    return (sums[stop] - sums[first]) / (stop - first)[:, None]
