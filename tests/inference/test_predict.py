import itertools
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.face import decode
from jaxpain.face.calibrate import fit_landmark_map
from jaxpain.face.crop import crop, points_in_crop
from jaxpain.face.landmarks import eye_distance
from jaxpain.face.track import Tracker
from jaxpain.methods import METHODS
from jaxpain.report.scores import predict_all
from jaxpain.runtime import files
from tests.support import stand_in, tiny, write_video


@pytest.fixture(scope="module")
def frames(clips):
    return [
        frame.pixels for frame in itertools.islice(decode.read_frames(clips / "expressive.mp4"), 20)
    ]


@pytest.fixture(scope="module")
def video(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "visit.mp4", frames, fps=25)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_with_bad_files(method, trained, video, clips, tmp_path, capsys):
    (tmp_path / "in").mkdir()
    shutil.copy(clips / "no_face.mp4", tmp_path / "in/visit.mp4")
    (tmp_path / "in/cut.mp4").write_bytes(video.read_bytes()[:5000])
    arguments = [
        trained(method).folder,
        tmp_path / "in",
        video,
        "--overlay",
        "--out",
        tmp_path / "out",
    ]
    assert cli.main(["predict", *map(str, arguments)]) == 2
    assert "cut.mp4 is truncated" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "out/scores.csv")
    assert list(table) == [
        "video",
        "scale",
        "score",
        "low",
        "high",
        "frames",
        "frames_with_face",
        "status",
    ]
    cut, faceless, good = (row for _, row in table.drop_duplicates("video").iterrows())
    assert np.isnan([cut.score, faceless.score]).all()
    assert faceless.status.startswith("no face found")
    assert (faceless.frames, good.frames_with_face) == (95, 20)
    assert good.low <= good.score <= good.high
    assert "synthetic" in good.status
    assert len(list(tmp_path.glob("out/visit-*.html"))) == 2
    assert sorted(len(decode.frame_times(path)) for path in tmp_path.glob("out/*.scored.mp4")) == [
        20,
        95,
    ]


def test_a_repeated_batch_scores_only_what_changed(trained, video, frames, tmp_path, monkeypatch):
    other, scored, read = write_video(tmp_path / "b.mp4", frames[:9]), [], decode.read_frames
    monkeypatch.setattr(decode, "read_frames", lambda *args: scored.append(args[0]) or read(*args))

    def run(method, *inputs):
        scored.clear()
        return predict_all(trained(method).folder, inputs, tmp_path / "out")[0], list(scored)

    run("pooled", video)
    table, fresh = run("pooled", video, other)
    assert fresh == [other]
    again, fresh = run("pooled", video, other)
    assert (fresh, again.equals(table)) == ([], True)
    write_video(other, frames)
    assert run("pooled", video, other)[1] == [other]
    next(tmp_path.glob("out/visit-*.html")).unlink()
    assert run("pooled", video, other)[1] == [video]
    assert run("cnn_gru", video)[1] == [video]


def test_frames_without_a_face_have_no_score(trained, frames, tmp_path):
    predictor, blank = jaxpain.load(trained("cnn_gru").folder), [0 * frames[0]] * 5
    result = predictor.predict(write_video(tmp_path / "a.mp4", frames + blank + frames, fps=25))
    assert result.frames.VAS.isna().tolist() == [False] * 20 + [True] * 5 + [False] * 20
    short = predictor.predict(write_video(tmp_path / "b.mp4", frames[:2] + blank, fps=25))
    assert short.scores["VAS"] is None
    assert "too few frames" in short.status


def test_a_stream_gives_the_files_curve(trained, video):
    predictor = jaxpain.load(trained("cnn_gru").folder)
    stream, count = predictor.stream(), 20 - predictor.card.longest_clip  # to the last window
    live = [stream.push(frame.pixels, frame.time)["VAS"] for frame in decode.read_frames(video)]
    np.testing.assert_allclose(live[:count], predictor.predict(video).frames.VAS[:count], atol=1e-3)
    assert stream.push(np.zeros((64, 64, 3), np.uint8)) is None
    assert stream.status.startswith("no face found")


