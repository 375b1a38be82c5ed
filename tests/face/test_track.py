import numpy as np
import pandas as pd
import pytest

from jaxpain.data.track_file import track
from jaxpain.face.decode import read_image
from jaxpain.face.track import Tracker
from tests.support import start


def test_landmarks_match_the_reference(clips, tmp_path):
    found = track(clips / "expressive.mp4", tmp_path / "a.csv")
    assert (found.frames, found.frames_with_face, found.saw_others) == (472, 472, False)
    reference = pd.read_csv(clips / "expressive_landmarks.csv", index_col="frame").filter(
        regex="^[xy]_"
    )
    ours = pd.read_csv(tmp_path / "a.csv", index_col="frame").loc[
        reference.index, reference.columns
    ]
    ours, reference = (table.to_numpy().reshape(-1, 2, 66) for table in (ours, reference))
    corners = np.linalg.norm(reference[..., 36] - reference[..., 45], axis=1)
    assert (np.linalg.norm(ours - reference, axis=1).mean(axis=1) / corners).mean() < 0.03


@pytest.mark.parametrize(
    ("name", "frames", "faces"),
    [
        ("face_leaves.mov", 169, range(68, 77)),
        ("no_face.mp4", 95, [0]),
        ("no_frame_count.mkv", 73, [73]),
    ],
)
def test_frames_and_faces(clips, tmp_path, name, frames, faces):
    found = track(clips / name, tmp_path / "a.csv")
    assert found.frames == frames
    assert found.frames_with_face in faces


def test_stays_on_one_person(shared, face_models):
    ours, other = (read_image(shared / "faces/london" / f"{n}_neutral.jpg") for n in ("001", "004"))
    ours, empty = np.pad(ours[::2, ::2], [(100, 100), (100, 100), (0, 0)]), np.zeros_like(other)
    scenes = [(ours, empty), (ours, other), (empty, other), (ours, other)]
    tracker = Tracker()
    fits = [tracker(np.hstack(scenes[frame // 40]), frame / 20) for frame in range(160)]
    assert [fit is not None for fit in fits] == [True] * 80 + [False] * 40 + [True] * 40
    assert all(fit.mesh[:, 0].max() < 400 for fit in fits if fit)
    assert tracker.saw_others


def test_the_command_prints_only_its_result(clips, tmp_path):
    process = start("track", clips / "no_face.mp4", f"--out={tmp_path}/a.csv")
    assert "INFO" not in process.communicate()[1]
    assert process.returncode == 0
