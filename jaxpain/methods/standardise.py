"""Column statistics for standardising."""

import numpy as np


def moments(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column. A constant column gets a deviation of 1."""
    mean, std = table.mean(axis=0, dtype=float), table.std(axis=0, dtype=float)
    is_constant = std <= 1e-6 * np.abs(mean) + 1e-12
    return mean.astype(table.dtype), np.where(is_constant, 1, std).astype(table.dtype)
