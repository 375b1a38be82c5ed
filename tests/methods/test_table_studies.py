"""Studies of OpenFace or py-feat tables alone, on a machine that has no weights."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.data.store import open_dataset
from jaxpain.methods.pooled import Pooled
from tests import face_tables
from tests.face_tables import face, openface, person, py_feat, write
from tests.support import noise_video, tiny


@pytest.fixture(scope="module", autouse=True)
def no_weights(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAXPAIN_HOME", str(tmp_path_factory.mktemp("home")))
        yield


def config(manifest):
    return jaxpain.load_config("pooled", [f"--config.data.source={manifest}"])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return face_tables.study(tmp_path_factory.mktemp("tables"))


@pytest.fixture(scope="module")
def run(manifest, no_weights, tmp_path_factory):
    return jaxpain.train(config(manifest), tmp_path_factory.mktemp("run"))


def test_a_signal_in_five_action_units_is_found(run):
    assert run.metrics["VAS"]["pearson"] >= 0.9
    assert "tables of OpenFace" in (run.folder / "report.html").read_text()


def test_py_feats_action_units_without_points(tmp_path):
    def units_only(*face):
        return py_feat(*face).filter(regex="frame|Face|AU")

    manifest = face_tables.study(tmp_path, units_only)
    run = jaxpain.train(config(manifest), tmp_path / "run")
    assert run.metrics["VAS"]["pearson"] >= 0.9
    command = ["predict", run.folder, tmp_path / "p0_0.csv", "--out", tmp_path / "scores"]
    assert cli.main(list(map(str, command))) == 0
    assert pd.read_csv(tmp_path / "scores/scores.csv").status.tolist() == ["ok"]


def test_training_and_predict_agree(run, manifest):
    predictor, data = jaxpain.load(run.folder), open_dataset(config(manifest).data)
    method = Pooled(config(manifest), data)
    method.prepare()
    expected = predictor.model.score(method.video_features(predictor.model, 3)).video
    result = predictor.predict(manifest.parent / data.videos[3].name)
    assert result.scores == pytest.approx(expected, abs=1e-4)


def test_new_tables_with_segments_and_references(run, tmp_path):
    rng = np.random.default_rng(1)
    who = person(rng)
    parts = [face(rng, who, score) for score in (0, 9)]
    table = openface(*map(np.concatenate, zip(*parts, strict=True)))
    write(tmp_path / "visit.csv", table[table.columns[::-1]].assign(AU28_c=0))
    write(tmp_path / "rest.csv", openface(*face(rng, who, 0)))
    write(tmp_path / "feat.csv", py_feat(*parts[0]))
    write(tmp_path / "fewer.csv", table.drop(columns="AU09_r"))
    noise_video(tmp_path / "a.mp4", 2)
    (tmp_path / "new.csv").write_text(
        "video,landmarks,start,end,reference\n"
        ",visit.csv,0,1.5,rest.csv\n,visit.csv,1.5,,\n,feat.csv\n,fewer.csv\na.mp4\n"
    )
    command = ["predict", run.folder, tmp_path / "new.csv", "--out", tmp_path / "scores"]
    assert cli.main(list(map(str, command))) == 2
    scores = pd.read_csv(tmp_path / "scores/scores.csv")
    assert scores.score[0] < 3 < 7 < scores.score[1]
    refusals = ["is from py-feat", "no values under AU09_r", "holds pictures"]
    for refusal, status in zip(refusals, scores.status[2:], strict=True):
        assert refusal in status


def test_what_needs_pictures_refuses_tables(run, manifest, tmp_path):
    with pytest.raises(jaxpain.InputError, match="learned from video"):
        jaxpain.load(Path(__file__).parents[1] / "stored/format_2/pooled").predict(
            manifest.parent / "p0_0.csv"
        )
    with pytest.raises(jaxpain.InputError, match="needs video"):
        jaxpain.train(tiny("cnn_gru", manifest), tmp_path)
    with pytest.raises(jaxpain.InputError, match="learned from tables"):
        jaxpain.load(run.folder).stream()
