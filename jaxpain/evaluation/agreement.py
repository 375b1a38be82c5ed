"""Correlation, agreement and discrimination, each with its interval over subjects.

Each takes rows with a `subject`, a `truth` and a `prediction`. The figures are written in sums over
subjects, so a resample of a million frames costs no more than one of a hundred videos.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from jaxpain.evaluation.bootstrap import Draws, estimates

NORMAL_95 = 1.96
DRAWS_AT_ONCE = 64
ROUNDING = 1e-12  # a sum of squares below this share of the largest is that of a constant


def means(values: pd.DataFrame, subjects: pd.Series) -> dict[str, Any]:
    """The mean of each column."""
    grouped = values.astype(float).groupby(subjects)
    sums, counts = grouped.sum(), grouped.count()

    def figures(drawn: Draws) -> dict[str, np.ndarray]:
        return {n: drawn @ sums[n].to_numpy() / (drawn @ counts[n].to_numpy()) for n in values}

    return estimates(len(sums), figures)


def correlations(rows: pd.DataFrame, same_scale: bool = True) -> dict[str, Any]:
    """Pearson's r, overall and within subjects. On one scale, also ICC(3,1) and ICC(2,1)."""
    both = rows[["truth", "prediction"]].astype(float)
    grouped = both.groupby(rows.subject)
    sizes, centres = grouped.size().to_numpy(), grouped.mean().to_numpy()
    x, y = (both - grouped.transform("mean")).to_numpy().T
    products = pd.DataFrame({"xx": x * x, "yy": y * y, "xy": x * y}, rows.index)
    inside = products.groupby(rows.subject).sum().to_numpy()
    least = ROUNDING * len(rows) * np.square(both).max(axis=None)

    def pearson(xx: np.ndarray, yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
        return np.where(np.minimum(xx, yy) > least, xy / np.sqrt(xx * yy), np.nan)

    def figures(drawn: Draws) -> dict[str, np.ndarray]:
        n, within = drawn @ sizes, (drawn @ inside).T
        mean = (drawn * sizes) @ centres / n[:, None]
        dx, dy = (centres[:, side] - mean[:, side, None] for side in (0, 1))
        between = [(drawn * sizes * part).sum(axis=1) for part in (dx * dx, dy * dy, dx * dy)]
        xx, yy, xy = within + between
        found = {"pearson": pearson(xx, yy, xy), "within_subject_r": pearson(*within)}
        if not same_scale:
            return found
        # Shrout and Fleiss's mean squares, which for two raters come to these.
        offset = (n - 1) * np.square(mean[:, 1] - mean[:, 0]) - (xx + yy - 2 * xy) / n
        spread = np.where(xx + yy > least, xx + yy, np.nan)
        return found | {"icc": 2 * xy / spread, "icc_agreement": 2 * xy / (spread + offset)}

    return estimates(len(sizes), figures)


def limits_of_agreement(rows: pd.DataFrame) -> dict[str, Any]:
    """The bias, and Bland and Altman's limits for a true value that varies within a subject."""
    gaps = (rows.prediction - rows.truth).groupby(rows.subject)
    sizes, centres = gaps.size().to_numpy(), gaps.mean().to_numpy()
    squares = gaps.var(ddof=0).to_numpy() * sizes

    def figures(drawn: Draws) -> dict[str, np.ndarray]:
        n, subjects = drawn @ sizes, len(sizes)
        bias = drawn @ (sizes * centres) / n
        within = drawn @ squares / np.maximum(n - subjects, 1)
        between = (drawn * sizes * np.square(centres - bias[:, None])).sum(axis=1)
        # The subjects' own variance, from a one-way analysis of variance.
        own = (between - (subjects - 1) * within) * n / (n * n - drawn @ np.square(sizes))
        half = NORMAL_95 * np.sqrt(np.maximum(own, 0) + within) if subjects > 1 else np.nan
        return {"bias": bias, "lower_limit": bias - half, "upper_limit": bias + half}

    return estimates(len(sizes), figures)


def auc(rows: pd.DataFrame, cut: float) -> dict[str, Any]:
    """How often a row whose truth reaches `cut` is predicted higher than one whose does not."""
    people, subject = np.unique(rows.subject.to_numpy(), return_inverse=True)
    values, rank = np.unique(rows.prediction.to_numpy(), return_inverse=True)
    reaches = (rows.truth >= cut).to_numpy(float)
    high, low = (
        scipy.sparse.csr_array((side, (subject, rank)), (len(people), len(values)))
        for side in (reaches, 1 - reaches)
    )

    def area(drawn: Draws) -> np.ndarray:
        highs, lows = drawn @ high, drawn @ low
        beaten = lows.cumsum(axis=1) - lows / 2  # a tie counts as half
        return (highs * beaten).sum(axis=1) / (highs.sum(axis=1) * lows.sum(axis=1))

    def figures(drawn: Draws) -> dict[str, np.ndarray]:
        parts = np.split(drawn, range(DRAWS_AT_ONCE, len(drawn), DRAWS_AT_ONCE))
        return {"auc": np.concatenate([*map(area, parts)])}

    return {"cut": cut, **estimates(len(people), figures)}


def detection(rows: pd.DataFrame, cut: float) -> dict[str, Any]:
    """Sensitivity and specificity of the `rounded` score, at the truth's own cut."""
    reaches, called = rows.truth >= cut, (rows.rounded >= cut).astype(float)
    hits = {"sensitivity": called.where(reaches), "specificity": (1 - called).where(~reaches)}
    return means(pd.DataFrame(hits), rows.subject)
