"""What every method must do on drawn faces."""

import shutil

import cv2
import numpy as np
import pytest

import jaxpain
from jaxpain.data import synthetic
from jaxpain.data.store import open_dataset
from jaxpain.evaluation.crossval import CrossValidation
from jaxpain.face.crop import crop
from jaxpain.face.landmarks import fixed_mean_shape, to_complex, to_points
from jaxpain.face.register import Registration
from jaxpain.methods import METHODS, method_module
from jaxpain.runtime import files
from tests.support import tiny

ENOUGH = {"cnn_gru": "train.epochs=8", "deepfacelift": "train.epochs=60"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A head moves as much in a calm video as in any other."""
    root = tmp_path_factory.mktemp("study")
    synthetic.write_archive(root, people=9, clips=5, frames=8)
    return root


@pytest.mark.parametrize("name", METHODS)
def test_it_beats_the_baseline_and_movement_does_not_raise_it(name, study, tmp_path, no_reports):
    run = jaxpain.train(tiny(name, study, ENOUGH.get(name, "")), tmp_path)
    assert run.metrics[run.lead]["beats_baseline"]

    predictor, person = jaxpain.load(tmp_path), synthetic.Person.draw(np.random.default_rng(5))
    cut = Registration(predictor.card.mean_shape) if predictor.model.view == "registered" else crop

    def score(wince, sway):
        """The head rolls by up to `sway` radians, slides about and comes nearer."""
        swings = sway * np.sin(np.arange(8))
        poses = 42 * (1 + swings / 3) * np.exp(1j * swings)
        shapes = to_points(
            poses[:, None] * to_complex(synthetic.shape(wince)) + (100 + 58j + 40 * swings[:, None])
        )
        faces = [
            cut(synthetic.paint(shape, person, wince)[..., ::-1].copy(), shape) for shape in shapes
        ]
        features = predictor.model.features(np.array(faces), shapes.astype(np.float32))
        return predictor.model.scales[0].normalise(predictor.model.score(features).video[run.lead])

    # The blinds are cut from a crop that is not levelled, as in their paper.
    sway = 0.05 if name == "blinds" else 0.35
    assert score(0, sway) < score(0, 0) + 0.1
    assert score(0.9, 0) > score(0, sway) + 0.2


@pytest.mark.parametrize("name", METHODS)
def test_a_test_subjects_pixels_change_no_other_prediction_of_that_fold(
    name, archive, tmp_path, monkeypatch
):
    monkeypatch.setattr("jaxpain.data.build._mean_shape", lambda source: fixed_mean_shape())
    changed = shutil.copytree(archive, tmp_path / "changed")
    for path in changed.glob("Images/synthetic-01/*/*.png"):
        cv2.imwrite(str(path), 255 - cv2.imread(str(path)))
    for path in changed.glob("AAM_landmarks/synthetic-01/*/*"):
        np.savetxt(path, np.loadtxt(path) * (1, 0.9))

    results = []
    for number, source in enumerate((archive, changed)):
        config = tiny(name, source, f"data.dir={tmp_path}/data")
        method = method_module(name).METHOD(config, open_dataset(config.data))
        groups = np.unique(method.units.subject, return_inverse=True)[1] % 3
        fold = CrossValidation(method, files.absolute(tmp_path / str(number)), groups).run()[0]
        results.append(fold.outputs["scores"])
    theirs = (method.units.subject.iloc[fold.test] == "synthetic-01").to_numpy()
    np.testing.assert_array_equal(results[0][~theirs], results[1][~theirs])
    assert not np.array_equal(results[0][theirs], results[1][theirs])
