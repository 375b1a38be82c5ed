"""Seeded inputs that both sides of a benchmark are given."""

import numpy as np

UNBC_LENGTHS = np.arange(48, 684)


def fold_lengths(lengths):
    """Four videos near each of `lengths`, with the same mean."""
    return [round(length * share) for length in lengths for share in (0.85, 0.95, 1.05, 1.15)]


def epoch_lengths(count):
    """Evenly spread from UNBC's shortest video. For 20, their mean is UNBC's, 238 frames."""
    return [48 + 20 * number for number in range(count)]


def features(lengths):
    rng = np.random.default_rng(0)
    return [rng.random((length, 4096), np.float32) for length in lengths]


def faces(lengths):
    rng = np.random.default_rng(0)
    return [rng.integers(0, 256, (length, 224, 224, 3), np.uint8) for length in lengths]


def patches(count):
    return np.random.default_rng(0).integers(0, 256, (count, 112, 112, 1), np.uint8)


def table(rows, columns):
    """Four classes in [0, 1], with 20 columns that tell them apart."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((rows, columns), np.float32), rng.integers(0, 4, rows)
    X[:, :20] += rng.standard_normal((4, 20))[y]
    X -= X.min(axis=0)
    X /= X.max(axis=0)
    return X, y
