"""From the table of held-out predictions to the figures of metrics.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxpain.errors import InputError
from jaxpain.evaluation import agreement, baselines, bootstrap, intervals, metrics, significance
from jaxpain.scales import PSPI, PSPI_GROUP, Scale, has_fractions

WITH_REFERENCE, WITHOUT_REFERENCE = "with_reference", "without_reference"
INTERVAL = ("interval_low", "interval_high")  # the columns of a saved model's own 90% interval
LEVELS = ("low", "middle", "high")
LEAST_SUBJECTS = 5  # a bootstrap of fewer supports no claim
USUAL_CUT = 0.4  # of a scale: 4 of 10


def summarise(
    predictions: pd.DataFrame, cuts: Mapping[str, float], by_subject: bool, widths_vary: bool = True
) -> dict[str, dict[str, Any]]:
    """Figures for each scale. Intervals for new people need folds that are `by_subject`."""
    summary = {}
    for name, rows in predictions.groupby("scale", sort=False):
        if not is_same_scale(rows):
            figures = agreement.correlations(rows, False) | agreement.auc(rows, cuts[name])
        else:
            figures = _classes(rows) if name == PSPI_GROUP.name else _scores(rows, cuts[name])
            figures |= _against_baselines(rows)
        if _has(rows, INTERVAL[0]):
            figures |= _own_intervals(rows)
        elif by_subject and name != PSPI.name:
            figures |= _intervals(rows, widths_vary)
        summary[str(name)] = figures | {"n": len(rows), "subjects": rows.subject.nunique()}
    return summary


def usual_cut(scale: Scale, frame_level: bool) -> float:
    """The least true score that counts as pain. In a coded frame, any movement counts."""
    return 1.0 if frame_level else round(float(scale.restore(USUAL_CUT)), 9)


def require_cut(cut: float | None, scale: Scale) -> None:
    if cut is not None and not scale.low < cut <= scale.high:
        raise InputError(
            f"The cut is {cut:g}, which does not divide {scale}. Set eval.cut to the least score "
            f"that counts as pain, above {scale.low:g} and at most {scale.high:g}."
        )


def is_same_scale(rows: pd.DataFrame) -> bool:
    """Whether the predictions are in the truth's units, so that they have an error."""
    return _has(rows, "rounded")


def _has(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().any())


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


def against(rows: pd.DataFrame, column: str) -> dict[str, Any]:
    """The model's `gain` over the baseline in `column`, its chance `p`, and whether it `beats` it.

    A bootstrap of few subjects is too narrow, so a claim needs the sign-flip test as well.
    """
    gains = headline_errors(rows, column) - headline_errors(rows)
    if rows.scale.iloc[0] == PSPI_GROUP.name:
        found = _uar_estimates(rows)
    else:
        found = agreement.means(gains.to_frame("gain"), rows.subject)
    by_subject = gains.groupby(rows.subject).sum().to_numpy()
    p = significance.sign_flip(by_subject)
    beats = found["gain_interval"][0] > 0 and p <= significance.LEVEL
    return {
        "gain": found["gain"],
        "gain_interval": found["gain_interval"],
        "p": p,
        "beats": bool(beats and len(by_subject) >= LEAST_SUBJECTS),
    }


def _against_baselines(rows: pd.DataFrame) -> dict[str, Any]:
    figures = against(rows, "baseline")
    figures["beats_baseline"] = figures.pop("beats")
    for name in baselines.MEASURES:
        if _has(rows, column := baselines.column(name)):
            found = agreement.means(errors(rows, column).to_frame("mae"), rows.subject)
            found |= against(rows, column)
            figures[f"beats_{name}"] = found.pop("beats")
            figures |= {f"{column}_{key}": value for key, value in found.items()}
    return figures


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


def _own_intervals(rows: pd.DataFrame) -> dict[str, Any]:
    """How a saved model's intervals fared on other data."""
    low, high = (rows[name] for name in INTERVAL)
    covered = rows.truth.between(low - 1e-6, high + 1e-6).astype(float).where(low.notna())
    return {
        "half_width": float((high - low).mean() / 2),
        "coverage": float(covered.mean()),
        "by_level": _by_level(rows.assign(covered=covered)),
    }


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


def _scores(rows: pd.DataFrame, cut: float) -> dict[str, Any]:
    gaps = pd.DataFrame({"mae": errors(rows), "baseline_mae": errors(rows, "baseline")})
    return {
        **agreement.means(gaps, rows.subject),
        "unrounded_mae": metrics.mae(rows.truth, rows.prediction),
        **agreement.correlations(rows),
        **agreement.limits_of_agreement(rows),
        **agreement.auc(rows, cut),
        **agreement.detection(rows, cut),
    }


def _classes(rows: pd.DataFrame) -> dict[str, Any]:
    rows = rows.astype(dict.fromkeys(("truth", "rounded", "baseline"), int))
    baseline = metrics.classification(rows.truth, rows.baseline)
    return metrics.classification(rows.truth, rows.rounded) | {
        "baseline_accuracy": baseline["accuracy"],
        "baseline_uar": baseline["uar"],
        "uar_interval": _uar_estimates(rows)["uar_interval"],
    }


def _uar_estimates(rows: pd.DataFrame) -> dict[str, Any]:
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

    def figures(drawn: bootstrap.Draws) -> dict[str, np.ndarray]:
        model, baseline = metrics.uar(np.tensordot(drawn, confusions, 1)).T
        return {"uar": model, "gain": model - baseline}

    return bootstrap.estimates(len(confusions), figures)
