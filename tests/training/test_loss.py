import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxpain
from jaxpain.training.loss import correlation_loss, mae_loss, total_loss
from jaxpain.training.sampling import stratified_epoch


def test_equation_1_by_hand():
    predictions, targets = np.array([[0.2, 0.6]]), np.array([[0.0, 1.0]])
    loss = total_loss(predictions, targets, [np.array([[3.0]]), np.array([[4.0]])], 0.7, 0.01)
    assert loss == pytest.approx(0.7 * 0.3 + 0.3 * 0.04 + 0.01 * 5)


def test_one_scale_is_always_consistent():
    assert jaxpain.consistency_loss([[0.3], [0.9]]) == 0


def test_a_missing_score_has_no_error_and_no_gradient():
    loss, gradient = jax.value_and_grad(mae_loss)(
        np.array([[0.5, 0.5]]), np.array([[0.25, np.nan]])
    )
    assert (loss, gradient.tolist()) == (0.25, [[1, 0]])


def test_the_correlation_form_ignores_filler():
    scores = np.random.default_rng(0).random((6, 3))
    expected = 1 - np.corrcoef(scores[:5].T)[np.triu_indices(3, 1)].mean()
    assert correlation_loss(scores, np.arange(6) < 5) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.integers(0, 10), min_size=1, max_size=60), st.integers(0, 9))
def test_sampling_keeps_or_evens_the_levels_shares(levels, epoch):
    levels = np.array(levels)
    assert sorted(stratified_epoch(levels, len(levels), 0, 0, epoch)) == list(range(len(levels)))
    evened = levels[stratified_epoch(levels, len(levels), 1, 0, epoch)]
    counts = np.unique(evened, return_counts=True)[1]
    assert len(counts) == len(set(levels))
    assert np.ptp(counts) <= 1


def test_a_level_is_spread_through_the_epoch():
    levels = np.repeat([0, 9], [90, 10])
    assert np.ptp(levels[stratified_epoch(levels, 100, 0, 0, 0)].reshape(2, -1).sum(axis=1)) <= 18
