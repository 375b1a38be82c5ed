"""Iterative NCA (Barua, step 4): rank with NCA, then keep the prefix that 1-NN does best on."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils._param_validation import Interval

from jaxpain.shallow.inca_sweep import sweep
from jaxpain.shallow.nca import NCA, LabelledSelector


class INCA(LabelledSelector):
    """Iterative NCA: ranks the columns by NCA, and keeps as many as give 1-NN its least error.

    Scale the columns first, as to [0, 1]. With scikit-learn's metadata routing switched on, `fit`
    gets the `groups` that a pipeline or a cross-validation around it is given.

    Args:
      k_min: the fewest columns to keep. Both limits are cut to the number of columns.
      k_max: the most columns to keep.
      cv: what scikit-learn's `cv` is. A number of folds with `groups` keeps each group in one fold.
      regularization: as for `NCA`.
      solver: as for `NCA`.
      random_state: as for `NCA`.

    Attributes:
      weights_: NCA's weight for each column.
      ranking_: the columns, best first.
      losses_: the cross-validated error of Manhattan 1-NN, from `k_min` on.
      n_selected_: the smallest k with the least error.

    Example:
      >>> import jaxpain, numpy as np
      >>> X = np.random.default_rng(0).random((60, 5))
      >>> y = X[:, 3] > 0.5
      >>> jaxpain.INCA(k_min=1, k_max=4, cv=3).fit(X, y).transform(X).shape
      (60, 1)
    """

    # Asked for by default, as `GroupKFold` asks: without them a subject is its own neighbour.
    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_constraints: ClassVar = {
        **NCA._parameter_constraints,
        "k_min": [Interval(Integral, 1, None, closed="left")],
        "k_max": [Interval(Integral, 1, None, closed="left")],
        "cv": ["cv_object"],
    }

    def __init__(
        self,
        k_min: int = 100,
        k_max: int = 1000,
        cv: Any = 10,
        regularization: float | None = None,
        solver: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.k_min = k_min
        self.k_max = k_max
        self.cv = cv
        self.regularization = regularization
        self.solver = solver
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, labels = self._check(X, y)
        if self.k_min > self.k_max:
            raise ValueError(f"k_min is {self.k_min}, above k_max, {self.k_max}. Lower it.")
        splits = list(self._splitter(labels, groups).split(X, labels, groups))
        nca = NCA(self.regularization, self.solver, random_state=self.random_state).fit(X, labels)
        self.weights_, self.ranking_ = nca.weights_, nca.ranking_
        k_min = min(self.k_min, X.shape[1])
        self.losses_ = sweep(X[:, self.ranking_[: self.k_max]], labels, splits)[k_min - 1 :]
        # Equal errors can differ in their last bit, being means over folds.
        self.n_selected_ = k_min + int(np.argmax(self.losses_ <= self.losses_.min() + 1e-12))
        return self

    def _splitter(self, labels: np.ndarray, groups: Any) -> Any:
        """A number of folds is cut to what the groups or the largest class can fill."""
        if not isinstance(self.cv, Integral):
            return check_cv(self.cv, labels, classifier=True)
        if groups is not None:
            return GroupKFold(min(int(self.cv), max(2, len(np.unique(groups)))))
        return check_cv(
            min(int(self.cv), max(2, np.bincount(labels).max())), labels, classifier=True
        )
