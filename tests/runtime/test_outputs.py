"""Commands replace only what they wrote, and `predict` loses and skips nothing silently."""

import logging
import os
import shutil
import sys

import pandas as pd
import pytest

from jaxpain.commands import cli
from jaxpain.report.scores import predict_all
from tests.support import noise_video, tiny_flags


def run(*args):
    return cli.main(list(map(str, args)))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise_video(tmp_path / "a.mp4", 2)
    return tmp_path


def assert_refused(path, capsys, *command, content='{"format": 1}'):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    assert run(*command) == 2
    assert "left alone" in capsys.readouterr().err
    assert path.read_text() == content
    path.unlink()


def test_check(here, capsys):
    study = "video,subject,start,end,VAS\na.mp4,=p,0,,1\n"
    (here / "study.csv").write_text(study)
    assert [run("check", "study.csv", "--out=read.csv") for _ in range(2)] == [0, 0]
    assert (here / "read.csv").read_text() == study.replace("=p", "'=p")
    assert_refused(here / "read.csv", capsys, "check", "study.csv", "--out=read.csv")
    assert_refused(
        here / "study.csv", capsys, "check", "study.csv", "--out=study.csv", content=study
    )


def test_track(here, capsys, face_models):
    assert_refused(here / "a.csv", capsys, "track", "a.mp4", "--out=a.csv")
    assert [run("track", "a.mp4", "--out=a.csv") for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["config.json", "tables/results.csv", "figures/a.svg"])
def test_train(here, capsys, archive, name):
    assert_refused(here / name, capsys, "train", *tiny_flags("pooled", archive), "--workdir=.")


def test_compare(here, capsys, trained):
    command = [
        "compare",
        trained("pooled").folder,
        shutil.copytree(trained("pooled").folder, here / "b"),
        "--out=.",
    ]
    for name in ("compare.html", "tables/scores.csv"):
        assert_refused(here / name, capsys, *command)
    assert [run(*command) for _ in range(2)] == [0, 0]


def test_predict_keeps_the_rows_of_the_same_model(here, capsys, trained, face_models):
    model = trained("pooled").folder
    assert_refused(here / "scores.csv", capsys, "predict", model, "a.mp4", "--out=.")

    def listed(model, video):
        assert run("predict", model, video, "--out=.") == 0
        return pd.read_csv(here / "scores.csv").query("scale == 'VAS'").video.tolist()

    noise_video(here / "b.mp4", 2)
    assert listed(model, "a.mp4") == ["a.mp4"]
    assert listed(model, "b.mp4") == ["a.mp4", "b.mp4"]
    assert listed(model, here / "a.mp4") == [str(here / "a.mp4"), "b.mp4"]
    assert listed(shutil.copytree(model / "model", here / "other"), "b.mp4") == ["b.mp4"]


def test_predict_names_what_it_skips(here, trained, face_models, caplog):
    (here / "visit.dat").touch()
    for _ in range(2):  # the second time, its own outputs are in the folder
        caplog.clear()
        with caplog.at_level(logging.WARNING, "jaxpain"):
            table, _ = predict_all(trained("pooled").folder, ["."], "scores", overlay=True)
        assert set(table.video) == {"a.mp4"}
        assert "images: visit.dat. " in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_a_latin_1_name(here, trained, face_models):
    name = os.fsdecode(b"Zo\xeb")
    (here / name).mkdir()
    shutil.copy("a.mp4", f"{name}/{name}.mp4")
    shutil.copy("a.mp4", f"{name}/a.mp4")
    (here / name / "study.csv").write_text("video,subject,VAS\na.mp4,p,1")
    assert run("check", name, f"--out={name}.csv") == 0
    assert run("track", f"{name}/{name}.mp4", f"--out={name}/track.csv") == 0
    model = shutil.copytree(trained("pooled").folder, here / f"{name}-run")
    assert run("report", model) == 0
    assert run("predict", model, name, f"gone-{name}.mp4", f"--out={name}-scores") == 2
    assert "Zo\\xeb/Zo\\xeb.mp4" in set(pd.read_csv(f"{name}-scores/scores.csv").video)
