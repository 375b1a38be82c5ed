"""Runs the docs' `sh` and `python` blocks, with tiny settings in place of the shipped ones."""

import doctest
import operator
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.commands.configs import read_config
from jaxpain.config import Config, flatten
from tests.support import NARROW, flags, stand_in

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALL = flags(
    NARROW,
    "eval.folds=3 model.backbone=alexnet model.train_backbone=False model.hidden=8 train.epochs=3",
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_commands_and_examples(shared, face_models, archive, tmp_path, monkeypatch, no_reports):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        jaxpain, "load_config", lambda name, overrides=(): read_config(name, [*SMALL, *overrides])
    )
    shutil.copytree(archive, "UNBC")
    stand_in(shared, "manifest", "study", "--people", 4, "--clips", 2, "--frames", 6)
    for name, clip in (("visit.mp4", "p01_0.mp4"), ("rest.mp4", "p01_1.mp4")):
        shutil.copy(f"study/videos/{clip}", name)
    pages = ["docs/data.md", "docs/manifest.md", "docs/your-videos.md", "docs/configs.md"]
    commands = [
        line for page in pages for block in blocks(page, "sh") for line in block.splitlines()
    ]
    assert len(commands) > 10
    for command in commands:
        assert cli.main(shlex.split(command)[1:]) == 0, command
    names = {}
    for block in blocks("docs/python.md", "python") + blocks("docs/configs.md", "python"):
        exec(block, names)
    assert 0 <= names["result"].scores["VAS"] <= 10
    assert names["get_config"]().scales == ("VAS",)


def test_the_tutorial_as_written(shared, face_models, resnet18, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stand_in(shared, "manifest", "all", "--people", 7, "--clips", 4, "--frames", 16)
    table = pd.read_csv("all/manifest.csv").assign(sex=np.repeat([*"fmfmfmm"], 4))
    columns = blocks("docs/tutorial.md", "csv")[0].split()[0].split(",")
    for clinic, rows in (("clinic-a", table[:20]), ("clinic-b", table[20:])):
        shutil.copytree("all/videos", f"{clinic}/videos")
        rows[columns].to_csv(f"{clinic}/manifest.csv", index=False)
    for command in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        assert cli.main(shlex.split(command)[1:]) == 0, command
    names = {}
    exec(*blocks("docs/tutorial.md", "python"), names)
    rows = pd.read_csv("runs/clinic-b/predictions.csv")
    assert f"was {(rows.truth - rows.rounded).abs().mean():.2f} " in names["sentence"]
    promised = re.findall(r"\| `(\w+/[\w.]+)` \|", (ROOT / "docs/tutorial.md").read_text())
    assert len(promised) > 5
    assert all(Path("paper", name).stat().st_size for name in promised)
    for path in Path("paper").rglob("*.*"):
        text = re.sub(r"base64,[^\"]+", "", path.read_text())  # the plots are also in figures/
        assert not re.search(rf"\bp0\d(\b|_)|clinic-|\.mp4|{tmp_path.name}", text), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    assert set(re.findall(r"--config\.([a-z_.0-9]+)", text)) <= set(flatten(Config()))
    code = "".join(blocks(page, "sh") + blocks(page, "text")).replace("\\\n", "")
    for command in re.findall(r"^jaxpain (.*)", code, re.MULTILINE):
        assert all(
            flag.startswith("--config.")
            for flag in cli.parser().parse_known_args(shlex.split(command, comments=True))[1]
        )


@pytest.mark.parametrize(
    "name",
    [name for name in jaxpain.__all__ if name not in ("InputError", "metrics")]
    + [f"metrics.{name}" for name in jaxpain.metrics.__all__],
)
def test_public_names_have_arguments_and_a_true_example(name):
    text = operator.attrgetter(name)(jaxpain).__doc__
    assert "Args:" in text
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    assert example.examples
    assert not doctest.DocTestRunner().run(example).failed
