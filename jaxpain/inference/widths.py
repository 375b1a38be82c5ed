"""The width of a prediction's 90% interval, as a model stores it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxpain.scales import Scale


class Width(NamedTuple):
    """Half the interval, as a line in the predicted score."""

    offset: float
    slope: float
    least: float

    def at(self, scores: ArrayLike) -> np.ndarray:
        return np.maximum(self.offset + self.slope * np.asarray(scores), self.least)


def interval(score: float, width: list[float] | None, scale: Scale) -> tuple[float, float]:
    """A study that was too small to give a `width` gives the whole scale."""
    half = np.inf if width is None else Width(*width).at(score)
    return float(scale.clip(score - half)), float(scale.clip(score + half))
