"""What each format version wrote, from synthetic data, must open in every later release.

Never rewrite a folder in stored/. A new format adds one.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxpain
from jaxpain.commands import cli
from jaxpain.data.dataset import Dataset
from jaxpain.evaluation.runs import Run
from jaxpain.runtime import files
from tests.support import tiny

STORED = Path(__file__).parent / "stored"


def each_with(kind):
    """Data sets have reached a later format than models and runs."""
    folders = [path.parent for path in sorted(STORED.glob(f"format_*/{kind}"))]
    return pytest.mark.parametrize("folder", folders, ids=lambda path: path.name)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@each_with("pooled")
@pytest.mark.parametrize("method", ["cnn_gru", "blinds", "deepfacelift", "pooled"])
def test_models_give_the_same_scores(folder, method):
    data, model = Dataset(folder / "data"), jaxpain.load(folder / method).model
    assert data.fingerprint == expected(folder)["fingerprint"]
    features = model.features(data.faces(data.rows(0), model.view or "crop"), data.landmarks)
    assert model.score(features).video == pytest.approx(
        expected(folder)["scores"][method], abs=2e-3
    )


def test_packed_faces_are_the_same():
    data, kept = Dataset(STORED / "format_3/data"), expected(STORED / "format_3")
    assert data.fingerprint == kept["fingerprint"]
    for view, digest in kept["faces"].items():
        assert hashlib.sha256(data.faces(data.rows(0), view)).hexdigest() == digest


@each_with("data")
def test_a_data_set_trains(folder, tmp_path, no_reports):
    """It holds one video, so that is listed for each of six subjects."""
    data = shutil.copytree(folder / "data", tmp_path / "data")
    description = json.loads((data / "jaxpain.json").read_text())
    (video,) = description["videos"]
    videos = [video | {"subject": f"p{n}", "scores": {"VAS": n}} for n in range(6)]
    (data / "jaxpain.json").write_text(json.dumps(description | {"videos": videos}))
    index = files.read_arrays(data / "index.safetensors")
    repeated = {name: np.concatenate([rows] * 6) for name, rows in index.items()}
    files.write_arrays(data / "index.safetensors", repeated)
    run = jaxpain.train(tiny("pooled", data), tmp_path / "run")
    assert run.rows("VAS").truth.tolist() == [*range(6)]
    assert jaxpain.load(run.folder).card.fps == description["fps"]


@each_with("run")
def test_a_run_gives_its_report(folder, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    assert cli.main(["report", str(run)]) == 0
    assert f"MAE {expected(folder)['mae']:.2f}" in (run / "report.html").read_text()


@each_with("run")
@pytest.mark.parametrize(
    ("file", "opener"),
    [("pooled/model.json", jaxpain.load), ("run/config.json", Run), ("data/jaxpain.json", Dataset)],
)
def test_a_newer_format_is_refused_by_name(folder, tmp_path, file, opener):
    path = shutil.copytree(folder, tmp_path / "copy") / file
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(jaxpain.InputError, match=f"{path.name} has format 99.*Upgrade"):
        opener(path.parent)
