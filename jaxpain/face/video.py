"""Opens a local video file, and gives its frames as they are stored, with their times."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from jaxpain.errors import InputError
from jaxpain.face.containers import ends_inside_packet, is_truncated
from jaxpain.face.limits import require_file, require_size

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".asf"),
    *(".mpg", ".mpeg", ".vob", ".mts", ".m2ts", ".m2t", ".ts", ".flv", ".ogv", ".mxf"),
    *(".gif", ".dv", ".y4m", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
}
CONTAINERS = "mov,matroska,avi,asf,mpeg,mpegts,flv,ogg,mxf,gif,dv,yuv4mpegpipe"
RAW_STREAMS = ("h264", "hevc", "mjpeg", "jpeg_pipe")  # these have no timestamps
NO_STATED_LENGTH = ("mpegts", "mpeg", *RAW_STREAMS)
# Formats that hold their own pixels. Playlists, which name other files or addresses, are left out.
LOCAL_ONLY = {
    "format_whitelist": ",".join([CONTAINERS, *RAW_STREAMS]),
    "protocol_whitelist": "file",
}
THREADED_PIXELS = 500_000  # above this, decoding a frame takes longer than tracking it
UNSTATED_RATE = 25.0
PACKETS_TO_CHOOSE_BY = 200
Timed = tuple[float, av.VideoFrame]


@contextlib.contextmanager
def open_video(path: Path) -> Iterator[av.VideoStream]:
    require_file(path)
    if is_truncated(path):
        raise _truncated(path)
    try:
        with _open(path) as container:
            if container.format.name == "mpegts" and ends_inside_packet(path):
                raise _truncated(path)
            stream = _main_stream(path, container)
            require_size(path, _area(stream))
            if _area(stream) > THREADED_PIXELS:
                stream.codec_context.thread_type = "AUTO"
            yield stream
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is damaged or is not a video file ({error.strerror}). Export it again as MP4."
        ) from None


def timed_frames(path: Path, stream: av.VideoStream, fps: float | None) -> Iterator[Timed]:
    """Seconds since the first frame, always rising. `fps` is the rate of a raw stream."""
    if stream.container.format.name in RAW_STREAMS:
        # Only the codec's own header can know: the stream's rates are defaults and guesses.
        rate = float(fps or stream.codec_context.framerate or UNSTATED_RATE)
        yield from ((index / rate, frame) for index, frame in enumerate(_frames(path, stream)))
        return
    period = 1 / float(stream.average_rate or UNSTATED_RATE)
    start, last = None, -period
    for frame in _frames(path, stream):
        if start is None:
            start = frame.time or 0.0
        time = None if frame.time is None else frame.time - start
        last = time if time is not None and time > last else last + period
        yield last, frame


def _frames(path: Path, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    count, ends_badly = 0, False
    for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
        frames = packet.decode()
        is_damaged = packet.is_corrupt or any(frame.is_corrupt for frame in frames)
        # An empty packet follows the last one, to draw out the frames that the decoder holds.
        ends_badly = is_damaged or (ends_badly and not packet.size)
        count += len(frames)
        yield from frames
    if ends_badly and stream.container.format.name in NO_STATED_LENGTH:
        raise _truncated(path)
    if not count:
        raise InputError(f"{path} holds no frames. Record or export it again.")


def _open(path: Path) -> InputContainer:
    return av.open(f"file:{path.absolute()}", container_options=LOCAL_ONLY)


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    """The largest picture that moves. Covers and thumbnails are not always marked as such."""
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context is not None and not stream.disposition & Disposition.attached_pic
    ]
    if not streams:
        raise InputError(f"{path} holds no video that can be decoded. Export it as MP4.")
    if len(streams) == 1:
        return streams[0]
    with _open(path) as copy:
        first = itertools.islice(copy.demux(copy.streams.video), PACKETS_TO_CHOOSE_BY)
        packets = Counter(packet.stream_index for packet in first if packet.size)
    return max(streams, key=lambda stream: (packets[stream.index] > 1, _area(stream)))


def _area(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _truncated(path: Path) -> InputError:
    return InputError(f"{path} is truncated: its end is missing. Copy or export it again.")
