import copy
import dataclasses

import numpy as np
import pytest
from etils import epath

from jaxpain.evaluation.crossval import CrossValidation
from jaxpain.inference.storage import load_model
from jaxpain.methods import METHODS, method_module
from jaxpain.methods.base import Job
from jaxpain.methods.blinds import undersample
from tests.support import tiny


def without_frame_labels(data):
    data = copy.copy(data)
    data.pspi = np.full_like(data.pspi, np.nan)
    return data


@pytest.mark.parametrize(
    ("name", "settings", "change"),
    [
        *((name, "", copy.copy) for name in METHODS),
        (
            "cnn_gru",
            "eval.search=True eval.grid.dropout=(0.1,) eval.grid.lr=(1e-3,1e-1)",
            copy.copy,
        ),
        ("cnn_gru", "eval.protocol=loso", copy.copy),
        ("pooled", "", without_frame_labels),
    ],
)
def test_a_test_subjects_labels_cannot_change_their_predictions(
    name, settings, change, archive, data, tmp_path
):
    data, person = change(data), data.subjects[0]
    other = copy.copy(data)
    other.videos = [
        dataclasses.replace(v, scores={scale: 5 - min(s, 5) for scale, s in v.scores.items()})
        if v.subject == person
        else v
        for v in data.videos
    ]
    theirs = data.subjects[data.video_of_row] == person
    other.pspi = np.where(theirs, 12 - data.pspi, data.pspi)
    other.action_units = np.where(theirs[:, None], 5 - data.action_units, data.action_units)

    results = []
    for number, version in enumerate((data, other)):
        method = method_module(name).METHOD(tiny(name, archive, settings), version)
        groups = np.unique(method.units.subject, return_inverse=True)[1] % 3
        folds = CrossValidation(method, epath.Path(tmp_path / str(number)), groups).run()
        results.append([fold.outputs["scores"] for fold in folds])
    np.testing.assert_array_equal(results[0][0], results[1][0])
    assert not np.array_equal(np.concatenate(results[0][1:]), np.concatenate(results[1][1:]))


@pytest.mark.parametrize("name", METHODS)
def test_a_model_scores_the_same_when_restored_or_streamed(name, trained, data):
    run = trained(name)
    saved = load_model(run.folder / "model").model
    rows = data.rows(3)
    features = saved.features(data.faces(rows, saved.view or "crop"), data.landmarks[rows])
    scores = saved.score(features)
    settings, arrays = saved.store()
    assert type(saved).restore(saved.scales, settings, arrays).score(features).video == scores.video
    stream, whole = (saved.scorer(2 * len(rows), None) for _ in range(2))
    latest = [stream.follow(row) for row in features][-1]
    ends = {name: curve[-1] for name, curve in scores.frames.items()}
    assert latest == pytest.approx(ends, abs=1e-3)
    for part in np.array_split(features, 3):
        whole.extend(part)
    assert whole.finish().video == pytest.approx(scores.video, abs=1e-3)


@pytest.mark.parametrize(
    ("counts", "kept"),
    [
        ([40029, 2909, 3763, 1697], [2483, 2909, 3763, 1697]),
        ([90309, 9973, 20641, 9875], [9025, 9973, 10309, 9875]),
    ],
)
def test_under_sampling_gives_the_papers_totals(counts, kept):
    groups = np.repeat(np.arange(4), counts)
    assert np.bincount(groups[undersample(groups, kept, seed=0)]).tolist() == kept


def test_held_out_videos_are_scored_as_validation_scored_them(archive, data, tmp_path):
    method = method_module("cnn_gru").METHOD(tiny("cnn_gru", archive), data)
    method.prepare()
    train, test, job = np.arange(16), np.arange(16, 24), Job(epath.Path(tmp_path), abs)
    validated = method.validate(train, test, method.candidates(), job)["scores"][0, -1]
    model, _ = method.fit(train, method.candidates()[0] | {"epochs": 3}, job)
    scored = method.predict(model, test)["scores"]
    np.testing.assert_allclose(scored[:, 0], validated[:, 0].clip(0, 10), atol=1e-4)
