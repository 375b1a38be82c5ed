"""Pain scales: ranges, normalising, rounding, and PSPI with its groups."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scale:
    name: str
    low: float
    high: float

    def normalise(self, scores: ArrayLike) -> np.ndarray:
        return (np.asarray(scores) - self.low) / (self.high - self.low)

    def restore(self, normalised: ArrayLike) -> np.ndarray:
        return self.low + np.asarray(normalised) * (self.high - self.low)

    def clip(self, scores: ArrayLike) -> np.ndarray:
        return np.clip(scores, self.low, self.high)

    def round(self, scores: ArrayLike) -> np.ndarray:
        """Clips to the scale, then rounds halves up."""
        return np.floor(self.clip(scores) + 0.5)

    def level(self, scores: ArrayLike) -> np.ndarray:
        """The rounded score, or on a long scale such as 0-100 the nearest tenth of the range."""
        step = 1 if self.high - self.low <= 20 else (self.high - self.low) / 10
        return self.low + step * np.floor((self.clip(scores) - self.low) / step + 0.5)

    def accepts(self, score: float) -> bool:
        # Erekat et al. give 0-14 for these two, but the archive's true top is unconfirmed.
        return self.low <= score <= (16 if self in (SEN, AFF) else self.high)

    def __str__(self) -> str:
        return f"{self.name} {self.low:g}-{self.high:g}"


VAS = Scale("VAS", 0, 10)
SEN = Scale("SEN", 0, 14)
AFF = Scale("AFF", 0, 14)
OPI = Scale("OPI", 0, 5)
NRS = Scale("NRS", 0, 10)
VIDEO_SCALES = {scale.name: scale for scale in (VAS, SEN, AFF, OPI)}

PSPI = Scale("PSPI", 0, 16)
PSPI_GROUP = Scale("PSPI_group", 0, 3)
GROUP_NAMES = ("0", "1", "2-3", ">3")
ACTION_UNITS = (4, 6, 7, 9, 10, 12, 20, 25, 26, 43)
PSPI_TERMS = ((4,), (6, 7), (9, 10), (43,))


def pspi(units: Mapping[int, ArrayLike]) -> np.ndarray:
    """Barua's Eq. 1: AU4 + max(AU6, AU7) + max(AU9, AU10) + AU43. An absent unit counts as 0."""
    total = np.zeros(())
    for term in PSPI_TERMS:
        total = total + np.maximum(units.get(term[0], 0), units.get(term[-1], 0))
    return total


def pspi_group(scores: ArrayLike) -> np.ndarray:
    """0, 1, 2 or 3 for a PSPI of 0, 1, 2 to 3, or more. NaN stays NaN."""
    scores = np.asarray(scores)
    return np.where(np.isnan(scores), np.nan, np.digitize(scores, (0.5, 1.5, 3.5)))


def has_fractions(scores: ArrayLike) -> bool:
    """Predictions of such scores are not rounded."""
    return bool((np.asarray(scores) % 1 > 0).any())


def label(name: str, partial_pspi: bool) -> str:
    """How a scale is shown to people."""
    if name not in (PSPI.name, PSPI_GROUP.name):
        return name
    return ("partial " if partial_pspi else "") + name.replace("_", " ")


def peak_group(groups: np.ndarray) -> float:
    """A video's score from its frames' groups: the highest that three of five frames reach."""
    windows = np.lib.stride_tricks.sliding_window_view(groups, min(5, len(groups)))
    return float(np.floor(np.median(windows, axis=1).max()))
