"""The picture of where a model looks, the methods paragraph, LaTeX and anonymous reports."""

import base64
import copy
import dataclasses
import re
import shutil
import subprocess

import numpy as np
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.data.dataset import Refused
from jaxpain.evaluation import regions
from jaxpain.face.crop import points_in_crop
from jaxpain.face.landmarks import align
from jaxpain.face.register import fit_to_square
from jaxpain.methods.scorers import Scores
from jaxpain.report.methods_text import methods_text
from jaxpain.scales import VAS
from tests.support import tiny

SECRETS = ["Okafor", "take", "Lindqvist", "ward7", "nightshift", "Trondheim"]


@pytest.fixture(scope="module")
def named(data, archive, tmp_path_factory):
    """A run with names in every place that can hold one."""
    data, folder = copy.copy(data), tmp_path_factory.mktemp("ward7") / "nightshift"
    data.subjects = np.array([f"Okafor{subject[-1]}" for subject in data.subjects])
    data.videos = [
        dataclasses.replace(video, subject=str(subject), columns={"site": "A&B_1%"})
        for video, subject in zip(data.videos, data.subjects, strict=True)
    ]
    reason = "failed: /home/ward7/Lindqvist.mp4 is truncated"
    data.refused = [
        Refused("Lindqvist", "Lindqvist.mp4", {"VAS": 9}, {"site": "Trondheim"}, reason)
    ]
    data.notes = [*data.notes, "Left out (face covered): a: Lindqvist.mp4."]
    return jaxpain.train(tiny("pooled", archive, "eval.groups=site eval.cut=3"), folder, data)


def contents(folder):
    texts = {path: path.read_text() for path in folder.glob("[ft][ia][gb]*s/*")}
    page = (folder / "report.html").read_text()
    plots = [base64.b64decode(svg).decode() for svg in re.findall(r"base64,([^\"]+)", page)]
    return "\n".join([page, *plots, *texts.values(), *(path.name for path in texts)])


def test_an_anonymous_report_names_nothing(named, tmp_path):
    before = contents(named.folder)
    assert all(secret in before for secret in SECRETS if secret != "nightshift")
    folder = shutil.copytree(named.folder, tmp_path / "nightshift")
    (folder / "figures/mine.txt").write_text("kept")
    assert cli.main(["report", str(folder), "--anonymous"]) == 0
    after = contents(folder)
    assert not [secret for secret in [*SECRETS, str(tmp_path)] if secret in after]
    assert "1 of 25 videos got no score" in after
    assert "data is synthetic: drawn faces" in after
    assert (folder / "figures/mine.txt").exists()
    for name in ("statistics", "baselines", "results"):
        ours, theirs = (one / f"tables/{name}.csv" for one in (folder, named.folder))
        assert ours.read_text() == theirs.read_text()


def test_an_anonymous_report_draws_nobodys_landmarks(named, tmp_path):
    from jaxpain.report.run_report import write_report

    other = copy.copy(named)
    other.details = copy.deepcopy(named.details)
    for part in (other.details["example"], *other.details["timelines"]):
        part["landmarks"] = (np.array(part["landmarks"]) ** 1.1).tolist()
    for name, run in (("one", named), ("other", other)):
        write_report(run, anonymous=True, out=tmp_path / name)
    assert (tmp_path / "one/report.html").read_text() == (
        tmp_path / "other/report.html"
    ).read_text()
    assert {path.name for path in (tmp_path / "one").iterdir()} == {
        "report.html",
        "figures",
        "tables",
    }
    assert cli.main(["report", str(named.folder), "--anonymous", "--photos"]) == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_tables_compile(named, tmp_path):
    tables = [path.read_text() for path in named.folder.glob("tables/*.tex")]
    assert len(tables) > 10
    body = r"\clearpage".join(tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-500:]


def test_the_methods_paragraph_has_the_runs_settings(named, trained):
    text = (named.folder / "tables/methods.txt").read_text()
    facts = ["24 synthetic recordings of 6 subjects", "A further 1 ", "3-fold", "random weights"]
    facts += ["a score of 3 or more", "by site", "J Biopharm Stat", "landmarks came with"]
    assert not [fact for fact in facts if fact not in text]
    expected = {
        "cnn_gru": "2 layers of 8 units .* 3 epochs .learning rate 0.01;",
        "blinds": "from 2 to 12 of these features on training frames",
        "deepfacelift": "for 10 epochs",
    }
    for method, pattern in expected.items():
        paragraph, *works = methods_text(trained(method)).paragraphs
        assert re.search(pattern, paragraph)
        assert len(works) == len(re.findall(r", \d{4}\)", paragraph)) > 0


class MouthReader:
    """Scores how open the mouth is, from the pixels or the landmarks that it is given."""

    scales, reversed_scales = (VAS,), ()

    def __init__(self, view, mean_shape):
        self.view, self.template = view, fit_to_square(mean_shape)

    def features(self, faces, landmarks):
        if self.view is None:
            return np.diff(align(landmarks)[:, [61, 64], 1])
        shapes = [
            points_in_crop(one) if self.view == "crop" else self.template for one in landmarks
        ]
        middles = np.array(shapes)[:, [61, 64]].mean(axis=1).astype(int)
        return np.array([face[y, x] for face, (x, y) in zip(faces, middles, strict=True)])

    def score(self, features):
        return Scores({"VAS": float(features[-1].mean())}, {})


@pytest.mark.parametrize("view", ["crop", "registered", None])
def test_a_model_that_reads_the_mouth_is_shown_to(view, data):
    falls = regions.importance(MouthReader(view, data.mean_shape), data, data.pspi)
    assert falls.pop("mouth") > 20 * max(map(abs, falls.values()))


def test_a_run_shows_where_its_model_looks(named):
    assert set(named.regions()) == set(regions.ANCHORS)
    assert "<image" not in (named.folder / "figures/regions.svg").read_text()
