"""Sampling that is stratified by score (Erekat, section 3.2)."""

import numpy as np
from jaxtyping import Int


def stratified_epoch(
    levels: np.ndarray, draws: int, balance: float, seed: int, epoch: int
) -> Int[np.ndarray, " draws"]:
    """Draws positions in `levels`, with each level present and spread evenly through the epoch.

    At a `balance` of 0 each level keeps its share of the data, and at 1 all get equal shares.
    Within a level, no video repeats before all have been drawn. NaN is a level of its own. The
    result depends on the arguments alone, so a resumed run needs only its step number.
    """
    rng = np.random.default_rng([seed, epoch])
    _, strata, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    weights = sizes ** (1.0 - balance)
    exact = draws * weights / weights.sum()
    shares = np.floor(exact + 1e-9).astype(int)
    shares[np.lexsort((rng.random(len(sizes)), shares - exact))[: draws - shares.sum()]] += 1
    drawn, places = [], []
    for stratum, share in enumerate(shares):
        drawn.append(np.resize(rng.permutation(np.flatnonzero(strata == stratum)), share))
        places.append((np.arange(share) + rng.random(share)) / max(share, 1))
    return np.concatenate(drawn)[np.argsort(np.concatenate(places))]
