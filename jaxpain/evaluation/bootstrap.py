"""Intervals from redrawing subjects, since one person's videos are not independent."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

RESAMPLES, SEED = 2000, 0
Draws = Float[np.ndarray, "draws subjects"]  # how often each subject is in each resample


@functools.lru_cache(maxsize=8)
def draws(subjects: int) -> Draws:
    drawn = np.random.default_rng(SEED).integers(subjects, size=(RESAMPLES, subjects))
    return np.array([np.bincount(one, minlength=subjects) for one in drawn], float)


def estimates(
    subjects: int, figures: Callable[[Draws], Mapping[str, np.ndarray]]
) -> dict[str, Any]:
    """Each figure of the study as it is, and as NAME_interval its 95% percentile interval."""
    with np.errstate(invalid="ignore", divide="ignore"):
        found = figures(np.vstack([np.ones(subjects), draws(subjects)]))
    result: dict[str, Any] = {}
    for name, values in found.items():
        defined = values[1:][np.isfinite(values[1:])]
        has_interval = subjects > 1 and len(defined) and np.isfinite(values[0])
        ends = np.quantile(defined, [0.025, 0.975]) if has_interval else np.full(2, np.nan)
        result |= {name: float(values[0]), f"{name}_interval": ends.tolist()}
    return result
