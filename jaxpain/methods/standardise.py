"""Column statistics for standardising."""

from collections.abc import Iterable

import numpy as np


def moments(parts: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each column of a table in parts. A constant column's is 1."""
    rows, sums = 0, np.zeros(())
    for part in parts:
        rows, dtype = rows + len(part), part.dtype
        sums = sums + np.array([part.sum(0, float), np.einsum("ij,ij->j", part, part, dtype=float)])
    mean, mean_square = sums / rows
    std = np.sqrt(np.maximum(mean_square - np.square(mean), 0))
    is_constant = std <= 1e-6 * np.abs(mean) + 1e-12
    return mean.astype(dtype), np.where(is_constant, 1, std).astype(dtype)
