from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxpain
from jaxpain.inference.episodes import episodes
from jaxpain.methods.scorers import Scores, Windows
from jaxpain.scales import VAS


def running_mean(rows):
    curve = rows[:, 0].cumsum() / np.arange(1, len(rows) + 1)
    return Scores({"a": curve[-1]}, {"a": curve})


def in_windows(values, size=20):
    windows = Windows(running_mean, None, size)
    windows.extend(values[:, None])
    return windows.finish()


@given(st.integers(1, 200), st.integers(1, 30))
def test_windows_give_a_value_for_every_frame(frames, size):
    assert in_windows(np.ones(frames), size).frames["a"] == pytest.approx(np.ones(frames))


def test_curves_do_not_jump_between_windows():
    assert np.abs(np.diff(in_windows(np.arange(400.0)).frames["a"])).max() < 2


def test_an_event_scores_the_same_wherever_it_falls():
    for start in range(40, 60):
        assert 0.5 <= in_windows(np.pad(np.ones(20), (start, 500))).video["a"] <= 1


def test_a_pooled_model_of_format_1_on_long_recordings():
    model = jaxpain.load(Path(__file__).parents[1] / "stored/format_1/pooled").model
    rng, arrays = np.random.default_rng(0), model._arrays
    towards_pain = (
        arrays["frames.relative"][1:, 0] / np.square(arrays["frames.relative"][1:, 0]).sum()
    )

    def scored(expression):
        moves = np.outer(expression, towards_pain) + rng.normal(
            0, 0.1, (len(expression), len(towards_pain))
        )
        scorer = model.scorer(8, None)
        scorer.extend((arrays["mean"] + arrays["std"] * moves).astype(np.float32))
        return scorer.finish()

    assert scored(np.zeros(4000)).video["VAS"] < scored(np.zeros(40)).video["VAS"] + 0.5
    quick, slow = (scored(np.pad(0.4 * np.hanning(frames), 300)) for frames in (30, 300))
    assert slow.video["VAS"] == pytest.approx(quick.video["VAS"], abs=1)
    assert np.abs(np.diff(slow.frames["PSPI"])).max() < 0.3


def test_episodes():
    curve = np.array([0, 1.6, 5, 1.7, 3, 0, 1.8, 0, np.nan, 9, 9.5])
    expected = [["VAS", 0.1, 0.2, 0.4], ["VAS", 0.9, 1.0, 1.0]]
    for values, is_reversed in ((curve, False), (10 - curve, True)):
        found = episodes(np.arange(11) / 10, values, VAS, is_reversed)
        assert found.iloc[:, :4].to_numpy().tolist() == expected
        assert found.score.tolist() == values[[2, 10]].tolist()
