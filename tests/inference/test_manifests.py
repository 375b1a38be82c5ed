"""`predict` on the rows of a manifest."""

import itertools

import cv2
import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.config import Data
from jaxpain.data.readers.manifest import read_entries
from jaxpain.data.store import open_dataset
from jaxpain.face import decode
from jaxpain.face.calibrate import NO_CORRECTION
from jaxpain.report.scores import predict_all
from tests.support import noise_video, write_video


@pytest.fixture(scope="module")
def study(clips, shared, tmp_path_factory):
    """A video at 10 frames a second, a folder of its frames, and two people side by side."""
    folder = tmp_path_factory.mktemp("study")
    frames = itertools.islice(decode.read_frames(clips / "expressive.mp4"), 0, 48, 4)
    write_video(folder / "visit.mp4", [frame.pixels for frame in frames], fps=10)
    (folder / "frames").mkdir()
    for frame in decode.read_frames(folder / "visit.mp4"):
        cv2.imwrite(str(folder / f"frames/{frame.index}.png"), frame.pixels[..., ::-1])
    portraits = sorted((shared / "faces/london").glob("*.jpg"))
    left, right = (cv2.resize(decode.read_image(portraits[n]), (320, 320)) for n in (0, -1))
    write_video(folder / "pair.mp4", [np.hstack([left, right])] * 3, fps=10)
    return folder


@pytest.fixture(scope="module")
def predictor(trained):
    return jaxpain.load(trained("pooled").folder)


@pytest.fixture
def no_pages(monkeypatch):
    def write(path, prediction, predictor, photos, *outputs):
        for output in outputs:
            output.parent.mkdir(exist_ok=True)
            output.write_text("")

    monkeypatch.setattr("jaxpain.report.recording.write", write)


@pytest.fixture
def decoded(monkeypatch):
    names, read = [], decode.read_frames
    monkeypatch.setattr(
        decode, "read_frames", lambda path, *a, **k: names.append(path.name) or read(path, *a, **k)
    )
    return names


def predictions(predictor, study, text):
    (study / "study.csv").write_text(text)
    found = dict(predictor.predict_clips([e.clip for e in read_entries(study / "study.csv")]))
    return [found[place] for place in sorted(found)]


def test_segments_are_read_in_one_pass_and_scored_as_in_training(predictor, study, decoded):
    text = "video,subject,start,end,VAS\nvisit.mp4,p,0,0.5,1\nvisit.mp4,p,0.3,0.9,2\n"
    results = predictions(predictor, study, text)
    assert decoded == ["visit.mp4"]
    assert [result.frames.frame.tolist() for result in results] == [[*range(5)], [*range(3, 9)]]
    assert (results[1].frames.time[0], results[1].filmed) == (pytest.approx(0.3), 12)

    data, model = (
        open_dataset(Data(str(study / "study.csv"), fps=predictor.card.fps)),
        predictor.model,
    )
    for video, result in enumerate(results):
        rows = data.rows(video)
        features = model.features(data.faces(rows, model.view), data.landmarks[rows])
        assert result.scores == pytest.approx(model.score(features).video, abs=1e-3)


def test_fps_gives_a_folder_of_frames_its_times(predictor, study):
    text = "video,subject,start,end,fps,VAS\nframes,p,0.3,0.9,10,1\nvisit.mp4,p,0.3,0.9,,1\n"
    folder, video, unstated = predictions(predictor, study, text + "frames,p,0.3,0.4,,1\n")
    pd.testing.assert_frame_equal(folder.frames, video.frames, atol=1e-3)
    assert unstated.frames.frame.tolist() == [8, 9]  # at 25 a second

    (study / "study.csv").write_text(text)
    data = open_dataset(Data(str(study / "study.csv")))
    assert (data.fps, data.frame.tolist()) == (10, [*range(3, 9)] * 2)


def test_face_chooses_whom_each_row_follows(predictor, study):
    text = "video,subject,face,VAS\npair.mp4,a,2,1\npair.mp4,b,1,2\n"
    right, left, third = predictions(predictor, study, text + "pair.mp4,c,3,1\n")
    assert left.landmarks[..., 0].max() < 320 < right.landmarks[..., 0].min()
    assert right.scores == predictor.predict(study / "pair.mp4", face=2).scores
    assert (third.scores["VAS"], third.status.split(";")[0]) == (None, "no face found")

    (study / "study.csv").write_text(text)
    data = open_dataset(Data(str(study / "study.csv")))
    assert [video.name for video in data.videos] == ["pair.mp4#face2", "pair.mp4#face1"]
    assert (data.landmarks[data.starts, 0, 0] > 320).tolist() == [True, False]


