"""The seven classifiers of Barua's Figure 3, as near as scikit-learn comes to MATLAB's presets."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from jaxpain.shallow.knn import KNN


class KernelNaiveBayes(ClassifierMixin, BaseEstimator):
    """A Gaussian kernel density for each class and feature, with a width of its own."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        self.members_ = [np.asarray(X, np.float32)[y == label] for label in self.classes_]
        self.widths_ = []
        for rows in self.members_:
            spread = np.median(np.abs(rows - np.median(rows, axis=0)), axis=0) / 0.6745
            spread = np.where(spread > 0, spread, np.maximum(np.std(X, axis=0), 1e-6))
            self.widths_.append(spread * (4 / (3 * len(rows))) ** 0.2)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        fits = zip(self.members_, self.widths_, strict=True)
        posteriors = [_log_density(X, rows, widths) + np.log(len(rows)) for rows, widths in fits]
        return self.classes_[np.argmax(posteriors, axis=0)]


@jax.jit
def _log_density(queries: Array, rows: Array, widths: Array) -> Float[Array, " queries"]:
    def of(query: Array) -> Array:
        kernels = jax.nn.logsumexp(-0.5 * jnp.square((rows - query) / widths), axis=0)
        return jnp.sum(kernels - jnp.log(len(rows) * widths))

    return jax.lax.map(of, queries)


# From a seed to an estimator. kNN sees the min-max scaled features that INCA chose it on.
CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "tree": lambda seed: DecisionTreeClassifier(
        max_leaf_nodes=101, min_samples_split=10, random_state=seed
    ),
    "naive_bayes": lambda seed: KernelNaiveBayes(),
    "discriminant": lambda seed: LinearDiscriminantAnalysis(),
    "svm": lambda seed: make_pipeline(StandardScaler(), SVC(kernel="poly", degree=3, coef0=1)),
    "knn": lambda seed: KNN(),
    "bagged_trees": lambda seed: RandomForestClassifier(30, random_state=seed, n_jobs=-1),
    "network": lambda seed: make_pipeline(
        StandardScaler(), MLPClassifier(solver="lbfgs", alpha=0, max_iter=1000, random_state=seed)
    ),
}
