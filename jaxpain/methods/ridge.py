"""Ridge regression on frames, cross-fitted over groups of subjects from sums of products."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy.linalg
from jaxtyping import Float

PENALTIES = (1e-2, 1e-1, 1.0, 10.0, 100.0)  # for standardised columns, per row
USUAL = (1.0, 1.0)
Penalties = tuple[float, float]
Weights = Float[np.ndarray, "1+columns targets"]  # row 0 is the bias


class CrossRidge:
    """Fits without any one fold. Each fold's products are summed only once.

    The last `tail` columns, the landmarks, get a penalty of their own. Fold numbers run one past
    the last, which leaves nothing out.
    """

    def __init__(
        self, clips: Sequence[Float[np.ndarray, "rows columns"]], folds: np.ndarray, tail: int
    ) -> None:
        self._members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._inputs = [np.insert(rows, 0, 1, axis=1) for rows in self._by_fold(clips)]
        self._grams = np.array([rows.T @ rows for rows in self._inputs], float)
        self._tail = tail

    def without(self, fold: int, targets: Sequence[np.ndarray]) -> Weights:
        """One fit at the usual penalties. `targets` has an array for each clip."""
        return self._solve(fold, self._crosses(targets), USUAL)

    def tuned(self, targets: Sequence[np.ndarray]) -> list[Weights]:
        """A fit for each fold number, at the penalties that predict the first target best."""
        crosses, folds = self._crosses(targets), range(len(self._grams))

        @functools.cache
        def error(penalties: Penalties) -> float:
            """The squared error on the left-out folds, less a constant."""
            fits = (self._solve(fold, crosses, penalties)[:, 0] for fold in folds)
            return sum(w @ (self._grams[f] @ w - 2 * crosses[f, :, 0]) for f, w in enumerate(fits))

        best = USUAL
        while (step := min(_around(best), key=error)) != best:
            best = step
        return [self._solve(fold, crosses, best) for fold in (*folds, len(folds))]

    def _by_fold(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [np.concatenate([arrays[n] for n in members.tolist()]) for members in self._members]

    def _crosses(
        self, targets: Sequence[np.ndarray]
    ) -> Float[np.ndarray, "folds 1+columns targets"]:
        pairs = zip(self._inputs, self._by_fold(targets), strict=True)
        return np.array([rows.T @ values.astype(rows.dtype) for rows, values in pairs], float)

    def _solve(self, without: int, crosses: np.ndarray, penalties: Penalties) -> Weights:
        kept = [fold for fold in range(len(crosses)) if fold != without]
        gram = functools.reduce(np.add, (self._grams[fold] for fold in kept))
        spreads = np.diag(gram)[1:] - np.square(gram[0, 1:]) / max(gram[0, 0], 1)
        spreads = np.maximum(spreads, 1e-3 * spreads.mean()) + 1e-4 * max(gram[0, 0], 1)
        each = np.repeat(penalties, [len(spreads) - self._tail, self._tail])
        penalised = gram + np.diag(np.append(1e-6, each * spreads))
        factor = scipy.linalg.cho_factor(penalised, overwrite_a=True, check_finite=False)
        return scipy.linalg.cho_solve(factor, crosses[kept].sum(axis=0), check_finite=False)


def _around(penalties: Penalties) -> list[Penalties]:
    """`penalties`, then their neighbours on the grid."""
    i, j = map(PENALTIES.index, penalties)
    places = [(i, j), (i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
    inside = range(len(PENALTIES))
    return [(PENALTIES[i], PENALTIES[j]) for i, j in places if i in inside and j in inside]
