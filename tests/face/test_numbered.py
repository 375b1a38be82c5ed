import numpy as np
import pandas as pd
import PIL.Image
import pytest

from jaxpain import InputError
from jaxpain.face import decode
from tests.support import start


def write(folder, names):
    """Each image is as bright as its place in `names`."""
    folder.mkdir(exist_ok=True)
    for place, name in enumerate(names.split()):
        PIL.Image.new("L", (8, 6), place).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        ("frame8.png frame9.png frame10.png", [0, 1, 2]),
        ("s7_9_cam2.png s7_10_cam2.png", [0, 1]),
        ("1.png 2.png 3.png 6.png", [0, 1, 2, 5]),  # two were lost
        ("0.png 5.png 10.png 20.png", [0, 1, 2, 4]),  # every fifth was exported
        ("7.png", [0]),
    ],
)
def test_order_and_times(tmp_path, names, steps):
    folder = write(tmp_path / "visit.png", names)
    for stray in ("._1.png", "notes.txt"):
        (folder / stray).write_text("no picture")
    frames = list(decode.read_frames(folder, fps=10))
    assert [(f.index, f.pixels.max()) for f in frames] == [(n, n) for n in range(len(steps))]
    assert [frame.time for frame in frames] == pytest.approx(np.divide(steps, 10))
    assert decode.frame_times(folder) == pytest.approx(np.divide(steps, 25))
    assert (decode.frame_rate(folder), decode.frame_rate(folder, fps=10)) == (25, 10)
    assert not decode.is_image(folder)


def test_frames_take_the_first_size_and_unwanted_ones_are_not_read(tmp_path):
    write(tmp_path, "1.png")
    (tmp_path / "2.png").write_text("no picture")
    PIL.Image.new("L", (8, 12), 9).save(tmp_path / "3.png")
    frames = list(decode.read_frames(tmp_path, lambda time: time > 0.05))
    assert [frame.pixels.size for frame in frames[:2]] == [0, 0]
    assert frames[2].pixels[..., 0].tolist() == [[0, 0, 9, 9, 9, 9, 0, 0]] * 6


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("", "no images"),
        ("1.png cover.png", "cover.png has no number"),
        ("f1.png f01.png", "same number"),
        ("f1.png f1.jpg f2.png", "same number"),
        ("left1.png right2.png", "several sequences"),
        ("c1_1.png c1_2.png c2_3.png", "several sequences"),
    ],
)
def test_an_ambiguous_folder_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=f"visit is not one video.*{cause}"):
        decode.frame_times(write(tmp_path / "visit", names))


@pytest.mark.parametrize("fps", [0, -1, np.nan, np.inf])
def test_an_impossible_rate_is_refused(tmp_path, fps):
    with pytest.raises(InputError, match="above 0"):
        list(decode.read_frames(write(tmp_path, "1.png"), fps=fps))


def test_track_takes_a_folder_and_its_rate(tmp_path, face_models):
    folder, out = write(tmp_path / "visit", "1.png 2.png"), tmp_path / "track.csv"
    printed, errors = start("track", folder, "--out", out, "--fps", 10).communicate()
    assert "2 frames" in printed, errors
    assert pd.read_csv(out)["time"].tolist() == [0, 0.1]
