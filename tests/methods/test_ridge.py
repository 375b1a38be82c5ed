import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from jaxpain.methods.ridge import CrossRidge
from jaxpain.methods.standardise import moments

LENGTHS = st.lists(st.integers(2, 9), min_size=3, max_size=8)


@given(LENGTHS)
def test_each_fit_is_scikit_learns_without_that_fold(lengths):
    rng, folds = np.random.default_rng(0), np.arange(len(lengths)) % 3
    clips, targets = ([rng.normal(1, 2, (n, columns)) for n in lengths] for columns in (5, 2))
    for fold, weights in enumerate(CrossRidge(clips, folds, 2, (1, 10)).fit(clips, targets)):
        X, y = (np.concatenate(parts)[folds.repeat(lengths) != fold] for parts in (clips, targets))
        variances = [part.var(axis=0).mean() + 1e-4 for part in np.hsplit(X, [3])]
        scale = np.sqrt(np.repeat(np.multiply(variances, (1, 10)), (3, 2)))
        expected = Ridge(len(X)).fit(X / scale, y).predict(X / scale)
        np.testing.assert_allclose(weights[0] + X @ weights[1:], expected, atol=1e-4)


@given(LENGTHS, st.floats(-1000, 1000))
def test_moments_of_parts_are_those_of_the_whole(lengths, constant):
    table = np.random.default_rng(0).normal(100, 1, (sum(lengths), 3)).astype(np.float32)
    table[:, 0] = constant
    mean, std = moments(np.split(table, np.cumsum(lengths)))
    np.testing.assert_allclose(mean, table.mean(axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(std, [1, *table[:, 1:].std(axis=0, dtype=float)], rtol=1e-5)
