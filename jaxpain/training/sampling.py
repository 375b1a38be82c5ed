"""Sampling that is stratified by score (Erekat, section 3.2)."""

import numpy as np
from jaxtyping import Int


def stratified_epoch(
    levels: np.ndarray, draws: int, seed: int, epoch: int
) -> Int[np.ndarray, " draws"]:
    """Draws positions in `levels` so that every level comes up about equally often.

    Within a level, no video repeats before all have been drawn. NaN is a level of its own. The
    result depends on the arguments alone, so a resumed run needs only its step number.
    """
    rng = np.random.default_rng([seed, epoch])
    _, strata = np.unique(levels, return_inverse=True)
    count = strata.max() + 1
    shares = np.bincount(np.resize(rng.permutation(count), draws), minlength=count)
    drawn = [
        np.resize(rng.permutation(np.flatnonzero(strata == stratum)), share)
        for stratum, share in enumerate(shares)
    ]
    return rng.permutation(np.concatenate(drawn))
