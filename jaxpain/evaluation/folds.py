"""Folds of subjects, balanced by score."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError

SWAPS_TRIED = 200  # for each group


def video_levels(data: Dataset) -> np.ndarray:
    """What folds are balanced by. It depends on the data alone, so all methods share folds."""
    for scale in data.scales.values():
        scores = np.array([video.scores.get(scale.name, np.nan) for video in data.videos])
        if not np.isnan(scores).all():
            return scale.level(scores)
    return np.maximum.reduceat(np.nan_to_num(data.pspi), data.starts)


def balanced_folds(
    groups: np.ndarray, levels: np.ndarray, count: int, seed: int
) -> Int[np.ndarray, " n"]:
    """A fold for each item, with groups kept whole and as many groups in each fold as can be.

    Groups are swapped between folds while that evens out the cumulative counts of the levels.
    """
    rng = np.random.default_rng(seed)
    _, group = np.unique(groups, return_inverse=True)
    _, level = np.unique(levels, return_inverse=True)
    histograms = np.zeros((group.max() + 1, level.max() + 1))
    np.add.at(histograms, (group, level), 1)
    profiles = np.column_stack([histograms.cumsum(axis=1), histograms[:, ::-1].cumsum(axis=1)])
    fold = rng.permutation(len(profiles)) % count
    totals = np.array([profiles[fold == number].sum(axis=0) for number in range(count)])
    for a, b in rng.integers(len(profiles), size=(min(SWAPS_TRIED * len(profiles), 200_000), 2)):
        change = profiles[b] - profiles[a]
        if change @ (totals[fold[a]] - totals[fold[b]] + change) < 0:  # the sum of squares falls
            totals[fold[a]] += change
            totals[fold[b]] -= change
            fold[[a, b]] = fold[[b, a]]
    return fold[group]


def require_enough(what: str, found: int, folds: int, least: int) -> None:
    if found < least:
        raise InputError(
            f"The data has {found} labelled {what}, and an honest evaluation needs at least "
            f"{least}: some to test on, and others to train and choose settings on. Add more."
        )
    if found < folds:
        raise InputError(
            f"The data has {found} labelled {what}, fewer than the {folds} folds. "
            f"Add --config.eval.folds={found}."
        )


def inner_splits(
    folds: np.ndarray, subjects: np.ndarray, tested: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(train, validate) masks that leave out the fold `tested`.

    The fit without folds i and j serves both as (test i, validate j) and (test j, validate i).
    """
    count = folds.max() + 1
    if count == 2:  # one fold is left, so its subjects are halved
        rest = np.unique(subjects[folds != tested])
        even, odd = (np.isin(subjects, rest[half::2]) & (folds != tested) for half in (0, 1))
        yield even, odd
        yield odd, even
        return
    for other in range(count):
        if other != tested:
            yield (folds != tested) & (folds != other), folds == other
