"""The fit on made-up features, which show an expression, a larger movement and who it is."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from jaxpain.methods import pooled_fit
from jaxpain.methods.pooled import Curve, PooledModel
from jaxpain.methods.pooled_ridge import ridge_fits
from jaxpain.scales import Scale

SCALES = [Scale(name, 0, 10) for name in ("PAIN", "COMFORT", "UNRELATED")]
BUMP = np.clip(2 - np.abs(np.linspace(-3, 3, 30)), 0, 1)


def film(rng, expression, movement=0.0, person=None):
    person = rng.normal(0, 0.05, 60) if person is None else person
    features = person + rng.normal(0, 0.02, (len(expression), 60))
    features[:, :10] += np.outer(expression, np.ones(10))
    features[:, 10:30] += np.outer(movement * np.ones(len(expression)), np.ones(20))
    return features.astype(np.float16)


def fitted(shape=lambda rng: np.roll(BUMP, rng.integers(-14, 14)), labelled=0.0, scales=3):
    rng, clips, scores = np.random.default_rng(0), [], []
    for subject in range(15):
        person = rng.normal(0, 0.05, 60)
        for _ in range(8):
            pain, curve = rng.beta(0.7, 1.2), shape(rng)
            features = film(rng, pain * curve, 3 * rng.random() * shape(rng), person)
            labels = pain * curve * (1 if rng.random() < labelled else np.nan)
            clips.append(
                pooled_fit.Clip(subject, features.copy, lambda: None, features[::5].copy, labels)
            )
            scores.append([pain, 1 - pain, rng.random()])
    readouts = pooled_fit.fit(clips, np.array(scores)[:, :scales], smoothing=5)
    return PooledModel(
        SCALES[:scales], None, 5, [*map(Curve, SCALES[:scales], readouts, strict=False)]
    )


usual = functools.cache(fitted)


@pytest.mark.parametrize(
    "options",
    [{}, {"labelled": 1.0}, {"labelled": 0.5}, {"shape": lambda rng: np.ones(30)}],
    ids=["video scores", "frame labels", "labels on half", "faces that never relax"],
)
def test_it_reads_the_expression_and_not_the_movement(options):
    model, rng = fitted(**options), np.random.default_rng(1)
    shape = options.get("shape", lambda rng: BUMP)(rng)
    for pain in (0, 4, 8):
        for movement in (0, 6 * BUMP):
            scores = model.score(film(rng, pain / 10 * shape, movement)).video
            assert scores["PAIN"] == pytest.approx(pain, abs=1)
            assert scores["COMFORT"] == pytest.approx(10 - pain, abs=1)


def test_a_photograph_and_a_face_that_never_relaxes():
    rng = np.random.default_rng(1)
    for frames in (1, 30):
        assert usual().score(film(rng, np.full(frames, 0.8))).video["PAIN"] > 7


def test_an_unrelated_scale_harms_no_other():
    clip = film(np.random.default_rng(1), 0.8 * BUMP)
    scores = usual().score(clip).video
    assert scores["PAIN"] == pytest.approx(fitted(scales=1).score(clip).video["PAIN"], abs=1e-3)
    assert scores["UNRELATED"] == pytest.approx(5, abs=1.5)


def test_the_score_is_the_curves_peak():
    scores = usual().score(film(np.random.default_rng(1), 0.6 * BUMP))
    assert scores.video["PAIN"] == scores.frames["PAIN"].max()
    assert scores.video["COMFORT"] == scores.frames["COMFORT"].min()
    assert "COMFORT" in usual().reversed_scales


def test_length_and_the_speed_of_a_rise_do_not_matter():
    rng, person = np.random.default_rng(1), np.zeros(60)

    def score(expression):
        scorer = usual().scorer(30, None)
        for part in np.array_split(film(rng, expression, person=person), 7):
            scorer.extend(part)
        return scorer.finish().video["PAIN"]

    assert score(np.zeros(12_000)) == pytest.approx(score(np.zeros(100)), abs=0.3)
    for rise in (0.7 * BUMP, 0.7 * BUMP.repeat(20)):
        assert score(np.pad(rise, 6000)) == pytest.approx(score(0.7 * BUMP), abs=0.3)


def test_a_reference_corrects_a_face_that_looks_pained_at_rest():
    rng = np.random.default_rng(1)
    clip, rest = film(rng, np.full(30, 0.4)), film(rng, np.full(30, 0.4))
    assert usual().score(clip, rest).video["PAIN"] < usual().score(clip).video["PAIN"] - 1


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_shared_ridge_fits_equal_separate_ones(count, features, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(0.1, features**-0.5, (count, features)).astype(np.float32)
    targets = np.where(rng.random((4, count)) < [[0], [0.3], [0.9], [1]], np.nan, rng.random(count))
    for target, weights, bias in zip(targets, *ridge_fits(rows, targets, 0.3), strict=True):
        expected = np.zeros(features + 1)
        if (used := ~np.isnan(target)).any():
            alone = Ridge(0.3).fit(rows[used].astype(float), target[used])
            expected = [*alone.coef_, alone.intercept_]
        np.testing.assert_allclose([*weights, bias], expected, atol=1e-4)
