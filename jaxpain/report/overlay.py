"""A copy of a recording with its score and the followed face drawn on it."""

from fractions import Fraction

import av
import cv2
import numpy as np
from etils import epath

from jaxpain.face.crop import Image
from jaxpain.face.landmarks import OUTLINES, Shapes
from jaxpain.inference.prediction import Prediction
from jaxpain.report.timeline import Curve
from jaxpain.runtime import files

TIME_BASE = Fraction(1, 90_000)


def write_overlay(
    prediction: Prediction, curve: Curve, is_synthetic: bool, target: epath.Path
) -> None:
    label, _, values = curve
    caveat = " (synthetic model)" * is_synthetic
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


def _captioned(image: Image, text: str) -> Image:
    image, size = image.copy(), min(image.shape[:2]) / 600
    font = (cv2.FONT_HERSHEY_SIMPLEX, size)
    (width, height), _ = cv2.getTextSize(text, *font, 2)
    image[: 2 * height, : width + height] //= 4
    return cv2.putText(
        image, text, (height // 2, 3 * height // 2), *font, (255,) * 3, 2, cv2.LINE_AA
    )
