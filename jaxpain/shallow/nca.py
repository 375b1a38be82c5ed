"""Neighbourhood component analysis for feature selection, as MATLAB's `fscnca` defines it."""

import functools
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import jax
import numpy as np
import scipy.optimize
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxpain.shallow.distances import precision_of
from jaxpain.shallow.nca_objective import objective
from jaxpain.shallow.nca_sgd import minimise_by_sgd

LBFGS_MOST_WORK = 3e7  # rows x rows x features
KEPT_SHARE = 0.02  # of the largest weight


class LabelledSelector(SelectorMixin, BaseEstimator):
    """Keeps the first `n_selected_` columns of `ranking_`, which is learned from class labels."""

    ranking_: np.ndarray
    n_selected_: int

    def _check(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=(np.float64, np.float32), ensure_min_samples=2)
        check_classification_targets(y)
        return X, np.unique(y, return_inverse=True)[1]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.ranking_)), self.ranking_[: self.n_selected_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class NCA(LabelledSelector):
    """Learns a weight for each feature, so that a row's near neighbours share its class.

    This is neighbourhood component analysis. Scale the columns first, as to [0, 1].

    Args:
      regularization: the penalty lambda on the weights, by default 1 / rows.
      solver: "lbfgs", "sgd", or "auto", which takes L-BFGS on small tables.
      n_features_to_select: how many columns `transform` keeps. By default it keeps those with at
        least 2% of the largest weight.
      random_state: the seed of the "sgd" solver.

    Attributes:
      weights_: the weight of each column.
      ranking_: the columns, best first.
      n_selected_: how many are kept.

    Example:
      >>> import jaxpain, numpy as np
      >>> X = np.random.default_rng(0).random((60, 5))
      >>> y = X[:, 3] > 0.5
      >>> int(jaxpain.NCA().fit(X, y).ranking_[0])
      3
    """

    _parameter_constraints: ClassVar = {
        "regularization": [Interval(Real, 0, None, closed="left"), None],
        "solver": [StrOptions({"auto", "lbfgs", "sgd"})],
        "n_features_to_select": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        regularization: float | None = None,
        solver: str = "auto",
        n_features_to_select: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.regularization = regularization
        self.solver = solver
        self.n_features_to_select = n_features_to_select
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, labels = self._check(X, y)
        rows, columns = X.shape
        strength = 1 / rows if self.regularization is None else self.regularization
        is_small = rows * rows * columns <= LBFGS_MOST_WORK
        if self.solver == "lbfgs" or (self.solver == "auto" and is_small):
            weights = _minimise_by_lbfgs(X, labels, strength)
        else:
            seed = check_random_state(self.random_state).randint(2**31)
            weights = minimise_by_sgd(X, labels, strength, np.random.default_rng(seed))
        self.weights_ = np.abs(weights)
        self.ranking_ = np.argsort(-self.weights_, kind="stable")
        heavy = int((self.weights_ >= KEPT_SHARE * self.weights_.max()).sum())
        self.n_selected_ = min(self.n_features_to_select or heavy, columns)
        return self


def _minimise_by_lbfgs(X: np.ndarray, labels: np.ndarray, regularization: float) -> np.ndarray:
    with precision_of(X):
        function = functools.partial(
            objective, table=jax.device_put(X), labels=labels, regularization=regularization
        )
        limits = {"maxiter": 1000, "ftol": 1e-12, "gtol": 1e-7}
        start = np.ones(X.shape[1])
        return scipy.optimize.minimize(
            function, start, jac=True, method="L-BFGS-B", options=limits
        ).x
