"""A face that is known only by what another tool measured of it: action units and points."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.errors import InputError
from jaxpain.face.landmarks import Shapes

COLUMNS_SHOWN = 4


@dataclass(frozen=True)
class Measures:
    """What a face table holds. One column from two tools is not one measure."""

    tool: str
    columns: tuple[str, ...]  # action units, such as AU04_r, and then coordinates, such as x_17

    @classmethod
    def of(cls, tool: str, columns: Sequence[str]) -> Measures:
        return cls(tool, tuple(columns))

    def difference(self, wanted: Measures) -> str | None:
        """What keeps this table from standing in for one with the `wanted` measures."""
        if self.tool != wanted.tool:
            return f"is from {self.tool}, not from {wanted.tool}"
        lacks = [column for column in wanted.columns if column not in self.columns]
        more = f" and {len(lacks) - COLUMNS_SHOWN} more" * (len(lacks) > COLUMNS_SHOWN)
        return f"has no values under {', '.join(lacks[:COLUMNS_SHOWN])}{more}" if lacks else None


class Measured(NamedTuple):
    """One frame of a face table."""

    measures: Measures
    verdict: str
    values: Float[np.ndarray, " columns"]
    landmarks: Shapes | None  # if the table has all the 2D points
    saw_others: bool


@functools.cache
def places(wanted: Measures, given: Measures) -> np.ndarray:
    return np.array([given.columns.index(column) for column in wanted.columns])


def require_measures(name: object, given: Measures | None, wanted: Measures | None) -> None:
    """Refuses an input that a model cannot read. None stands for pictures."""
    if wanted and not given:
        raise InputError(
            f"{name} holds pictures, but this model learned from tables of {wanted.tool}. Give "
            "that tool's table of the video. In a manifest, name it under landmarks, without video."
        )
    if given and not wanted:
        raise InputError(
            f"{name} holds no pictures, but this model learned from video. Give the video, or "
            "train pooled on a manifest of tables."
        )
    if given and wanted and (difference := given.difference(wanted)):
        raise InputError(
            f"{name} {difference}, so this model cannot score it. Export it as the tables of the "
            "model's study were."
        )
