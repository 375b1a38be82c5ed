"""Local videos and images as a stream of upright RGB frames."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import PIL.Image
from av.video.reformatter import VideoReformatter

from jaxpain.errors import InputError
from jaxpain.face.containers import is_truncated
from jaxpain.face.crop import Image

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".flv", ".ogv", ".mxf"),
}
MAX_PIXELS = 120_000_000
THREADED_PIXELS = 500_000  # above this, decoding a frame takes longer than tracking it
# Formats that hold their own pixels. Playlists, which name other files or addresses, are left out.
LOCAL_ONLY = {
    "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,flv,ogg,mxf,gif,dv,yuv4mpegpipe",
    "protocol_whitelist": "file",
}
# Cameras write tags that are not UTF-8. PyAV 19 accepts them, and has dropped this option.
ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
UNSTATED_RATE = 25.0
NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
Wanted = Callable[[float], bool]  # from a frame's time to whether its pixels are needed


@dataclass(frozen=True)
class Frame:
    index: int
    time: float  # seconds since the first frame
    pixels: Image


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def read_frames(path: Path, is_wanted: Wanted = lambda time: True) -> Iterator[Frame]:
    """Every frame. Those that are not wanted may come without pixels, which is faster."""
    if is_image(path):
        yield Frame(0, 0.0, read_image(path))
        return
    with _open_video(path) as stream:
        stretch = float(stream.sample_aspect_ratio or 1)
        converter = VideoReformatter()  # one for the whole video: setting it up is slow
        for index, (time, frame) in enumerate(_timed_frames(path, stream)):
            if not is_wanted(time):
                yield Frame(index, time, NO_PIXELS)
                continue
            width = round(frame.width * stretch)
            pixels: Image = converter.reformat(frame, width, format="rgb24", threads=1).to_ndarray()
            if turns := round(frame.rotation / 90) % 4:
                pixels = cv2.rotate(pixels, QUARTER_TURNS[turns])
            yield Frame(index, time, pixels)


def frame_times(path: Path, limit: int | None = None) -> np.ndarray:
    """The time of each frame. Decodes them, since headers miscount."""
    if is_image(path):
        return np.array([frame.time for frame in read_frames(path)])
    with _open_video(path) as stream:
        return np.array([time for time, _ in itertools.islice(_timed_frames(path, stream), limit)])


def frame_rate(path: Path) -> float:
    """Frames a second, from the first timestamps."""
    times = frame_times(path, limit=16)
    return (len(times) - 1) / times[-1] if len(times) > 1 else UNSTATED_RATE


def read_image(path: Path) -> Image:
    """8-bit RGB, turned as its EXIF tag says. Grey is repeated and alpha is dropped."""
    _require_file(path)
    damaged = InputError(f"{path} is damaged, truncated or not an image. Copy it again.")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning),
            PIL.Image.open(path) as header,
        ):
            _require_size(path, header.width * header.height)
    except PIL.Image.DecompressionBombError:
        _require_size(path, MAX_PIXELS + 1)
    except (OSError, SyntaxError):
        raise damaged from None
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise damaged
    return pixels


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing. Give the path of a local file.")


def _require_size(path: Path, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels a frame. Scale it down.")


@contextlib.contextmanager
def _open_video(path: Path) -> Iterator[av.VideoStream]:
    _require_file(path)
    if is_truncated(path):
        raise InputError(f"{path} is truncated: its end is missing. Copy or export it again.")
    try:
        with av.open(
            f"file:{path.absolute()}", container_options=LOCAL_ONLY, **ANY_METADATA
        ) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{path} holds no video that can be decoded. Export it as MP4.")
            stream = container.streams.video[0]
            pixels = stream.codec_context.width * stream.codec_context.height
            _require_size(path, pixels)
            if pixels > THREADED_PIXELS:
                stream.codec_context.thread_type = "AUTO"
            yield stream
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is damaged or is not a video file ({error.strerror}). Export it again as MP4."
        ) from None


def _timed_frames(path: Path, stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
    period = 1 / float(stream.average_rate or UNSTATED_RATE)
    start, last = None, -period
    for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
        for frame in packet.decode():
            if start is None:
                start = frame.time or 0.0
            time = None if frame.time is None else frame.time - start
            last = time if time is not None and time > last else last + period
            yield last, frame
    if start is None:
        raise InputError(f"{path} holds no frames. Record or export it again.")
