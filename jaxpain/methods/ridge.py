"""Ridge regression on frames, cross-fitted over groups of subjects from sums of products."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from jaxtyping import Float

Rows = Float[np.ndarray, "rows columns"]
Weights = Float[np.ndarray, "1+columns targets"]  # row 0 is the bias


class CrossRidge:
    """Fits without any one fold. The fold after the last leaves nothing out.

    The last `tail` columns share one penalty and the others another, each given as a multiple of
    those columns' mean variance.
    """

    def __init__(
        self, clips: Sequence[Rows], folds: np.ndarray, tail: int, penalties: tuple[float, float]
    ) -> None:
        self._members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._inputs = [np.insert(rows, 0, 1, axis=1) for rows in self._by_fold(clips)]
        grams = np.array([rows.T @ rows for rows in self._inputs], float)
        self._factors = [
            scipy.linalg.cho_factor(_penalised(grams[self._others(fold)].sum(0), tail, penalties))
            for fold in range(len(grams) + 1)
        ]

    def without(self, fold: int, targets: Sequence[Rows]) -> Weights:
        """`targets` has an array for each clip."""
        return self._solve(fold, self._crosses(targets))

    def without_each(self, targets: Sequence[Rows]) -> list[Weights]:
        crosses = self._crosses(targets)
        return [self._solve(fold, crosses) for fold in range(len(self._factors))]

    def _others(self, fold: int) -> np.ndarray:
        return np.arange(len(self._members)) != fold

    def _by_fold(self, arrays: Sequence[Rows]) -> list[Rows]:
        return [np.concatenate([arrays[n] for n in members.tolist()]) for members in self._members]

    def _crosses(self, targets: Sequence[Rows]) -> Float[np.ndarray, "folds 1+columns targets"]:
        pairs = zip(self._inputs, self._by_fold(targets), strict=True)
        return np.array([rows.T @ values.astype(rows.dtype) for rows, values in pairs], float)

    def _solve(self, fold: int, crosses: np.ndarray) -> Weights:
        return scipy.linalg.cho_solve(self._factors[fold], crosses[self._others(fold)].sum(axis=0))


def _penalised(gram: np.ndarray, tail: int, penalties: tuple[float, float]) -> np.ndarray:
    rows = max(gram[0, 0], 1)
    spreads = np.split(np.diag(gram)[1:] - np.square(gram[0, 1:]) / rows, [-tail])
    each = [
        np.full(len(spread), penalty * (spread.mean() + 1e-4 * rows))
        for spread, penalty in zip(spreads, penalties, strict=True)
    ]
    return gram + np.diag(np.concatenate([[1e-6], *each]))
