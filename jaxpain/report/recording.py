"""What `predict` shows of one recording: its table, its page and a copy with the score on it."""

import itertools
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from etils import epath

from jaxpain import scales
from jaxpain.face.crop import Image, crop
from jaxpain.face.landmarks import OUTLINES, Shapes
from jaxpain.inference.peaks import peaks
from jaxpain.inference.predictor import Prediction, Predictor
from jaxpain.report import faces
from jaxpain.report.page import Page, Plot, Table
from jaxpain.runtime import files, spreadsheets

PEAKS = 5
TIME_BASE = Fraction(1, 90_000)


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
        write_overlay(prediction, predictor, overlay)


def _curve(prediction: Prediction, predictor: Predictor) -> tuple[scales.Scale, str, np.ndarray]:
    """The leading curve's scale, label and values, which are NaN without a score."""
    lead, frames = predictor.model.scales[0], prediction.frames
    scale = scales.PSPI if lead.name not in frames and scales.PSPI.name in frames else lead
    values = frames[scale.name].to_numpy() if scale.name in frames else np.full(len(frames), np.nan)
    return scale, scales.label(scale.name, predictor.card.partial_pspi), values


def page(path: Path, prediction: Prediction, predictor: Predictor, photos: bool) -> Page:
    rows = [
        (
            scales.label(name, predictor.card.partial_pspi),
            score,
            *(prediction.intervals[name] or (None, None)),
        )
        for name, score in prediction.scores.items()
        if score is not None
    ]
    answer = "No score"
    if rows:
        name, score, low, high = rows[0]
        answer = f"{name} {score:.1f}" + (
            "" if low is None else f" (90% interval {low:.1f} to {high:.1f})"
        )
    scale, label, values = _curve(prediction, predictor)
    tops = peaks(-values if scale.name in predictor.model.reversed_scales else values, PEAKS)
    shapes, crops = prediction.landmarks[tops].astype(float), None
    if photos and len(tops):
        times = set(prediction.frames.time[tops])
        frames = itertools.islice(prediction.segment.frames(times.__contains__), tops[-1] + 1)
        at_peaks = (frame for place, frame in enumerate(frames) if place in tops)
        crops = [crop(frame.pixels, points) for frame, points in zip(at_peaks, shapes, strict=True)]
    plot = Plot(
        "timeline", f"{label} over time, and its peaks. Shaded stretches have no score.", True
    )
    time, reasons = (prediction.frames[name].to_numpy() for name in ("time", "left_out"))
    faces.timeline(plot, time, values, scale, label, tops, shapes, crops, reasons)
    table = Table(
        "scores",
        "Scores, with 90% intervals.",
        pd.DataFrame(rows, columns=["scale", "score", "low", "high"]),
    )
    found = prediction.episodes
    listed = Table("episodes", "Episodes, with their times in seconds.", found)
    caption = "Each stretch that was not used, with its times in seconds."
    unused = Table("left_out", caption, _left_out(prediction.frames))
    seen = prediction.frames_with_face
    return Page(
        path.name,
        answer,
        f"Status: {prediction.status}. Frames with a face: {seen} of {len(values)}.",
        predictor.card.notes,
        {
            "Over time": [plot],
            "Scores": [item for item in (table, listed) if len(item.table)],
            "Frames left out": [unused] * bool(len(unused.table)),
        },
    )


def write_overlay(prediction: Prediction, predictor: Predictor, target: epath.Path) -> None:
    _, label, values = _curve(prediction, predictor)
    caveat = " (synthetic model)" * predictor.card.synthetic
    with (
        files.atomic(target) as scratch,
        scratch.open("wb") as file,
        av.open(file, "w", "mp4") as copy,
    ):
        stream = copy.add_stream("h264", options={"preset": "veryfast"}, time_base=TIME_BASE)
        facts = (values, prediction.frames.left_out, prediction.landmarks)
        start = prediction.frames.time[0]
        for frame, value, reason, points in zip(prediction.segment.frames(), *facts, strict=True):
            if frame.time == start:  # H.264 needs even sides
                encoder = stream.codec_context
                encoder.height, encoder.width = (side + side % 2 for side in frame.pixels.shape[:2])
            text = (reason or "no score") if np.isnan(value) else f"{label} {value:.1f}{caveat}"
            picture = av.VideoFrame.from_ndarray(
                _captioned(_outlined(frame.pixels, points, not reason), text), format="rgb24"
            )
            picture.pts, picture.time_base = round((frame.time - start) / TIME_BASE), TIME_BASE
            copy.mux(stream.encode(picture))
        copy.mux(stream.encode())


def _outlined(image: Image, points: Shapes, is_used: bool) -> Image:
    """Shows who was followed: in green where the frame was used, and in orange where not."""
    if np.isnan(points).any():
        return image
    lines = [points[line].astype(float).round().astype(np.int32) for line in OUTLINES]
    colour, width = (60, 220, 120) if is_used else (255, 140, 0), max(len(image) // 480, 1)
    return cv2.polylines(image.copy(), lines, False, colour, width, cv2.LINE_AA)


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


def _captioned(image: Image, text: str) -> Image:
    image, size = image.copy(), min(image.shape[:2]) / 600
    font = (cv2.FONT_HERSHEY_SIMPLEX, size)
    (width, height), _ = cv2.getTextSize(text, *font, 2)
    image[: 2 * height, : width + height] //= 4
    return cv2.putText(
        image, text, (height // 2, 3 * height // 2), *font, (255,) * 3, 2, cv2.LINE_AA
    )
