"""Ridge regression on frames, cross-fitted over groups of subjects from sums of products."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.linalg
from jaxtyping import Float

Rows = Float[np.ndarray, "rows columns"]
Weights = Float[np.ndarray, "1+columns targets"]  # row 0 is the bias


class CrossRidge:
    """Fits without each fold in turn, and then on all of them. It keeps no rows.

    The last `tail` columns share one penalty and the others another, each given as a multiple of
    those columns' mean variance.
    """

    def __init__(
        self, clips: Iterable[Rows], folds: np.ndarray, tail: int, penalties: tuple[float, float]
    ) -> None:
        self._folds = folds
        grams = self._sums(rows.T @ rows for rows in map(_with_ones, clips))
        self._factors = [scipy.linalg.cho_factor(_penalised(g, tail, penalties)) for g in grams]

    def fit(self, clips: Iterable[Rows], targets: Iterable[Rows]) -> list[Weights]:
        """`clips` are the same again, and `targets` has an array for each."""
        pairs = zip(map(_with_ones, clips), targets, strict=True)
        crosses = self._sums(rows.T @ values.astype(rows.dtype) for rows, values in pairs)
        return [*map(scipy.linalg.cho_solve, self._factors, crosses)]

    def _sums(self, products: Iterable[np.ndarray]) -> list[np.ndarray]:
        """Sums one product a clip, for each fit. Subtracting a fold would leave a trace of it."""
        totals: dict[int, Any] = defaultdict(np.float64)
        for fold, product in zip(self._folds, products, strict=True):
            totals[fold] += product
        return [
            np.sum([total for fold, total in totals.items() if fold != left_out], axis=0)
            for left_out in range(len(totals) + 1)
        ]


def _with_ones(rows: Rows) -> Rows:
    return np.insert(rows, 0, 1, axis=1)


def _penalised(gram: np.ndarray, tail: int, penalties: tuple[float, float]) -> np.ndarray:
    rows = max(gram[0, 0], 1)
    spreads = np.split(np.diag(gram)[1:] - np.square(gram[0, 1:]) / rows, [-tail])
    each = [
        np.full(len(spread), penalty * (spread.mean() + 1e-4 * rows))
        for spread, penalty in zip(spreads, penalties, strict=True)
    ]
    return gram + np.diag(np.concatenate([[1e-6], *each]))
