"""The kinds of video that cameras, phones and calls write."""

import io
import itertools
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from jaxpain import InputError
from jaxpain.face import decode

PICTURE = np.full((48, 64, 3), 90, np.uint8)
PICTURE[:16, :16] = (250, 10, 10)
QUIET = {"hevc": {"x265-params": "log-level=none"}}


def distance(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).mean()


def add_stream(container, codec, shape, rate=20, pix_fmt=None, **options):
    stream = container.add_stream(codec, rate=rate, options=QUIET.get(codec, {}) | options)
    stream.codec_context.height, stream.codec_context.width = shape[:2]
    usual = {"mjpeg": "yuvj420p", "png": "rgb24"}.get(codec, "yuv420p")
    stream.codec_context.pix_fmt = pix_fmt or usual
    return stream


def encode(stream, pictures):
    for picture in pictures:
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
        stream.container.mux(stream.encode(frame))
    stream.container.mux(stream.encode())


def encoded(pictures, format, codec="h264", muxer=None, **options):
    file = io.BytesIO()
    with av.open(file, "w", format, container_options=muxer) as container:
        encode(add_stream(container, codec, pictures[0].shape, **options), pictures)
    return file.getvalue()


def read(path, content, **options):
    path.write_bytes(content)
    return list(decode.read_frames(path, **options))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_display_matrices(tmp_path, degrees, mirrored):
    stored = np.rot90(PICTURE[:, ::-1] if mirrored else PICTURE, -degrees // 90)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = add_stream(container, "h264", stored.shape)
        stream.set_display_rotation(degrees, hflip=mirrored)  # turn anticlockwise, then mirror
        encode(stream, [stored] * 2)
    frames = decode.read_frames(tmp_path / "a.mp4")
    assert [distance(frame.pixels, PICTURE) < 3 for frame in frames] == [True] * 2


def test_a_change_of_size(tmp_path):
    large, narrow = PICTURE.repeat(2, 0).repeat(2, 1), PICTURE[:, :32]
    content = b"".join(encoded([part] * 2, "h264") for part in (PICTURE, large, narrow))
    frames = read(tmp_path / "a.h264", content, is_wanted=lambda time: time > 0)
    expected = [PICTURE] * 3 + [np.pad(narrow, [(0, 0), (16, 16), (0, 0)])] * 2
    assert frames[0].pixels.size == 0
    assert max(distance(a.pixels, b) for a, b in zip(frames[1:], expected, strict=True)) < 4


@pytest.mark.parametrize(
    ("name", "codec", "side", "count"),
    [("a.mkv", "mjpeg", 128, 1), ("a.mp4", "png", 128, 1), ("a.mov", "h264", 16, 5)],
)
def test_a_cover_or_a_preview_comes_first(tmp_path, name, codec, side, count):
    other = np.zeros((side, side, 3), np.uint8)
    with av.open(tmp_path / name, "w") as container:
        first = add_stream(container, codec, other.shape)
        first.disposition = av.stream.Disposition.default
        second = add_stream(container, "h264", PICTURE.shape)
        encode(first, [other] * count)
        encode(second, [PICTURE] * 5)
    frames = decode.read_frames(tmp_path / name)
    assert [distance(frame.pixels, PICTURE) < 3 for frame in frames] == [True] * 5


@pytest.mark.parametrize(
    ("name", "format", "codec", "rate"),
    [
        ("a.h264", "h264", "h264", 12),
        ("a.h265", "hevc", "hevc", 12),
        ("a.mjpeg", "mjpeg", "mjpeg", 25),  # JPEG states no rate
    ],
)
def test_raw_streams(tmp_path, name, format, codec, rate):
    path = tmp_path / name
    frames = read(path, encoded([PICTURE] * 5, format, codec, rate=12))
    assert path.suffix in decode.VIDEO_SUFFIXES
    assert distance(frames[-1].pixels, PICTURE) < 4
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / rate)
    assert decode.frame_rate(path, fps=50) == pytest.approx(50)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_jpeg_files_joined_into_one(tmp_path, count):
    jpeg = cv2.imencode(".jpg", PICTURE[..., ::-1])[1].tobytes()
    frames = read(tmp_path / "a.mjpg", jpeg * count, fps=10)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(count) / 10)
    assert distance(frames[-1].pixels, PICTURE) < 4


def test_timestamps_outrank_a_given_rate(tmp_path):
    frames = read(tmp_path / "a.mp4", encoded([PICTURE] * 2, "mp4"), fps=50)
    assert frames[1].time == pytest.approx(1 / 20)


