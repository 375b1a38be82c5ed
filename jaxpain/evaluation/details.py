"""details.json: what a report shows besides the predictions. It holds landmarks, never pixels."""

from typing import Any

import numpy as np

from jaxpain.evaluation.crossval import Fold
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
        "features": method.encoder and method.encoder.output,
        "mean_shape": data.mean_shape,
        "example": {"row": example, "landmarks": data.landmarks[example]},
        "folds": [_fold(fold) for fold in folds],
        "timelines": _timelines(method, folds),
    }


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
    """Held-out curves of videos spread from the highest true score down, whatever was predicted."""
    data, lead = method.data, method.scales[0].name
    curves = np.full(len(data.frame), np.nan)
    for fold in folds:
        curves[fold.outputs["rows"]] = fold.outputs[f"curve.{lead}"]
    units = method.units
    videos = data.video_of_row[units.index] if method.frame_level else units.index
    ranked = units[lead].groupby(videos).max().dropna().sort_values(ascending=False, kind="stable")
    timelines = []
    for video, truth in ranked.iloc[
        np.unique(np.arange(TIMELINES) * len(ranked) // TIMELINES)
    ].items():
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
