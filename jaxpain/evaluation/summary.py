"""From the table of held-out predictions to the figures of metrics.json."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation import intervals, metrics
from jaxpain.scales import PSPI, PSPI_GROUP

RESAMPLES = 2000
BOOTSTRAP_SEED = 0
LEAST_SUBJECTS = 5  # a bootstrap of fewer supports no claim


def summarise(predictions: pd.DataFrame, by_subject: bool) -> dict[str, dict[str, Any]]:
    """Figures for each scale. Intervals for new people need folds that are `by_subject`."""
    summary = {}
    for name, rows in predictions.groupby("scale", sort=False):
        figures = _classes(rows) if name == PSPI_GROUP.name else _scores(rows)
        figures |= {"n": len(rows), "subjects": rows.subject.nunique()}
        figures["beats_baseline"] = bool(
            figures["gain_interval"][0] > 0 and figures["subjects"] >= LEAST_SUBJECTS
        )
        if by_subject and name != PSPI.name:
            residuals = intervals.video_residuals(rows)
            figures["half_width"] = intervals.half_width(residuals)
            figures["coverage"] = intervals.coverage(residuals)
        summary[str(name)] = figures
    return summary


def _scores(rows: pd.DataFrame) -> dict[str, Any]:
    errors = rows[["rounded", "baseline"]].sub(rows.truth, axis=0).abs().assign(count=1)
    sums = errors.groupby(rows.subject).sum().to_numpy()
    return {
        "mae": metrics.mae(rows.truth, rows.rounded),
        "baseline_mae": metrics.mae(rows.truth, rows.baseline),
        "unrounded_mae": metrics.mae(rows.truth, rows.prediction),
        "icc": metrics.icc(rows.truth, rows.prediction),
        "pearson": metrics.pearson(rows.truth, rows.prediction),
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
