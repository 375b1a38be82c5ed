import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.config import Data
from jaxpain.data import synthetic
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.store import open_dataset
from jaxpain.evaluation.baselines import median_line
from jaxpain.evaluation.external import OWN_CONSTANT, UNKNOWN_RECORDINGS
from jaxpain.inference.predictor import Predictor
from jaxpain.scales import VAS, pspi_group
from tests import face_tables
from tests.support import noise_video, stand_in, tiny


@pytest.fixture(scope="module")
def cohorts(shared, grimace, tmp_path_factory):
    """A run on three people, and a manifest of three others with every kind of row."""
    root = tmp_path_factory.mktemp("cohorts")
    stand_in(shared, "manifest", root, "--people", 6, "--clips", 2, "--frames", 6)
    table = pd.read_csv(root / "manifest.csv")[["video", "subject", "VAS"]]
    table["site"] = ["Leeds", "=York"] * 6
    table[:6].to_csv(root / "first.csv", index=False)
    second = table[6:].reset_index(drop=True)
    noise_video(root / "wall.mp4")
    (root / "cut.mp4").write_bytes((root / second.video[0]).read_bytes()[:3000])
    second.loc[0, "reference"] = second.video[1]
    second.loc[2, ["start", "end"]] = 0.04, 0.2
    second.loc[6, ["video", "subject", "VAS", "site"]] = "wall.mp4", table.subject[0], 9, "Leeds"
    second.loc[7, ["video", "subject", "VAS", "site"]] = "cut.mp4", "nobody", 2, "Hull"
    second.to_csv(root / "second.csv", index=False)
    return root, jaxpain.train(tiny("pooled", root / "first.csv"), root / "run")


@pytest.fixture(scope="module")
def evaluated(cohorts):
    root, run = cohorts
    return jaxpain.evaluate(run.folder, root / "second.csv", root / "second", "SITE", cut=3)


def test_evaluate_and_predict_agree(cohorts, evaluated, tmp_path):
    root, run = cohorts
    cli.main(["predict", str(run.folder), str(root / "second.csv"), f"--out={tmp_path}"])
    scores = pd.read_csv(tmp_path / "scores.csv").dropna(subset="score").sort_values("video")
    rows = evaluated.predictions.sort_values("video")
    assert len(rows) == 6
    ours = rows[["prediction", "interval_low", "interval_high"]]
    np.testing.assert_allclose(ours, scores[["score", "low", "high"]], atol=1e-6)
    figures = json.loads((evaluated.folder / "metrics.json").read_text())["VAS"]
    assert figures["mae"] == pytest.approx((rows.truth - rows.rounded).abs().mean())
    inside = rows.truth.between(rows.interval_low, rows.interval_high)
    assert figures["coverage"] == inside[rows.interval_low.notna()].mean()
    assert figures["cut"] == 3
    assert set(rows.baseline) == {np.floor(run.predictions.truth.median() + 0.5)}
    assert rows[["movement_baseline", "grimace_baseline"]].notna().all(axis=None)
    assert not (evaluated.folder / "model").exists()


def test_refused_videos_and_shared_subjects_are_named(cohorts, evaluated):
    page = (evaluated.folder / "report.html").read_text()
    assert "2 of 8 videos got no score" in page
    reasons = dict(zip(evaluated.refused.video, evaluated.refused.reason, strict=True))
    assert reasons["wall.mp4"].startswith("no face found")
    assert reasons["cut.mp4"].startswith("failed")
    assert all(f"<td>{name}</td>" in page for name in reasons)
    sites = evaluated.metrics["VAS"]["by_group"]["site"]
    counts = {site: (own["n"], own["refused"]) for site, own in sites.items()}
    assert counts == {"=York": (3, 0), "Hull": (0, 1), "Leeds": (3, 1)}
    assert f"new people: {cohorts[1].predictions.subject[0]}." in page


