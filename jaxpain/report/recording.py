"""What `predict` shows of one recording: its tables, its page and a copy with the score on it."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from etils import epath

from jaxpain import scales
from jaxpain.face.crop import crop
from jaxpain.inference.peaks import peaks
from jaxpain.inference.prediction import Prediction
from jaxpain.inference.predictor import Predictor
from jaxpain.report.overlay import write_overlay
from jaxpain.report.page import Page, Plot, Table
from jaxpain.report.timeline import Curve, Peak, timeline
from jaxpain.runtime import spreadsheets

PEAKS = 5
UNUSED = "Each stretch that was not used, with its times in seconds."


def write(
    path: Path,
    prediction: Prediction,
    predictor: Predictor,
    photos: bool,
    table: epath.Path,
    episodes: epath.Path,
    html: epath.Path,
    overlay: epath.Path | None = None,
) -> None:
    spreadsheets.write_csv(table, prediction.frames.round(4))
    spreadsheets.write_csv(episodes, prediction.episodes.round(3))
    page(path, prediction, predictor, photos).write(html)
    if overlay:
        write_overlay(
            prediction, _curves(prediction, predictor)[0], predictor.card.synthetic, overlay
        )


def page(path: Path, prediction: Prediction, predictor: Predictor, photos: bool) -> Page:
    rows = [
        (_label(name, predictor), score, *(prediction.intervals[name] or (None, None)))
        for name, score in prediction.scores.items()
        if score is not None
    ]
    answer, scores = "No score", pd.DataFrame(rows, columns=["scale", "score", "low", "high"])
    if rows:
        name, score, low, high = rows[0]
        answer = f"{name} {score:.1f}" + (
            "" if low is None else f" (90% interval {low:.1f} to {high:.1f})"
        )
    if summary := {name.replace("_", " "): value for name, value in prediction.summary.items()}:
        table = Table("scores", "The score, and the whole recording.", scores[["scale", "score"]])
        table.table = table.table.assign(**summary)
    else:
        table = Table("scores", "Scores, with 90% intervals.", scores)
    frames, curves = prediction.frames, _curves(prediction, predictor)
    caption = f"{curves[0].label} over time, and its peaks. Shaded stretches have no score."
    tops = _peaks(prediction, curves[0], predictor, photos)
    time, reasons = frames.time.to_numpy(), frames.left_out.to_numpy()
    listed = Table("episodes", "Episodes, with their times in seconds.", prediction.episodes)
    unused = Table("left_out", UNUSED, _left_out(frames))
    seen = prediction.frames_with_face
    return Page(
        path.name,
        answer,
        f"Status: {prediction.status}. Frames with a face: {seen} of {len(frames)}.",
        predictor.card.notes,
        {
            "Over time": [timeline(Plot("timeline", caption), time, curves, tops, reasons)],
            "Scores": [item for item in (table, listed) if len(item.table)],
            "Frames left out": [unused] * bool(len(unused.table)),
        },
    )


def _label(name: str, predictor: Predictor) -> str:
    return scales.label(name, predictor.card.partial_pspi)


def _curves(prediction: Prediction, predictor: Predictor) -> list[Curve]:
    """The leading curve, which is NaN without a score, and any others that the model shows."""
    lead, frames = predictor.model.scales[0], prediction.frames
    lead = scales.PSPI if lead.name not in frames and scales.PSPI.name in frames else lead
    values = frames[lead.name].to_numpy() if lead.name in frames else np.full(len(frames), np.nan)
    return [Curve(_label(lead.name, predictor), lead, values)] + [
        Curve(scale.name.replace("_", " "), scale, frames[scale.name].to_numpy())
        for scale in predictor.model.curve_scales
        if scale != lead and scale.name in frames
    ]


def _peaks(prediction: Prediction, curve: Curve, predictor: Predictor, photos: bool) -> list[Peak]:
    is_reversed = curve.scale.name in predictor.model.reversed_scales
    tops = peaks(-curve.values if is_reversed else curve.values, PEAKS)
    shapes = prediction.landmarks[tops].astype(float)
    if not (photos and len(tops)):
        return [*map(Peak, tops, shapes, strict=True)]
    times = set(prediction.frames.time[tops])
    frames = itertools.islice(prediction.segment.frames(times.__contains__), tops[-1] + 1)
    pictures = (frame.pixels for place, frame in enumerate(frames) if place in tops)
    return [*map(Peak, tops, shapes, map(crop, pictures, shapes, strict=True), strict=True)]


def _left_out(frames: pd.DataFrame) -> pd.DataFrame:
    """A row for each stretch of frames that was left out for one reason."""
    stretches = frames.groupby((frames.left_out != frames.left_out.shift()).cumsum())
    table = stretches.agg(
        reason=("left_out", "first"),
        start=("time", "min"),
        end=("time", "max"),
        frames=("time", "size"),
    )
    return table[table.reason != ""]
