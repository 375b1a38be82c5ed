"""Ridge regression on frames, cross-fitted over groups of subjects from sums of products."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy.linalg
from jaxtyping import Float

PENALTIES = (1e-2, 1e-1, 1.0, 10.0, 100.0)  # for standardised columns, per row


class CrossRidge:
    """Fits without each fold in turn, and on all. A fold's products are summed only once.

    The last `tail` columns, the landmarks, get a penalty of their own. Both penalties are chosen
    by the error on the left-out folds, for the first target.
    """

    def __init__(self, folds: Sequence[Float[np.ndarray, "rows columns"]], tail: int) -> None:
        self._folds = [np.column_stack([np.ones(len(rows), rows.dtype), rows]) for rows in folds]
        self._grams = [(rows.T @ rows).astype(float) for rows in self._folds]
        self._tail = tail
        total = sum(self._grams, np.zeros(()))
        total[0, 0] = max(total[0, 0], 1)
        self._variances = np.diag(total)[1:] / total[0, 0] - np.square(total[0, 1:] / total[0, 0])
        self._variances = np.maximum(self._variances, 1e-3 * self._variances.mean() + 1e-12)

    def fit(self, targets: Sequence[np.ndarray]) -> Float[np.ndarray, "folds+1 1+columns targets"]:
        """Weights that never saw fold 0, fold 1, ..., then ones that saw all. Row 0 is the bias."""
        crosses = [
            (rows.T @ y.astype(rows.dtype)).astype(float)
            for rows, y in zip(self._folds, targets, strict=True)
        ]
        gram, cross = sum(self._grams, np.zeros(())), sum(crosses, np.zeros(()))
        folds = list(zip(self._grams, crosses, strict=True))

        @functools.cache
        def without_each(penalties: tuple[float, float]) -> list[np.ndarray]:
            return [self._solve(gram - own, cross - its, penalties) for own, its in folds]

        def error(penalties: tuple[float, float]) -> float:
            """The left-out squared error, less a constant."""
            pairs = zip(without_each(penalties), folds, strict=True)
            return sum(w[:, 0] @ (own @ w[:, 0] - 2 * its[:, 0]) for w, (own, its) in pairs)

        best = (1.0, 1.0)  # downhill from here, a step at a time
        while (step := min(_around(best), key=error)) != best:
            best = step
        return np.array([*without_each(best), self._solve(gram, cross, best)])

    def _solve(
        self, gram: np.ndarray, cross: np.ndarray, penalties: tuple[float, float]
    ) -> np.ndarray:
        each = np.repeat(penalties, [len(self._variances) - self._tail, self._tail])
        diagonal = np.append(1e-9, max(gram[0, 0], 1) * each * self._variances)
        factor = scipy.linalg.cho_factor(gram + np.diag(diagonal), check_finite=False)
        return scipy.linalg.cho_solve(factor, cross, check_finite=False)


def _around(penalties: tuple[float, float]) -> list[tuple[float, float]]:
    """`penalties`, then their neighbours on the grid."""
    i, j = map(PENALTIES.index, penalties)
    places = [
        (i, j),
        (i - 1, j),
        (i + 1, j),
        (i, j - 1),
        (i, j + 1),
        (i - 1, j - 1),
        (i + 1, j + 1),
    ]
    return [
        (PENALTIES[i], PENALTIES[j])
        for i, j in places
        if 0 <= min(i, j) <= max(i, j) < len(PENALTIES)
    ]
