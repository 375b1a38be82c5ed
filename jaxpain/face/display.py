"""Stored frames as a player shows them: progressive, in ordinary range, upright, at one size."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter

from jaxpain.face.crop import Image
from jaxpain.face.video import Timed

Size = tuple[int, int]  # width, height
HIGH_RANGE = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG
# This intent keeps every tone up to reference white. "perceptual" dims faces to fit highlights in.
TO_ORDINARY_RANGE = (
    ("scale", "out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"),
    ("format", "rgb24"),
)
DEINTERLACE = ("bwdif", "mode=send_frame:deint=interlaced")


class Display:
    """Converts the frames of one video. `size` is that of the first, and so of them all."""

    def __init__(self, first: av.VideoFrame, stretch: float) -> None:
        self._stretch = stretch
        self.size = self._upright_size(first)
        # Each is made once for the whole video: setting them up is slow.
        self._converter = VideoReformatter()
        self._range_filters: dict[tuple[int, int, str], av.filter.Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> Image:
        transposes, flips_x, flips_y = _orientation(frame)
        width, height = _fitted(self._upright_size(frame), self.size)
        if transposes:
            width, height = height, width
        if frame.color_trc in HIGH_RANGE:
            frame = self._in_ordinary_range(frame)
        pixels: Image = self._converter.reformat(
            frame, width, height, format="rgb24", threads=1
        ).to_ndarray()
        if transposes:
            pixels = cv2.transpose(pixels)
        if flips_x or flips_y:
            pixels = cv2.flip(pixels, -1 if flips_x and flips_y else int(flips_x))
        return _with_bars(pixels, self.size)

    def _upright_size(self, frame: av.VideoFrame) -> Size:
        width = max(round(frame.width * self._stretch), 1)
        return (frame.height, width) if _orientation(frame)[0] else (width, frame.height)

    def _in_ordinary_range(self, frame: av.VideoFrame) -> av.VideoFrame:
        if (layout := _layout(frame)) not in self._range_filters:
            self._range_filters = {layout: _filters(frame, *TO_ORDINARY_RANGE)}
        self._range_filters[layout].vpush(frame)
        return self._range_filters[layout].vpull()


def fit(pixels: Image, size: Size) -> Image:
    """Scaled to `size`, between black bars if its shape is another."""
    height, width = pixels.shape[:2]
    if (width, height) == size:
        return pixels
    fitted = _fitted((width, height), size)
    method = cv2.INTER_AREA if fitted[0] < width else cv2.INTER_LINEAR
    return _with_bars(cv2.resize(pixels, fitted, interpolation=method), size)


def progressive(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One frame for each. Those flagged as interlaced show the moment of their first field."""
    for _, run in itertools.groupby(frames, lambda timed: _layout(timed[1])):
        yield from _deinterlaced(run)


def _deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """The filter starts at the first interlaced frame, so other videos never pay for it."""
    graph, times = None, deque[float]()
    for time, frame in frames:
        if graph is None and not frame.interlaced_frame:
            yield time, frame
            continue
        graph = graph or _filters(frame, DEINTERLACE)
        graph.vpush(frame)
        times.append(time)
        if len(times) > 1:  # it gives each frame when it is shown the next
            yield times.popleft(), graph.vpull()
    if graph is not None:
        graph.vpush(None)
        yield times.popleft(), graph.vpull()


def _filters(like: av.VideoFrame, *steps: tuple[str, str]) -> av.filter.Graph:
    graph = av.filter.Graph()
    source = graph.add_buffer(template=like, time_base=Fraction(1))  # times travel beside it
    nodes = [graph.add(*step) for step in steps]
    graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
    return graph


def _layout(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, frame.format.name


def _orientation(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to swap the axes, and then whether to reverse x and y."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    # The stored point (x, y) is shown at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _fitted(size: Size, within: Size) -> Size:
    scale = min(within[0] / size[0], within[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _with_bars(pixels: Image, size: Size) -> Image:
    x, y = size[0] - pixels.shape[1], size[1] - pixels.shape[0]
    if not (x or y):
        return pixels
    return np.pad(pixels, [(y // 2, y - y // 2), (x // 2, x - x // 2), (0, 0)])
