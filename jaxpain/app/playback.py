"""A video for the browser that has the very frames and times that were scored."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av

from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.display import HIGH_RANGE
from jaxpain.face.video import open_video
from jaxpain.runtime import progress

LONGEST_SIDE = 1280
TIME_BASE = Fraction(1, 90_000)
# Frequent key frames and no reordering make stepping backwards quick.
H264 = {"preset": "superfast", "crf": "21", "g": "25", "bf": "0", "colorspace": "smpte170m"}
LAST_FRAME_SECONDS = 0.1


def stated_frames(path: Path) -> int:
    """By the file's header, which is good enough for a progress bar. 0 if it does not say."""
    with contextlib.suppress(InputError), open_video(path) as stream:
        seconds = (stream.container.duration or 0) / av.time_base  # type: ignore[attr-defined]
        return stream.frames or round(seconds * (stream.guessed_rate or 0))
    return 0


def picture_size(path: Path) -> tuple[int, int]:
    """The width and height of the upright picture, whose pixels the landmarks are in."""
    height, width = next(decode.read_frames(path)).pixels.shape[:2]
    return width, height


def playable(path: Path, copy: Path) -> Path:
    """The file itself if it is plain enough, and otherwise `copy`, which is written."""
    if not decode.is_image(path) and _is_plain(path):
        return path
    with av.open(copy, "w", "mp4") as container:
        stream = container.add_stream("h264", options=H264, time_base=TIME_BASE)
        for frame in _held_at_the_end(progress.bar("Converting", decode.read_frames(path))):
            if frame.index == 0:
                sides, encoder = frame.pixels.shape[:2], stream.codec_context
                shrink = min(LONGEST_SIDE / max(sides), 1)
                encoder.height, encoder.width = (max(round(s * shrink / 2), 1) * 2 for s in sides)
            picture = av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")
            picture.pts, picture.time_base = round(frame.time / TIME_BASE), TIME_BASE
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return copy


def _is_plain(path: Path) -> bool:
    """Whether every browser plays it, and none could turn, stretch or time it in its own way."""
    with open_video(path) as stream:
        container = stream.container
        first = next(container.decode(stream))  # type: ignore[attr-defined]
        return (
            "mp4" in container.format.name
            and len(container.streams.video) == 1
            and all(sound.codec_context.name == "aac" for sound in container.streams.audio)
            and (stream.codec_context.name, first.format.name) == ("h264", "yuv420p")
            and (stream.sample_aspect_ratio or 1) == 1
            and first.time == 0
            and not first.interlaced_frame
            and first.color_trc not in HIGH_RANGE
            and first.side_data.get("DISPLAYMATRIX") is None
        )


def _held_at_the_end(frames: Iterable[decode.Frame]) -> Iterator[decode.Frame]:
    """A frame lasts until the next, so a player could not stop at the last without a successor."""
    for frame in frames:
        yield frame
    yield dataclasses.replace(frame, index=frame.index + 1, time=frame.time + LAST_FRAME_SECONDS)