@pytest.mark.parametrize("flags", [[True], [False], [False, True, False, True]])
def test_only_frames_flagged_as_interlaced_lose_their_combs(tmp_path, flags):
    moments = np.zeros((24, 48, 192, 3), np.uint8)
    for number, moment in enumerate(moments):
        moment[:, 8 * number : 8 * number + 8] = 200
    woven = moments[::2].copy()
    woven[:, ::2] = moments[1::2, ::2]  # the bottom field is the earlier
    content = b"".join(
        encoded(part, "h264", crf="5", **({"x264-params": "bff=1"} if flag else {}))
        for flag, part in zip(flags, np.split(woven, len(flags)), strict=True)
    )
    frames = read(tmp_path / "a.h264", content)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 20)
    for frame, flag in zip(frames, np.repeat(flags, 12 // len(flags)), strict=True):
        expected = (moments[::2] if flag else woven)[frame.index]
        assert distance(frame.pixels, expected) < 2  # the other of the two is 8 away


@pytest.mark.parametrize("codec", ["h264", "mpeg2video"])
@pytest.mark.parametrize("packet", [188, 192])
@pytest.mark.parametrize("extra", [0, 100])
def test_a_cut_off_transport_stream(tmp_path, codec, packet, extra):
    noise = np.random.default_rng(0).integers(0, 255, (8, 96, 128, 3), np.uint8)
    content = encoded(noise, "mpegts", codec, {"mpegts_m2ts_mode": str(int(packet == 192))})
    assert len(read(tmp_path / "a.mts", content)) == 8
    with av.open(tmp_path / "a.mts") as container:
        start = [one.pos for one in container.demux(video=0)][5] // packet
    with pytest.raises(InputError, match=r"a\.mts is truncated"):
        read(tmp_path / "a.mts", content[: (start + 2) * packet + extra])


def in_high_range(picture, curve):
    """10-bit planes by BT.2100, with the picture's white at BT.2408's 203 cd/m2."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    luma = np.array([0.2627, 0.6780, 0.0593])
    light = 203 * (picture / 255) ** 2.4 @ np.transpose(to_bt2020)
    if curve == "smpte2084":
        power = (light / 10_000) ** (2610 / 16384)
        signal = ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)
    else:
        scene = light / 1000 * (light @ luma / 1000)[..., None] ** (1 / 1.2 - 1)
        upper = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        signal = np.where(scene < 1 / 12, np.sqrt(3 * scene), upper)
    y = signal @ luma
    blue, red = (signal[..., 2] - y) / 1.8814, (signal[..., 0] - y) / 1.4746
    return np.round([64 + 876 * y, 512 + 896 * blue, 512 + 896 * red]).astype(np.uint16)


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
def test_high_range_looks_like_the_original(tmp_path, curve):
    skin = [(235, 195, 170), (190, 140, 110), (120, 80, 55), (60, 40, 30)]
    colours = [skin, [(20, 20, 20), (128, 128, 128), (245, 245, 245), (60, 120, 200)]]
    picture = np.array(colours, np.uint8).repeat(32, 0).repeat(32, 1)
    planes = in_high_range(np.rot90(picture, -1), curve)
    tags = {"color_trc": curve, "color_primaries": "bt2020", "colorspace": "bt2020nc"}
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = add_stream(
            container, "hevc", planes[0].shape, pix_fmt="yuv420p10le", crf="4", **tags
        )
        stream.set_display_rotation(90)
        for _ in range(2):
            frame = av.VideoFrame(*planes.shape[:0:-1], "yuv444p10le")
            for plane, values in zip(frame.planes, planes, strict=True):
                plane.update(values.tobytes())
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames = [frame.pixels[16::32, 16::32] for frame in decode.read_frames(tmp_path / "a.mov")]
    errors = np.abs(np.array(frames, int) - colours)
    assert len(frames) == 2
    assert errors[:, 0].max() <= 3 and errors[:, 1, :3].max() <= 1
    assert errors[:, 1, 3].max() <= 5  # FFmpeg shifts a saturated colour, even without compression


@pytest.mark.parametrize(
    ("name", "count", "stride", "rate"),
    [
        ("mirror_flag.mp4", 40, 1, Fraction(24000, 1001)),
        ("size_changes.mp4", 40, 1, 20),
        ("cover_art.mkv", 40, 1, Fraction(24000, 1001)),
        ("raspberry_pi.h264", 40, 1, Fraction(24000, 1001)),
        ("iphone.heic", 1, 1, 25),
        ("frames", 12, 1, 25),
        ("interlaced.mts", 20, 2, Fraction(12000, 1001)),
        ("cut_off.mts", None, None, None),
    ],
)
def test_the_shared_cases(shared, name, count, stride, rate):
    path = shared / "cases" / "videos" / name
    if count is None:
        with pytest.raises(InputError, match="truncated"):
            decode.frame_rate(path)
        return
    clean = itertools.islice(decode.read_frames(path.with_name("clean.mp4")), 0, None, stride)
    frames = list(decode.read_frames(path))
    assert len(frames) == count
    assert decode.frame_rate(path) == pytest.approx(float(rate), rel=0.01)
    for ours, theirs in zip(frames, clean, strict=False):
        assert cv2.PSNR(ours.pixels, theirs.pixels) > 33  # combed frames fall to 28