def test_each_row_has_its_own_reference(predictor, study, decoded):
    noise_video(study / "noise.mp4", 2)
    rows = [f"visit.mp4,{rest}\n" for rest in ("frames", "", "frames", "pair.mp4", "noise.mp4")]
    own, bare, again, stranger, faceless = predictions(
        predictor, study, "".join(["video,reference\n", *rows])
    )
    assert sorted(decoded) == ["frames", "noise.mp4", "pair.mp4", "visit.mp4"]
    expected = predictor.predict(study / "visit.mp4", study / "frames").scores
    assert expected == own.scores == again.scores != bare.scores
    assert stranger.status.startswith("the reference shows someone else")
    assert "noise.mp4 cannot be a reference" in str(faceless)


def test_landmarks_are_used_only_by_a_model_that_learned_from_such(predictor, study, monkeypatch):
    for face in (1, 2):
        command = ["track", f"{study}/pair.mp4", f"--face={face}", f"--out={study}/{face}.csv"]
        assert cli.main(command) == 0
    text = "video,landmarks\npair.mp4,1.csv\npair.mp4,2.csv\n"
    left, right = predictions(predictor, study, text)
    assert left.landmarks[..., 0].max() < 320 < right.landmarks[..., 0].min()
    assert "landmarks as given" in left.status

    monkeypatch.setattr(predictor.card, "synthetic", False)
    assert predictor.landmark_map is NO_CORRECTION
    assert sorted(
        result.status.split(";")[0] for result in predictions(predictor, study, text)
    ) == [
        "its landmarks show another face than the one that was followed",
        "ok",
    ]


def test_the_sheet_has_the_manifests_rows_and_columns(
    predictor, study, tmp_path, decoded, no_pages
):
    def sheet(*rows, also=()):
        decoded.clear()
        header = "file;patient;onset;offset;NRS;Status;visit"
        (study / "visits.csv").write_text("\n".join([header, *rows]))
        predict_all(predictor.folder, [study / "visits.csv", *also], tmp_path)
        table = pd.read_csv(tmp_path / "scores.csv", dtype=str, keep_default_na=False)
        return table[table.scale == "VAS"].set_index("video")

    late, early = "visit.mp4;007;0,6;;2,5;in;=1+1", "visit.mp4;007;0;0,6;;out;first"
    table = sheet(late, "gone.mp4;8;;;1;in;x", early, "visit.mp4;007;1;9;;;")
    assert list(table)[6:] == [
        "status",
        "subject",
        "start",
        "end",
        "NRS",
        "manifest_Status",
        "visit",
    ]
    assert list(table.index) == [
        "visit.mp4@0.6-inf",
        "gone.mp4",
        "visit.mp4@0-0.6",
        "visit.mp4@1-9",
    ]
    assert table.iloc[0, 7:].tolist() == ["007", "0.6", "", "2.5", "in", "'=1+1"]
    assert [status[:2] for status in table.status] == ["ok", "fa", "ok", "fa"]
    assert "row 3" in table.status.iloc[1]
    assert "ends at 1.1 s" in table.status.iloc[3]

    edited = sheet(early.replace("first", "second"), late)
    assert (decoded, edited.visit.tolist()) == ([], ["second", "'=1+1"])
    assert edited.score.equals(table.score[edited.index])
    assert sheet(early, also=[study / "pair.mp4"]).visit.tolist() == ["first", ""]

    ours = (tmp_path / "scores.csv").read_text()
    (tmp_path / "scores.csv").write_text(ours.replace("visit\n", "visit,diagnosis\n", 1))
    with pytest.raises(jaxpain.InputError, match="left alone"):
        sheet(early)


def test_a_table_that_cannot_be_read_does_not_stop_the_batch(predictor, study, tmp_path, no_pages):
    (study / "notes.txt").write_text("Filmed on Monday.")
    (study / "spans.csv").write_text("video,part\nvisit.mp4,0:00-0:01\n")
    inputs = [study / name for name in ("notes.txt", "spans.csv", "pair.mp4")]
    notes, spans, pair = predict_all(predictor.folder, inputs, tmp_path)[0].status.unique()
    assert "has no header row" in notes
    assert "seems to give segments" in spans
    assert pair.startswith("ok")


def test_a_segments_page_and_overlay(predictor, study, tmp_path):
    (study / "part.csv").write_text("video,start,end\nvisit.mp4,0.5,1\n")
    command = [predictor.folder, study / "part.csv", "--overlay", "--photos", "--out", tmp_path]
    assert cli.main(["predict", *map(str, command)]) == 0
    (overlay,), (page,) = (tmp_path.glob(f"visit_0.5-1-*.{end}") for end in ("mp4", "html"))
    np.testing.assert_allclose(decode.frame_times(overlay), np.arange(5) / 10, atol=1e-3)
    assert "visit.mp4@0.5-1" in page.read_text()