def test_a_model_alone_names_nobody_and_knows_its_recordings(cohorts, tmp_path, capsys):
    root, run = cohorts
    model = shutil.copytree(run.folder / "model", tmp_path / "model")
    text = (model / "model.json").read_text()
    assert not any(name in text for name in [*run.predictions.subject, str(root)])
    shutil.copy(root / run.predictions.video[0], tmp_path / "renamed.mp4")
    (tmp_path / "again.csv").write_text("video,subject,VAS,start,end\nrenamed.mp4,new,1,0,0.1\n")
    arguments = ["evaluate", str(model), str(tmp_path / "again.csv"), f"--out={tmp_path}/out"]
    assert cli.main(arguments) == 2
    assert "trained on the recordings of 1 of the 1 videos" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_repeat_scores_only_what_failed(cohorts, evaluated, tmp_path, monkeypatch, no_reports):
    (root, run), asked, predict = cohorts, [], Predictor.predict_clips
    monkeypatch.setattr(
        Predictor, "predict_clips", lambda self, clips: asked.extend(clips) or predict(self, clips)
    )
    out = shutil.copytree(evaluated.folder, tmp_path / "out")
    again = jaxpain.evaluate(run.folder, root / "second.csv", out)
    assert [clip.name for clip in asked] == ["cut.mp4"]
    pd.testing.assert_frame_equal(again.predictions, evaluated.predictions)
    assert again.metrics["VAS"]["cut"] == 4


def test_mistakes_are_refused_before_any_scoring(cohorts, evaluated, data, tmp_path):
    root, run = cohorts
    text = (root / "second.csv").read_text()
    (root / "percent.csv").write_text(text.replace("VAS", "VAS 0-100"))
    mistakes = {
        "scores VAS 0-10, but .* has VAS 0-100": {"source": root / "percent.csv"},
        "holds a training run": {"out": run.folder},
        "no column 'sex'.*site": {"groups": ["sex"]},
        "does not divide VAS 0-10": {"cut": 40},
        "is a built data set": {"source": data.folder},
    }
    usual = {"model": run.folder, "source": root / "second.csv", "out": tmp_path / "out"}
    for message, changed in mistakes.items():
        with pytest.raises(jaxpain.InputError, match=message):
            jaxpain.evaluate(**usual | changed)
    assert not (tmp_path / "out").exists()
    with pytest.raises(jaxpain.InputError, match="holds the evaluation"):
        jaxpain.train(tiny("pooled", root / "first.csv"), evaluated.folder)


@pytest.mark.parametrize("method", ["pooled", "blinds"])
def test_frames_are_paired_with_their_own_labels(method, trained, archive, tmp_path):
    synthetic.write_archive(tmp_path / "other", people=2, clips=2, frames=9)
    with pytest.raises(jaxpain.InputError, match="24 of the 24"):
        jaxpain.evaluate(trained(method).folder, archive, tmp_path / "out")
    run = jaxpain.evaluate(trained(method).folder, tmp_path / "other", tmp_path / "out")
    assert list(run.metrics) == list(trained(method).metrics)
    rows = run.predictions.dropna(subset="frame")
    files = sorted(tmp_path.glob("other/Frame_Labels/PSPI/*/*/*.txt"))
    pspi = np.array([float(path.read_text()) for path in files])
    expected = pspi if method == "pooled" else pspi_group(pspi)
    np.testing.assert_array_equal(rows.truth, expected)


def test_the_builds_track_gives_grimace_what_tracking_would(cohorts, grimace, monkeypatch):
    config = Data(source=str(cohorts[0] / "first.csv"))
    data, clip = open_dataset(config), read_source(Path(config.source)).clips[0]
    fresh = grimace.predict(clip.segment.recording.path)
    monkeypatch.setattr("jaxpain.face.track.Tracker.__call__", None)
    known = replace(clip, segment=replace(clip.segment, track=data.track(0)))
    ((_, again),) = grimace.predict_clips([known])
    pd.testing.assert_frame_equal(again.frames, fresh.frames)
    monkeypatch.undo()
    assert open_dataset(replace(config, fps=5)).track(0) is None  # it lacks some frames


