"""Local videos, images and folders of numbered frames as a stream of upright RGB frames."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxpain.errors import InputError
from jaxpain.face.crop import Image
from jaxpain.face.display import Display, fit, progressive
from jaxpain.face.images import IMAGE_SUFFIXES, is_image, read_image
from jaxpain.face.limits import require_size
from jaxpain.face.measures import Measured
from jaxpain.face.numbered import timed_images
from jaxpain.face.video import UNSTATED_RATE, VIDEO_SUFFIXES, open_video, timed_frames

__all__ = [
    "IMAGE_SUFFIXES",
    "NO_PIXELS",
    "UNSTATED_RATE",
    "VIDEO_SUFFIXES",
    "Frame",
    "Wanted",
    "frame_rate",
    "frame_times",
    "is_image",
    "read_frames",
    "read_image",
]

NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
Wanted = Callable[[float], bool]  # from a frame's time to whether its pixels are needed


@dataclass(frozen=True)
class Frame:
    index: int
    time: float  # seconds since the first frame
    pixels: Image
    measured: Measured | None = None  # a face table gives this in place of pixels


def read_frames(
    path: Path, is_wanted: Wanted = lambda time: True, fps: float | None = None
) -> Iterator[Frame]:
    """Every frame, at the size of the first, so that landmarks keep one coordinate system.

    Those that are not wanted may come without pixels, which is faster. `fps` is the rate of a
    folder or a raw stream. Other videos have timestamps, and keep them.
    """
    _require_rate(path, fps)
    if is_image(path):
        yield Frame(0, 0.0, read_image(path))
    elif path.is_dir():
        yield from _folder_frames(path, is_wanted, fps)
    else:
        yield from _video_frames(path, is_wanted, fps)


def frame_times(path: Path, limit: int | None = None, fps: float | None = None) -> np.ndarray:
    """The time of each frame. Decodes a video's, since headers miscount."""
    _require_rate(path, fps)
    if is_image(path) or path.is_dir():
        frames = read_frames(path, lambda time: False, fps)
        return np.array([frame.time for frame in itertools.islice(frames, limit)])
    with open_video(path) as stream:
        timed = timed_frames(path, stream, fps)
        return np.array([time for time, _ in itertools.islice(timed, limit)])


def frame_rate(path: Path, fps: float | None = None) -> float:
    """Frames a second, from the first timestamps."""
    times = frame_times(path, limit=16, fps=fps)
    if path.is_dir() or len(times) == 1:
        return fps or UNSTATED_RATE
    return (len(times) - 1) / times[-1]


def _folder_frames(folder: Path, is_wanted: Wanted, fps: float | None) -> Iterator[Frame]:
    images = timed_images(folder, fps or UNSTATED_RATE)
    height, width = read_image(images[0][1]).shape[:2]
    for index, (time, path) in enumerate(images):
        pixels = fit(read_image(path), (width, height)) if is_wanted(time) else NO_PIXELS
        yield Frame(index, time, pixels)


def _video_frames(path: Path, is_wanted: Wanted, fps: float | None) -> Iterator[Frame]:
    with open_video(path) as stream:
        for index, (time, frame) in enumerate(progressive(timed_frames(path, stream, fps))):
            if index == 0:
                display = Display(frame, stretch=float(stream.sample_aspect_ratio or 1))
                require_size(path, math.prod(display.size))
            yield Frame(index, time, display(frame) if is_wanted(time) else NO_PIXELS)


def _require_rate(path: Path, fps: float | None) -> None:
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"{path} cannot have {fps} frames a second. Give an fps above 0.")
