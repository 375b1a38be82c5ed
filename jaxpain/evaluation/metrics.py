"""Measures of agreement between true and predicted scores. Undefined ones are NaN."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or truth.shape != predicted.shape or not truth.size:
        raise ValueError(f"Give two lists of one length, not {truth.shape} and {predicted.shape}.")
    return truth, predicted


def _ratio(above: Any, below: Any, otherwise: float) -> Any:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def mae(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error.

    Args:
      truth: the true scores.
      predicted: a prediction for each.

    Example:
      >>> import jaxpain
      >>> jaxpain.metrics.mae([0, 4], [1, 2])
      1.5
    """
    return float(np.abs(np.subtract(*_paired(truth, predicted), dtype=float)).mean())


def _covariance(truth: ArrayLike, predicted: ArrayLike) -> Float[np.ndarray, "2 2"]:
    table = np.array(_paired(truth, predicted), float)
    return np.cov(table - table[:, :1], bias=True)  # the shift makes a constant exactly zero


def icc(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The intraclass correlation ICC(3,1), 2 cov / (var + var). It ignores a constant offset.

    Args:
      truth: the true scores.
      predicted: a prediction for each.

    Example:
      >>> import jaxpain
      >>> jaxpain.metrics.icc([0, 2, 4], [1, 3, 5])
      1.0
    """
    covariance = _covariance(truth, predicted)
    return float(_ratio(2 * covariance[0, 1], covariance.trace(), np.nan))


def pearson(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Pearson's correlation, or NaN if either side is constant.

    Args:
      truth: the true scores.
      predicted: a prediction for each.

    Example:
      >>> import jaxpain
      >>> round(jaxpain.metrics.pearson([0, 1, 2], [0, 2, 1]), 2)
      0.5
    """
    covariance = _covariance(truth, predicted)
    return float(_ratio(covariance[0, 1], np.sqrt(covariance.diagonal().prod()), np.nan))


def confusion_matrix(
    truth: ArrayLike, predicted: ArrayLike, classes: ArrayLike
) -> Int[np.ndarray, "c c"]:
    """Counts with a row for each true class. `classes` is sorted."""
    classes = np.asarray(classes)
    rows, columns = (np.searchsorted(classes, labels) for labels in _paired(truth, predicted))
    counts = np.bincount(rows * len(classes) + columns, minlength=len(classes) ** 2)
    return counts.reshape(len(classes), -1)


def uar(confusion: Float[np.ndarray, "*n c c"]) -> Float[np.ndarray, "*n"]:
    """Unweighted average recall, over the classes that occur."""
    actual = confusion.sum(axis=-1)
    return _ratio(confusion.diagonal(axis1=-2, axis2=-1), actual, 0).mean(-1, where=actual > 0)


def classification(truth: ArrayLike, predicted: ArrayLike) -> dict[str, Any]:
    """Barua's seven figures as fractions, the confusion matrix, and figures for each class.

    Averages are over the classes in `truth`. `mcc` is the mean of the one-against-rest values, as
    in the paper, and not scikit-learn's multiclass form. `gm` is the geometric mean of the recalls.

    Args:
      truth: the true classes.
      predicted: a prediction for each.

    Example:
      >>> import jaxpain
      >>> jaxpain.metrics.classification([0, 0, 1], [0, 1, 1])["uar"]
      0.75
    """
    classes = np.union1d(*_paired(truth, predicted))
    confusion = confusion_matrix(truth, predicted, classes)
    share = confusion / confusion.sum()
    hits, actual, called = share.diagonal(), share.sum(axis=1), share.sum(axis=0)
    recall, precision = _ratio(hits, actual, 0), _ratio(hits, called, 0)
    f1 = _ratio(2 * hits, actual + called, 0)
    spread = np.sqrt(np.clip(actual * (1 - actual) * called * (1 - called), 0, None))
    mcc = _ratio(hits - actual * called, np.where(spread > 1e-12, spread, 0), 0)
    present, chance = actual > 0, actual @ called
    return {
        "accuracy": float(hits.sum()),
        "uar": float(uar(confusion)),
        "uap": float(precision[present].mean()),
        "f1": float(f1[present].mean()),
        "mcc": float(mcc[present].mean()),
        "kappa": float(_ratio(hits.sum() - chance, 1 - chance, np.nan)),
        "gm": float(recall[present].prod() ** (1 / present.sum())),
        "classes": classes.tolist(),
        "confusion": confusion.tolist(),
        "per_class": {
            "recall": recall.tolist(),
            "precision": precision.tolist(),
            "f1": f1.tolist(),
        },
    }
