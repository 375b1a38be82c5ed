"""k nearest neighbours by Manhattan distance."""

import functools
from numbers import Integral
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxpain.shallow.distances import manhattan, padded, precision_of, tile_sides


class KNN(ClassifierMixin, BaseEstimator):
    """Nearest neighbours by Manhattan distance, with equal votes.

    A tie in distance goes to the first row, and one in votes to the first class.

    Args:
      n_neighbors: how many neighbours vote.

    Example:
      >>> import jaxpain, numpy as np
      >>> X = np.random.default_rng(0).random((60, 5))
      >>> y = X[:, 3] > 0.5
      >>> bool((jaxpain.KNN().fit(X, y).predict(X) == y).all())
      True
    """

    _parameter_constraints: ClassVar = {"n_neighbors": [Interval(Integral, 1, None, closed="left")]}

    def __init__(self, n_neighbors: int = 1) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        self.table_, y = validate_data(self, X, y, dtype=(np.float64, np.float32), order="C")
        check_classification_targets(y)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        return self

    def neighbours(self, X: Any) -> Int[np.ndarray, "n n_neighbors"]:
        """The nearest training rows of each row of `X`, nearest first."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=self.table_.dtype, reset=False)
        if self.n_neighbors > len(self.table_):
            raise ValueError(
                f"n_neighbors is {self.n_neighbors}, but n_samples={len(self.table_)}."
            )
        most, found = tile_sides()[0], []
        with precision_of(self.table_):
            table = jax.device_put(self.table_)
            for rows in np.split(X, range(most, len(X), most)):
                distances = manhattan(padded(rows, most), table)
                found.append(np.asarray(_nearest(distances, self.n_neighbors))[: len(rows)])
        return np.concatenate(found)

    def predict_proba(self, X: Any) -> Float[np.ndarray, "n classes"]:
        nearest = self.neighbours(X)
        votes = np.zeros((len(nearest), len(self.classes_)))
        np.add.at(votes, (np.arange(len(nearest))[:, None], self.labels_[nearest]), 1)
        return votes / self.n_neighbors

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


@functools.partial(jax.jit, static_argnums=1)
def _nearest(distances: Float[Array, "n q"], count: int) -> Int[Array, "q count"]:
    if count == 1:
        return jnp.argmin(distances, axis=0)[:, None]
    return jax.lax.top_k(-distances.T, count)[1]