def test_the_grimace_baseline_is_its_score_on_a_line_from_training(
    cohorts, evaluated, grimace, tmp_path, monkeypatch, no_reports
):
    (root, run), plain = cohorts, evaluated.predictions.iloc[3:]  # no segment and no reference
    seen, unseen = (
        np.array([grimace.predict(root / name).scores["grimace"] for name in rows.video])
        for rows in (run.predictions, plain)
    )
    truth = run.predictions.truth.to_numpy()
    tests = [(plain, np.ones(len(seen), bool), unseen)]
    for fold, own in run.predictions.groupby("fold"):
        tests.append((own, (run.predictions.fold != fold).to_numpy(), seen[own.index]))
    for rows, train, scores in tests:
        offset, slope = median_line(seen[train], truth[train])
        np.testing.assert_array_equal(rows.grimace_baseline, VAS.round(offset + slope * scores))
    assert "built-in grimace score" in (run.folder / "report.html").read_text()

    config = tiny("deepfacelift", root / "first.csv", "eval.refit=False scales=VAS")
    monkeypatch.setattr(Predictor, "_score", None)  # so a second run must use the kept scores
    assert "grimace_baseline" in jaxpain.train(config, tmp_path / "again").predictions
    monkeypatch.setattr("jaxpain.runtime.downloads.is_present", lambda name: name == "face")
    assert "grimace_baseline" not in jaxpain.train(config, tmp_path / "again").predictions


@pytest.mark.parametrize(
    ("layout", "labels"),
    [
        ("unbc", "VAS SEN AFF OPI PSPI AU4 AU6/AU7 AU9 AU10 AU43 AU12"),
        ("disfa", "PSPI AU4 AU6 AU9 AU12"),
    ],
)
def test_grimace_is_only_correlated_with_labels(layout, labels, shared, grimace, tmp_path, capsys):
    size = "--people", 2, "--clips", 2, "--frames", 16 if layout == "unbc" else 50
    archive = stand_in(shared, layout, tmp_path / "in", *size)
    assert cli.main(["evaluate", "grimace", str(archive), f"--out={tmp_path}/out"]) == 0
    figures = json.loads((tmp_path / "out/metrics.json").read_text())
    assert list(figures) == labels.split()
    for text in (str(figures), capsys.readouterr().out, (tmp_path / "out/report.html").read_text()):
        assert not re.search(r"\b(mae|MAE|icc|ICC|bias)\b", re.sub('base64,[^"]+', "", text))
    rows = pd.read_csv(tmp_path / "out/predictions.csv").query("scale == 'AU12'")
    assert figures["AU12"]["output"] == "smile"
    assert figures["AU12"]["pearson"] == pytest.approx(rows.truth.corr(rows.prediction))
    assert figures["AU12"]["pearson"] > 0.5  # the stand-ins' faces smile
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    assert cli.main(["compare", f"{tmp_path}/out", f"{tmp_path}/copy", f"--out={tmp_path}/c"]) == 2


def test_a_model_of_face_tables_needs_no_face_models(tmp_path, monkeypatch):
    def units_only(*face):
        return face_tables.py_feat(*face).filter(regex="frame|Face|AU")

    monkeypatch.setenv("JAXPAIN_HOME", str(tmp_path / "home"))
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    first = face_tables.study(tmp_path / "first", units_only, people=5)
    second = face_tables.study(tmp_path / "second", units_only, people=2, seed=1)
    jaxpain.train(
        jaxpain.load_config("pooled", [f"--config.data.source={first}"]), tmp_path / "run"
    )
    description = tmp_path / "run/model/model.json"
    older = {k: v for k, v in json.loads(description.read_text()).items() if k != "training"}
    description.write_text(json.dumps(older))
    found = jaxpain.evaluate(description.parent, second, tmp_path / "out")
    assert found.metrics["VAS"]["pearson"] > 0.9
    assert {UNKNOWN_RECORDINGS, OWN_CONSTANT} <= set(found.notes)
    assert cli.main(["report", str(found.folder), "--anonymous"]) == 0
    assert "tables of facial measures" in (found.folder / "tables/methods.txt").read_text()


def test_the_movement_baseline_never_sees_its_test_fold(trained, data):
    from jaxpain.evaluation.baselines import movement

    rows = trained("pooled").rows("VAS")
    moved = np.array([movement(data.time[r], data.landmarks[r]) for r in map(data.rows, range(24))])
    for fold, own in rows.groupby("fold"):
        others = (rows.fold != fold).to_numpy()
        offset, slope = median_line(moved[others], rows.truth.to_numpy()[others])
        expected = VAS.round(offset + slope * moved[~others])
        np.testing.assert_array_equal(own.movement_baseline, expected)
