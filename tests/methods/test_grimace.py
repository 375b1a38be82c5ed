"""The rules of `grimace`, on readings that are made by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxpain.methods import grimace_rest
from jaxpain.methods.grimace import FPS, Grimace
from jaxpain.methods.grimace_readings import (
    CLOSURE,
    FROWN,
    MOVEMENTS,
    POSITIONS,
    STRANGENESS,
    constants,
    positions,
)

PAIN_FACE = {"brow_lowering": 3, "eye_narrowing": 2, "nose_wrinkling": 1, "lip_raising": 4}


def held(seconds, **strengths):
    """The readings of an average face that shows these movements."""
    moved = np.array([strengths.get(name, 0) for name in MOVEMENTS]) / 5
    rest, row = positions(constants().neutral), np.zeros(11)
    reach = np.where(np.arange(6) == CLOSURE, -rest[CLOSURE], constants().full)
    row[POSITIONS], row[STRANGENESS], row[FROWN] = rest + moved * reach, moved.sum(), 8 * moved[0]
    return np.tile(row, (max(round(seconds * FPS), 1), 1))


def amid_calm(readings):
    return Grimace().score(np.vstack([held(2), readings, held(2)]))


@pytest.mark.parametrize(
    ("seconds", "strengths", "score"),
    [
        (1, PAIN_FACE, 3 + 2 + 4),
        (1, PAIN_FACE | {"eye_closure": 5}, 3 + 2 + 4 + 1),
        (1, dict.fromkeys(MOVEMENTS[:5], 9), 16),
        (1, PAIN_FACE | {"smile": 3}, 3 + 2 + 4),
        (1, {"eye_narrowing": 3, "lip_raising": 4, "smile": 4}, 0),
        (0.2, {"lip_raising": 4}, 0),  # a syllable
        (0.4, {"eye_closure": 5}, 0),  # a slow blink
        (2, {"eye_closure": 5, "eye_narrowing": 3}, 1),  # asleep
    ],
)
def test_the_score_is_the_highest_sustained_sum(seconds, strengths, score):
    scores = amid_calm(held(seconds, **strengths))
    assert scores.video["grimace"] == pytest.approx(score, abs=1e-3)
    assert scores.remarks == [grimace_rest.OWN]


def test_a_blink_at_the_very_start_is_no_closure():
    scores = Grimace().score(np.vstack([held(0.3, eye_closure=5), held(2)]))
    assert scores.frames["eye_closure"].max() == 0


def test_a_face_that_never_relaxes_is_not_its_own_rest():
    model, pained = Grimace(), held(3, **PAIN_FACE)
    scores = model.score(pained)
    assert scores.remarks == [grimace_rest.NEVER_CALM]
    assert scores.video == pytest.approx(model.score(pained[:1]).video)
    assert scores.video["grimace"] > 6
    assert model.score(held(3, eye_closure=5)).frames["eye_closure"].min() == 5
    assert model.score(held(3, smile=5)).frames["smile"].min() > 2


def test_a_passing_lift_of_the_brows_is_not_taken_for_rest():
    usual, lifted = held(4), held(0.6, brow_lowering=-2.5, eye_narrowing=-1)
    usual[:, STRANGENESS] = lifted[:, STRANGENESS] = 4
    assert Grimace().score(np.vstack([usual, lifted, usual])).video["grimace"] < 0.1


def test_a_short_calm_is_rest_enough_for_a_long_grimace():
    scores = Grimace().score(np.vstack([held(2), held(12, **PAIN_FACE)]))
    assert scores.video["grimace"] == pytest.approx(3 + 2 + 4, abs=1e-3)


def test_a_reference_takes_a_persons_build_out():
    build = held(1, brow_lowering=2.5)
    scores = Grimace().score(held(1, brow_lowering=4.5), build)
    assert scores.video["grimace"] == pytest.approx(2, abs=1e-3)
    assert scores.remarks == [grimace_rest.REFERENCE]


@given(st.integers(1, 80), st.integers(0, 1000))
def test_curves_stay_in_range_and_a_stream_ends_where_the_recording_does(frames, seed):
    readings = held(frames / FPS) + np.random.default_rng(seed).normal(0, 0.03, (frames, 11))
    model = Grimace()
    scores, scorer = model.score(readings), model.scorer(0, None)
    for scale in model.curve_scales:
        curve = scores.frames[scale.name]
        assert len(curve) == frames
        assert scale.low <= curve.min() <= curve.max() <= scale.high
    last = [*map(scorer.follow, readings)][-1]
    assert last == pytest.approx({name: curve[-1] for name, curve in scores.frames.items()})
