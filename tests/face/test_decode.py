import socket

import numpy as np
import PIL.Image
import pytest

from jaxpain import InputError
from jaxpain.face import decode
from tests.support import noise_video, write_video

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:16, :16] = (250, 10, 10)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_rotation_flags(tmp_path, rotation):
    path = write_video(tmp_path / "vid\u00e9o.mp4", [PICTURE] * 3, rotation=rotation)
    frames = list(decode.read_frames(path))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.05, 0.1])
    assert np.abs(frames[0].pixels.astype(int) - PICTURE).mean() < 3


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"options": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
@pytest.mark.parametrize("share", [0.3, 0.95])
def test_truncation_is_reported(tmp_path, name, options, share):
    path = noise_video(tmp_path / name, 30, **options)
    assert len(decode.frame_times(path)) == 30
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        list(decode.read_frames(path))


def test_tags_that_are_not_utf8(tmp_path):
    path = noise_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(decode.frame_times(path)) == 10


def test_large_frames_all_come_in_order(tmp_path):
    frames = [np.full((720, 1280, 3), 20 * n, np.uint8) for n in range(9)]
    decoded = decode.read_frames(write_video(tmp_path / "a.mp4", frames))
    assert [round(frame.pixels.mean() / 20) for frame in decoded] == list(range(9))


# How to store an upright picture under each EXIF orientation.
STORED = {
    1: PICTURE,
    2: PICTURE[:, ::-1],
    3: PICTURE[::-1, ::-1],
    4: PICTURE[::-1],
    5: PICTURE.swapaxes(0, 1),
    6: np.rot90(PICTURE),
    7: PICTURE[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(PICTURE, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_image_orientations(tmp_path, suffix, orientation):
    exif, path = PIL.Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    quality = {} if suffix == "tif" else {"quality": 98}
    PIL.Image.fromarray(STORED[orientation]).save(path, exif=exif.tobytes(), **quality)
    assert np.abs(decode.read_image(path).astype(int) - PICTURE).mean() < 3


def test_a_tiled_and_turned_heic(tmp_path):
    upright, exif = PICTURE.repeat(4, 0).repeat(4, 1), PIL.Image.Exif()
    exif[0x0112] = 6
    path = tmp_path / "IMG_1.HEIC"
    PIL.Image.fromarray(np.rot90(upright)).save(path, exif=exif.tobytes(), tile_size=128)
    assert b"grid" in path.read_bytes() and b"irot" in path.read_bytes()
    [frame] = decode.read_frames(path)
    assert np.abs(frame.pixels.astype(int) - upright).mean() < 3


def test_alpha_and_deep_images(tmp_path):
    PIL.Image.fromarray(PICTURE).convert("RGBA").save(tmp_path / "alpha.png")
    assert (decode.read_image(tmp_path / "alpha.png") == PICTURE).all()
    PIL.Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert (decode.read_image(tmp_path / "deep.png") == PICTURE[..., :1]).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.heic", "a.avif"])
def test_a_truncated_image_is_refused(tmp_path, name):
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(
        tmp_path / name
    )
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1500])
    with pytest.raises(InputError, match="truncated"):
        decode.read_image(tmp_path / name)


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_opens_no_address(tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", address, "#EXT-X-ENDLIST"]
        (tmp_path / name).write_text("\n".join(lines))
        with pytest.raises(InputError, match="not a video"):
            list(decode.read_frames(tmp_path / name))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
