"""The peak moments of a curve over time."""

import numpy as np

APART = 1 / 8  # of the curve's length, between peaks


def peaks(curve: np.ndarray, count: int) -> np.ndarray:
    """Where the highest local maxima are, in the order of time. NaN is a gap."""
    filled = np.pad(np.nan_to_num(curve, nan=-np.inf), 1, constant_values=-np.inf)
    tops = np.flatnonzero((curve > filled[:-2]) & (curve >= filled[2:]))
    if len(tops):  # a ripple in the lower half is no peak
        tops = tops[curve[tops] >= (np.nanmin(curve) + np.nanmax(curve)) / 2]
    tops = tops[np.argsort(-curve[tops], kind="stable")]
    chosen: list[int] = []
    while len(tops) and len(chosen) < count:
        chosen.append(int(tops[0]))
        tops = tops[np.abs(tops - tops[0]) > len(curve) * APART]
    return np.sort(np.array(chosen, int))
