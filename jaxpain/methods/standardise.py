"""Column statistics for standardising."""

from collections.abc import Iterable

import cv2
import numpy as np


def as_float32(features: np.ndarray) -> np.ndarray:
    if features.dtype == np.float16:  # NumPy converts these twenty times more slowly
        return cv2.add(features, np.zeros_like(features), dtype=cv2.CV_32F)
    return features.astype(np.float32, copy=False)


def moments(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each column. A constant column's deviation is 1."""
    mean, variance = _mean_and_variance([table])
    return mean.astype(table.dtype), np.sqrt(np.where(variance, variance, 1)).astype(table.dtype)


def feature_scaling(clips: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread that give a backbone's features a mean squared length of 1."""
    mean, variance = _mean_and_variance(map(as_float32, clips))
    # A feature that is nearly silent in training must not shout on a new face.
    spread = np.sqrt(
        variance + np.median(variance[variance > 0]) if variance.any() else 1 + variance
    )
    length = np.sqrt(np.sum(variance / spread**2)) or 1
    return mean.astype(np.float32), (length * spread).astype(np.float32)


def _mean_and_variance(parts: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    rows, sums = 0, np.zeros(())
    for part in parts:
        rows += len(part)
        sums = sums + np.array([part.sum(0, float), np.einsum("ij,ij->j", part, part, dtype=float)])
    mean, mean_square = sums / rows
    variance = mean_square - np.square(mean)
    return mean, np.where(variance > np.square(1e-6 * np.abs(mean) + 1e-12), variance, 0)
