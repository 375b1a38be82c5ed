"""A study with its own landmarks, so that no tracker is needed: building it, and training on it."""

import logging

import numpy as np
import pytest

import jaxpain
from jaxpain import InputError
from jaxpain.config import Data
from jaxpain.data.check import check
from jaxpain.data.readers import frame_files
from jaxpain.data.store import open_dataset
from jaxpain.data.synthetic import shape
from jaxpain.face import decode
from tests.support import noise_video, tiny

FACE = shape(0) * 10 + [30, 15]


@pytest.fixture
def write(tmp_path):
    for number in range(6):
        noise_video(tmp_path / f"{number}.mp4", count=8, seed=number)
    frame_files.write_track(tmp_path / "face.csv", [(n, n / 20, FACE) for n in range(8)])
    (tmp_path / "pspi.csv").write_text(
        "frame,PSPI\n" + "".join(f"{n},{n // 2}\n" for n in range(8))
    )

    def write(more, rows):
        lines = [f"landmarks,video,subject,VAS,{more}", *(f"face.csv,{row}" for row in rows)]
        (tmp_path / "study.csv").write_text("\n".join(lines))
        return tmp_path / "study.csv"

    return write


def test_only_new_videos_are_decoded_and_each_once(write, tmp_path, monkeypatch):
    decoded, read_frames = [], decode.read_frames
    monkeypatch.setattr(
        decode,
        "read_frames",
        lambda path, *args: decoded.append(path.name) or read_frames(path, *args),
    )

    def build(*rows, folder="data"):
        decoded.clear()
        study = write("start,end,site", rows)
        return open_dataset(Data(source=str(study), dir=str(tmp_path / folder)))

    rows = ["0.mp4,p,1,0,0.1,a", "0.mp4,p,2,0.1,0.3,a", "0.mp4,p,3,0.2,0.4,a"]
    first = build(*rows, "1.mp4,q,4,,,b")
    assert (sorted(decoded), first.lengths.tolist()) == (["0.mp4", "1.mp4"], [2, 4, 4, 8])
    moved = build(*rows, "1.mp4,q,4,,,c")
    assert (decoded, moved.videos[3].columns) == ([], {"site": "c"})
    assert moved.fingerprint == first.fingerprint
    edited = build(*rows, "1.mp4,q,5,,,b")
    assert (decoded, edited.videos[3].scores) == ([], {"VAS": 5})
    rows += ["1.mp4,q,5,,,b", "2.mp4,r,6,,,b"]
    grown = build(*rows)
    assert decoded == ["2.mp4"]
    assert grown.fingerprint == build(*rows, folder="fresh").fingerprint


def test_some_rows_without_landmarks_stop_both_check_and_train(write, tmp_path, caplog):
    study = write("site", ["0.mp4,p,1,a"])
    study.write_text(study.read_text() + "\n,1.mp4,q,2,a")
    assert "row 3 has no landmarks" in check(study).faults[0]
    with caplog.at_level(logging.INFO, "jaxpain"), pytest.raises(InputError, match="no landmarks"):
        jaxpain.train(tiny("pooled", study), tmp_path / "run")
    assert "VAS: the leading scale VAS 0-10" in caplog.text


@pytest.mark.parametrize(("method", "labelled"), [("pooled", 1), ("pooled", 3), ("blinds", 3)])
def test_frame_labels_on_some_videos(write, tmp_path, method, labelled):
    rows = [f"{n}.mp4,p{n},{n},{'pspi.csv' * (n < labelled)}" for n in range(6)]
    study = write("frame_labels", rows)
    assert check(study).faults == []
    config = tiny(method, study, "eval.refit=False")  # which would look for real faces
    table = jaxpain.train(config, tmp_path / "run").predictions
    assert np.isfinite(table.prediction).all()
    # One person's frames can be tested only by a fit that saw another's.
    expected = {f"p{n}" for n in range(labelled)} if labelled > 1 else set()
    assert set(table.subject[table.frame.notna()]) == expected
