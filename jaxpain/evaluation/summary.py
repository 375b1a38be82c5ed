"""From the table of held-out predictions to the figures of metrics.json."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation import intervals, metrics, significance
from jaxpain.scales import PSPI, PSPI_GROUP, has_fractions

WITH_REFERENCE, WITHOUT_REFERENCE = "with_reference", "without_reference"
LEVELS = ("low", "middle", "high")
RESAMPLES = 2000
BOOTSTRAP_SEED = 0
LEAST_SUBJECTS = 5  # a bootstrap of fewer supports no claim


def summarise(
    predictions: pd.DataFrame, by_subject: bool, widths_vary: bool = True
) -> dict[str, dict[str, Any]]:
    """Figures for each scale. Intervals for new people need folds that are `by_subject`."""
    summary = {}
    for name, rows in predictions.groupby("scale", sort=False):
        figures = _classes(rows) if name == PSPI_GROUP.name else _scores(rows)
        figures |= {"n": len(rows), "subjects": rows.subject.nunique()}
        figures["beats_baseline"] = bool(
            figures["gain_interval"][0] > 0
            and figures["subjects"] >= LEAST_SUBJECTS
            and significance.sign_flip(_gains(rows)) <= significance.LEVEL
        )
        if by_subject and name != PSPI.name:
            figures |= _intervals(rows, widths_vary)
        summary[str(name)] = figures
    return summary


def errors(rows: pd.DataFrame, column: str = "rounded") -> pd.Series:
    """Each row's absolute error, or for classes whether it is wrong."""
    gaps = (rows[column] - rows.truth).abs()
    return gaps.clip(upper=1) if rows.scale.iloc[0] == PSPI_GROUP.name else gaps


def headline_errors(rows: pd.DataFrame, column: str = "rounded") -> pd.Series:
    """Errors whose mean is the MAE or, with each class counting the same, 1 - UAR."""
    if rows.scale.iloc[0] != PSPI_GROUP.name:
        return errors(rows, column)
    shares = rows.truth.map(rows.truth.value_counts(normalize=True))
    return errors(rows, column) / (shares * rows.truth.nunique())


def _gains(rows: pd.DataFrame) -> np.ndarray:
    """Each subject's part of the gain over the baseline."""
    gains = headline_errors(rows, "baseline") - headline_errors(rows)
    return gains.groupby(rows.subject).sum().to_numpy()


def ways_of_scoring(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The residuals of every video without a reference, and with one of those that have it."""
    plain = rows.get(WITHOUT_REFERENCE, rows.prediction * np.nan)
    ways = {WITHOUT_REFERENCE: rows.assign(prediction=plain.fillna(rows.prediction))}
    ways |= {WITH_REFERENCE: rows[plain.notna()]} if plain.notna().any() else {}
    return {way: intervals.video_residuals(own) for way, own in ways.items()}


def _intervals(rows: pd.DataFrame, widths_vary: bool) -> dict[str, Any]:
    ways = {
        way: own.assign(covered=intervals.covered(own, widths_vary))
        for way, own in ways_of_scoring(rows).items()
    }
    plain = ways[WITHOUT_REFERENCE]
    width = intervals.width(plain, widths_vary)
    reported = pd.concat(ways.values()).groupby(level=0).last()  # with a reference where one is
    figures: dict[str, Any] = {
        "half_width": float(width.at(plain.prediction).mean()) if width else np.inf,
        "coverage": float(reported.covered.mean()),
    }
    if rows.scale.iloc[0] != PSPI_GROUP.name:
        figures["by_level"] = _by_level(reported)
    if WITH_REFERENCE in ways:  # the same videos, both ways
        whole = not has_fractions(rows.truth)
        both = ways[WITH_REFERENCE].index
        figures |= {way: _agreement(own.loc[both], whole) for way, own in ways.items()}
    return figures


def _by_level(videos: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Figures for each third of the range that the true scores span."""
    edges = np.linspace(videos.truth.min(), videos.truth.max(), len(LEVELS) + 1)
    levels = videos.groupby(np.digitize(videos.truth, edges[1:-1], right=True))
    whole = not has_fractions(videos.truth)
    return {
        LEVELS[level]: {"from": own.truth.min(), "to": own.truth.max(), **_agreement(own, whole)}
        for level, own in levels
    }


def _agreement(videos: pd.DataFrame, whole: bool) -> dict[str, float]:
    scores = np.floor(videos.prediction + 0.5) if whole else videos.prediction
    return {
        "n": len(videos),
        "mae": metrics.mae(videos.truth, scores),
        "bias": float((videos.prediction - videos.truth).mean()),
        "coverage": float(videos.covered.mean()),
    }


def _scores(rows: pd.DataFrame) -> dict[str, Any]:
    gaps = rows[["rounded", "baseline"]].sub(rows.truth, axis=0).abs().assign(count=1)
    sums = gaps.groupby(rows.subject).sum().to_numpy()
    both = rows[["truth", "prediction"]]
    return {
        "mae": metrics.mae(rows.truth, rows.rounded),
        "baseline_mae": metrics.mae(rows.truth, rows.baseline),
        "unrounded_mae": metrics.mae(rows.truth, rows.prediction),
        "icc": metrics.icc(rows.truth, rows.prediction),
        "pearson": metrics.pearson(rows.truth, rows.prediction),
        "within_subject_r": metrics.pearson(
            *(both - both.groupby(rows.subject).transform("mean")).T.to_numpy()
        ),
        "bias": float((rows.prediction - rows.truth).mean()),
        "mae_interval": _bootstrap(sums, lambda total: total[:, 0] / total[:, 2]),
        "gain_interval": _bootstrap(sums, lambda total: (total[:, 1] - total[:, 0]) / total[:, 2]),
    }


def _classes(rows: pd.DataFrame) -> dict[str, Any]:
    rows = rows.astype(dict.fromkeys(("truth", "rounded", "baseline"), int))
    groups = np.arange(PSPI_GROUP.high + 1)
    confusions = np.array(
        [
            [
                metrics.confusion_matrix(own.truth, own[name], groups)
                for name in ("rounded", "baseline")
            ]
            for _, own in rows.groupby("subject")
        ]
    )
    baseline = metrics.classification(rows.truth, rows.baseline)
    return metrics.classification(rows.truth, rows.rounded) | {
        "baseline_accuracy": baseline["accuracy"],
        "baseline_uar": baseline["uar"],
        "uar_interval": _bootstrap(confusions, lambda total: metrics.uar(total[:, 0])),
        "gain_interval": _bootstrap(confusions, lambda total: metrics.uar(total) @ [1, -1]),
    }


def _bootstrap(sums: np.ndarray, figure: Callable[[np.ndarray], np.ndarray]) -> list[float]:
    """The 95% percentile interval of `figure` when subjects, the rows of `sums`, are redrawn."""
    drawn = np.random.default_rng(BOOTSTRAP_SEED).integers(len(sums), size=(RESAMPLES, len(sums)))
    totals = np.array([sums[subjects].sum(axis=0) for subjects in drawn])
    return np.quantile(figure(totals), [0.025, 0.975]).tolist()
