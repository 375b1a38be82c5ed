"""details.json: what a report shows besides the predictions. It holds landmarks, never pixels."""

from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation.crossval import Fold
from jaxpain.evaluation.groups import Listed
from jaxpain.inference.peaks import peaks
from jaxpain.methods.base import Method
from jaxpain.runtime.files import under

TIMELINES = 4
PEAKS = 3


def run_details(method: Method, folds: list[Fold]) -> dict[str, Any]:
    data = method.data
    example = int(data.starts[0] + data.lengths[0] // 2)
    return {
        "videos": data.video_table().to_dict("list"),
        "refused": [refusal(video, video.reason) for video in data.refused],
        "features": method.encoder and method.encoder.output,
        "mean_shape": data.mean_shape,
        "example": {"row": example, "landmarks": data.landmarks[example]},
        "folds": [_fold(fold) for fold in folds],
        "timelines": _timelines(method, folds),
    }


def refusal(video: Listed, reason: str) -> dict[str, Any]:
    return {"subject": video.subject, "video": video.name, "reason": reason, "scores": video.scores}


def spread(truth: pd.Series) -> pd.Series:
    """A few videos, from the highest true score down, whatever was predicted."""
    ranked = truth.dropna().sort_values(ascending=False, kind="stable")
    return ranked.iloc[np.unique(np.arange(TIMELINES) * len(ranked) // TIMELINES)]


def held_out_curve(method: Method, folds: list[Fold]) -> np.ndarray:
    """The leading scale at each row of the data set. It is NaN where no fold scored the row."""
    curve = np.full(len(method.data.frame), np.nan)
    for fold in folds:
        curve[fold.outputs["rows"]] = fold.outputs[f"curve.{method.scales[0].name}"]
    return curve


def _fold(fold: Fold) -> dict[str, Any]:
    facts: dict[str, Any] = under("fact", fold.outputs)
    if fold.search:
        chosen = fold.search.best()[0]
        facts |= {
            "validation_mae": fold.search.errors[chosen],
            "losses": fold.search.losses[chosen],
        }
    return {"settings": fold.settings, **facts}


def _timelines(method: Method, folds: list[Fold]) -> list[dict[str, Any]]:
    data, lead, curves = method.data, method.scales[0].name, held_out_curve(method, folds)
    units = method.units
    videos = data.video_of_row[units.index] if method.frame_level else units.index
    timelines = []
    for video, truth in spread(units[lead].groupby(videos).max()).items():
        rows = data.rows(video)
        rows = rows[~np.isnan(curves[rows])]
        tops = peaks(curves[rows], PEAKS)
        timelines.append(
            {
                "video": data.videos[video].name,
                "scale": lead,
                "truth": truth,
                "time": data.time[rows].round(3),
                "scores": curves[rows].round(3),
                "peaks": tops,
                "rows": rows[tops],
                "landmarks": data.landmarks[rows[tops]].astype(float).round(1),
            }
        )
    return timelines
