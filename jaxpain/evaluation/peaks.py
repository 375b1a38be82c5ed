"""The peak moments of a curve over time."""

import numpy as np

APART = 8  # peaks are at least this fraction of the curve apart: one eighth


def peaks(curve: np.ndarray, count: int) -> np.ndarray:
    """Where the highest local maxima are, in the order of time. NaN is a gap."""
    filled = np.pad(np.nan_to_num(curve, nan=-np.inf), 1, constant_values=-np.inf)
    tops = np.flatnonzero((curve > filled[:-2]) & (curve >= filled[2:]))
    tops, chosen = tops[np.argsort(-curve[tops], kind="stable")], []
    while len(tops) and len(chosen) < count:
        chosen.append(tops[0])
        tops = tops[np.abs(tops - tops[0]) > len(curve) // APART]
    return np.sort(np.array(chosen, int))
