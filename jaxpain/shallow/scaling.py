"""Min-max scaling, as the INCA script does it. A constant column becomes 0."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class MinMax(NamedTuple):
    low: Float[np.ndarray, " features"]
    span: Float[np.ndarray, " features"]

    @classmethod
    def of(cls, table: np.ndarray) -> MinMax:
        low = table.min(axis=0)
        span = table.max(axis=0) - low
        return cls(low, np.where(span > 0, span, np.inf))

    def apply(self, table: np.ndarray) -> np.ndarray:
        """Scales in place, because a table of blinds can be gigabytes."""
        table -= self.low
        table /= self.span
        return table