def test_faces_unlike_the_training_data_get_no_score(trained, frames, tmp_path):
    predictor = jaxpain.load(trained("cnn_gru").folder)
    small = [cv2.resize(frame, (96, 54), interpolation=cv2.INTER_AREA) for frame in frames]
    for reason, changed in {
        "too dark": [frame // 16 for frame in frames],
        "too small": small,
    }.items():
        result = predictor.predict(write_video(tmp_path / "a.mp4", changed))
        assert (result.scores["VAS"], result.status.split(";")[0]) == (None, f"face {reason}")


def test_the_landmark_map_learns_another_trackers_habits(shared, face_models):
    table = pd.read_csv(shared / "faces/london/landmarks.csv", index_col=0)
    shapes = table.to_numpy().reshape(-1, 2, 66).transpose(0, 2, 1).copy()
    shapes[:, :17, 0] += 0.1 * (shapes[:, :17, 0] - shapes[:, [8], 0])
    shapes[:, 17:27, 1] -= 0.1 * eye_distance(shapes)[:, None]
    images = [decode.read_image(shared / "faces/london" / name) for name in table.index]
    to_points = fit_landmark_map(
        (crop(i, s), points_in_crop(s)) for i, s in zip(images[:130], shapes[:130], strict=True)
    )
    mapped = np.array([to_points(Tracker()(image, 0).mesh) for image in images[130:]])
    errors = np.linalg.norm(mapped - shapes[130:], axis=-1) / eye_distance(shapes[130:])[:, None]
    assert errors[:, :27].mean() < 0.03


def test_a_model_is_whole_when_training_ends_and_predict_only_reads_it(
    shared, face_models, video, tmp_path, no_reports, monkeypatch
):
    archive = stand_in(shared, "unbc", tmp_path / "a", "--people", 3, "--clips", 2, "--frames", 5)
    config = tiny("deepfacelift", archive, f"data.dir={tmp_path}/data")
    with monkeypatch.context() as patch:
        patch.setenv("JAXPAIN_HOME", str(tmp_path / "bare"))
        with pytest.raises(jaxpain.InputError, match=r"weights face --from.*refit=False"):
            jaxpain.train(config, tmp_path / "run")
    run = jaxpain.train(config, tmp_path / "run").folder
    expected = jaxpain.load(run).predict(video).scores

    # As format 1 left a model when training had no face models.
    old = shutil.copytree(run, tmp_path / "old") / "model"
    description = json.loads((old / "model.json").read_text()) | {"format": 1}
    stored = Path(__file__).parents[1] / "stored/format_1/deepfacelift/model.json"
    card = json.loads(stored.read_text())["card"] | {"needs_landmark_map": True}
    kept = {name: description["card"].get(name, value) for name, value in card.items()}
    (old / "model.json").write_text(json.dumps(description | {"card": kept}))
    arrays = files.read_arrays(old / "model.safetensors")
    files.write_arrays(
        old / "model.safetensors", {n: a for n, a in arrays.items() if "map" not in n}
    )
    assert jaxpain.load(old).predict(video).scores == expected

    shutil.rmtree(tmp_path / "data")
    for model in (run / "model", old):
        assert jaxpain.load(model).predict(video).scores == expected
        assert sorted(path.name for path in model.iterdir()) == ["model.json", "model.safetensors"]


def test_from_a_manifest_to_scores_that_ignore_how_a_clip_is_stored(shared, face_models, tmp_path):
    study = stand_in(
        shared, "manifest", tmp_path / "study", "--people", 6, "--clips", 3, "--frames", 10
    )
    jaxpain.train(tiny("pooled", study / "manifest.csv"), tmp_path / "run")
    predictor, clip = jaxpain.load(tmp_path / "run"), study / "videos/p01_0.mp4"
    expected, frames = predictor.predict(clip), [frame.pixels for frame in decode.read_frames(clip)]
    assert expected.status == "ok"
    copies = [
        *(
            write_video(tmp_path / f"\u75db\u307f{turn}.mov", frames, rotation=turn)
            for turn in (90, 180, 270)
        ),
        write_video(tmp_path / "fast.mp4", np.repeat(frames, 3, axis=0), fps=60),
        write_video(tmp_path / "large.mp4", [cv2.resize(frame, (1280, 960)) for frame in frames]),
    ]
    for copy in copies:
        assert predictor.predict(copy).scores["VAS"] == pytest.approx(
            expected.scores["VAS"], abs=0.5
        )


def test_references_are_evaluated_and_get_their_own_intervals(
    shared, face_models, trained, tmp_path
):
    study = stand_in(shared, "manifest", tmp_path, "--people", 6, "--clips", 3, "--frames", 6)
    table = pd.read_csv(study / "manifest.csv")
    for subject, own in table.groupby("subject"):
        first = next(decode.read_frames(study / own.video.iloc[0])).pixels
        write_video(study / f"{subject}.mp4", [first] * 4)
    table.assign(reference=table.subject + ".mp4", VAS=table.VAS * 0.95, site="north").to_csv(
        study / "manifest.csv", index=False
    )
    run = jaxpain.train(tiny("pooled", study / "manifest.csv"), tmp_path / "run")
    rows, figures = run.rows("VAS"), run.metrics["VAS"]
    assert rows.rounded.equals(rows.prediction)  # its scores have fractions
    assert set(rows.site) == {"north"}
    for way, column in (("with_reference", "prediction"), ("without_reference",) * 2):
        assert figures[way]["mae"] == pytest.approx((rows[column] - rows.truth).abs().mean())
    assert sum(level["n"] for level in figures["by_level"].values()) == 18

    predictor, clip, rest = jaxpain.load(run.folder), study / table.video[1], study / "p01.mp4"
    assert predictor.card.reference_widths["VAS"] != predictor.card.widths["VAS"]
    assert predictor.predict(clip, rest).intervals["VAS"] is not None
    wrong = predictor.predict(clip, study / "p02.mp4")
    assert (wrong.scores["VAS"], wrong.status) == (None, "the reference shows someone else")
    unmeasured = jaxpain.load(trained("pooled").folder).predict(clip, rest)
    assert unmeasured.scores["VAS"] is not None
    assert unmeasured.intervals["VAS"] is None
    assert "no interval" in unmeasured.status
