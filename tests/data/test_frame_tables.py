import numpy as np
import pandas as pd
import pytest
import scipy.io

from jaxpain import InputError
from jaxpain.data.readers import disfa, frame_files
from jaxpain.data.readers.folders import Numbered
from jaxpain.data.synthetic import shape
from jaxpain.face.landmarks import FROM_68, eye_distance

FACE = shape(0) * 100 + [300, 200]


def labels(tmp_path, heading, frames):
    (tmp_path / "a.csv").write_text(f"{heading},PSPI\n" + "".join(f"{n},{n}\n" for n in frames))
    return frame_files.read_labels(tmp_path / "a.csv", 3).pspi


def landmarks(tmp_path, **columns):
    points = np.ones((68, 2))
    points[FROM_68] = FACE
    names = frame_files.coordinate_columns(range(68))
    table = pd.DataFrame(columns | dict(zip(names, points.T.ravel(), strict=True)))
    table.to_csv(tmp_path / "a.csv", index=False)
    known = frame_files.read_landmarks(tmp_path / "a.csv")
    np.testing.assert_allclose(list(known.values()), [FACE] * len(known))
    return list(known)


@pytest.mark.parametrize(
    ("heading", "frames", "expected"),
    [
        ("frame", [0, 1, 2], [0, 1, 2]),
        ("Frame number", [1, 2, 3], [1, 2, 3]),
        ("frame (from 0)", [1, 2], [np.nan, 1, 2]),
        ("frame (from 1)", [1, 2], [1, 2, np.nan]),
    ],
)
def test_labels_are_never_shifted(tmp_path, heading, frames, expected):
    np.testing.assert_array_equal(labels(tmp_path, heading, frames), expected)


@pytest.mark.parametrize("frames", [[1, 2], [2], [1, 2, 3, 4]])
def test_labels_that_may_count_either_way(tmp_path, frames):
    with pytest.raises(InputError, match="from 0 or from 1"):
        labels(tmp_path, "frame", frames)


def test_openface_with_eye_landmarks(tmp_path):
    eyes = {f"eye_lmk_{axis}_{point}": 5 for axis in "xyXYZ" for point in range(56)}
    depth = {f"{axis}_{point}": 5 for axis in "XYZ" for point in range(68)}
    assert landmarks(tmp_path, frame=[1, 2], confidence=1, success=[0, 1], **eyes, **depth) == [1]


def test_py_feat(tmp_path):
    assert landmarks(tmp_path, FaceRectX=1, AU04=0.5, input="a.mp4", frame=[2, 4]) == [2, 4]
    with pytest.raises(InputError, match="probabilities"):
        frame_files.read_labels(tmp_path / "a.csv", 5)
    with pytest.raises(InputError, match="2 inputs"):
        landmarks(tmp_path, FaceRectX=1, input=["a.mp4", "b.mp4"], frame=[0, 0])


def test_landmarks_from_an_unknown_tracker(tmp_path):
    assert landmarks(tmp_path, frame=[0, 1]) == [0, 1]
    with pytest.raises(InputError, match="from 0 or from 1"):
        landmarks(tmp_path, frame=[1, 2])
    with pytest.raises(InputError, match="no column named frame"):
        landmarks(tmp_path, time=[0, 0.04])


def test_disfa_drops_stray_landmarks_and_keeps_a_moving_head(tmp_path):
    shapes = FACE + np.arange(60)[:, None, None] * [0.03 * eye_distance(FACE), 0]
    shapes[10, 0] = 0
    shapes[20] += 2000
    shapes[30] = shapes[30, ::-1].copy()
    paths = Numbered()
    for number, points in enumerate(shapes):
        paths[number] = tmp_path / f"{number}.mat"
        scipy.io.savemat(paths[number], {"pts": points})
    assert set(range(1, 61)) - set(disfa._landmarks(tmp_path, paths)) == {11, 21, 31}
