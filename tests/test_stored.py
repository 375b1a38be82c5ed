"""What each format version wrote, from synthetic data, must open in every later release.

Never rewrite a folder in stored/. A new format adds one.
"""

import json
import shutil
from pathlib import Path

import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.data.dataset import Dataset
from jaxpain.evaluation.runs import Run

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("stored/format_*")), ids=lambda p: p.name
)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("method", ["cnn_gru", "blinds", "deepfacelift", "pooled"])
def test_models_give_the_same_scores(folder, method):
    data, model = Dataset(folder / "data"), jaxpain.load(folder / method).model
    assert data.fingerprint == expected(folder)["fingerprint"]
    features = model.features(data.faces(data.rows(0), model.view or "crop"), data.landmarks)
    assert model.score(features).video == pytest.approx(
        expected(folder)["scores"][method], abs=2e-3
    )


def test_a_run_gives_its_report(folder, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    assert cli.main(["report", str(run)]) == 0
    assert f"MAE {expected(folder)['mae']:.2f}" in (run / "report.html").read_text()


@pytest.mark.parametrize(
    ("file", "opener"),
    [("pooled/model.json", jaxpain.load), ("run/config.json", Run), ("data/jaxpain.json", Dataset)],
)
def test_a_newer_format_is_refused_by_name(folder, tmp_path, file, opener):
    path = shutil.copytree(folder, tmp_path / "copy") / file
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(jaxpain.InputError, match=f"{path.name} has format 99.*Upgrade"):
        opener(path.parent)
