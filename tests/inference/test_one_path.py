"""A video gives the same features and scores in training as it does in `predict`."""

import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain.data.store import open_dataset
from jaxpain.face import decode
from jaxpain.methods import METHODS, method_module
from tests.support import stand_in, tiny, write_video


@pytest.fixture(scope="module")
def study(shared, face_models, tmp_path_factory):
    """Its first video is at another frame rate, and has frames that cannot be used."""
    folder = tmp_path_factory.mktemp("study")
    stand_in(shared, "manifest", folder, "--people", 4, "--clips", 2, "--frames", 8)
    table = pd.read_csv(folder / "manifest.csv").assign(frame_labels="labels.csv")
    frames = [frame.pixels for frame in decode.read_frames(folder / table.video[0])]
    write_video(folder / table.video[0], [*frames, 0 * frames[0], *frames], fps=15)
    (folder / "labels.csv").write_text("frame,PSPI\n0,0\n1,1\n2,5\n3,2\n")
    table.to_csv(folder / "manifest.csv", index=False)
    return folder


@pytest.mark.parametrize("name", METHODS)
def test_training_and_predict_agree(name, study, tmp_path, no_reports):
    config = tiny(name, study / "manifest.csv", "eval.folds=4")
    predictor = jaxpain.load(jaxpain.train(config, tmp_path).folder)
    method = method_module(name).METHOD(config, data := open_dataset(config.data))
    method.prepare()
    trained_on = method.video_features(predictor.model, 0)
    video = study / data.videos[0].name

    preprocess = predictor.preprocessor()
    streamed = predictor.features_of([*map(preprocess, decode.read_frames(video))])
    assert preprocess.verdicts["no face found"] == 1
    np.testing.assert_allclose(streamed, trained_on, rtol=2e-3, atol=1e-3)
    expected = predictor.model.score(trained_on).video
    assert predictor.predict(video).scores == pytest.approx(expected, abs=1e-3)
