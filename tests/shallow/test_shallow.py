from types import SimpleNamespace

import jax
import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import GroupKFold, ShuffleSplit, cross_val_score, cross_validate
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_estimator

from jaxpain import INCA, KNN, NCA
from jaxpain.runtime import devices
from jaxpain.shallow.classifiers import KernelNaiveBayes
from jaxpain.shallow.distances import manhattan
from jaxpain.shallow.inca_sweep import sweep
from jaxpain.shallow.nca_objective import _chunk_sums, _sampling_factors, objective
from jaxpain.shallow.scaling import MinMax
from tests.support import assert_close


def planted(rows, columns, useful, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((rows, columns), np.float32), rng.integers(0, 4, rows)
    X[:, -useful:] += rng.standard_normal((4, useful))[y]
    return minmax_scale(X), y


def test_known_answer():
    X = np.random.RandomState(5489).random_sample((20, 100)).T
    y = (X[:, 2] * X[:, 8] / X[:, 14] < 0.4).astype(int)
    weights = NCA(regularization=0.01).fit(X, y).weights_
    assert np.flatnonzero(weights > 0.01).tolist() == [2, 8, 14]
    assert weights[[2, 8, 14]] == pytest.approx([2.45157, 2.28416, 2.47068], abs=1e-4)
    with jax.enable_x64(True):
        value, gradient = objective(np.ones(20), jax.device_put(X), y, 0.01)
        assert (value, np.abs(gradient).max()) == pytest.approx(
            (-0.355032056, 0.041391543), abs=1e-9
        )
        assert objective(weights, jax.device_put(X), y, 0.01)[0] == pytest.approx(
            -0.6293402, abs=1e-7
        )


@pytest.mark.parametrize("size", [0.05, 1.0])
def test_gradient_equals_autograd_whether_the_softmax_is_soft_or_sharp(size):
    torch = pytest.importorskip("torch")
    from benchmarks.torch_models import nca_objective

    X, y = planted(300, 1003, 5)
    weights = torch.tensor(
        size * np.random.default_rng(0).uniform(0.5, 1.5, 1003), requires_grad=True
    )
    loss = nca_objective(weights, torch.tensor(X).double(), torch.tensor(y), 0.0, torch.arange(300))
    loss.backward()
    value, gradient = objective(weights.detach().numpy(), jax.device_put(X), y, 0.0)
    assert value == pytest.approx(loss.item(), abs=1e-5)
    np.testing.assert_allclose(gradient, weights.grad, atol=1e-3 * weights.grad.abs().max().item())


def test_the_accelerators_gradient_equals_the_cpus(monkeypatch):
    X, y = planted(70, 33, 5)
    gradients = []
    for on_cpu in (True, False):
        monkeypatch.setattr(devices, "on_cpu", lambda on_cpu=on_cpu: on_cpu)
        _chunk_sums.clear_cache()
        gradients.append(objective(np.ones(33), jax.device_put(X), y, 0.0)[1])
    assert_close(*gradients, 1e-5)


def test_the_ranking_is_learned_on_wide_data():
    X, y = planted(800, 6000, 20)
    assert (NCA().fit(X, y).ranking_[:100] >= 5980).sum() >= 18


def test_rounding_does_not_move_the_ranking():
    X, y = planted(400, 1500, 10)
    nudged = np.nextafter(X, np.random.default_rng(0).choice([-1, 2], X.shape).astype("f"))
    first, second = (NCA(solver="sgd").fit(table, y) for table in (X, nudged))
    assert_close(first.weights_, second.weights_, 1e-5)
    assert first.ranking_[:50].tolist() == second.ranking_[:50].tolist()


@given(st.floats(0.01, 100))
def test_sampling_pairs_is_unbiased(share):
    draws = (np.arange(100_000) + 0.5) / 100_000
    assert _sampling_factors(share, draws).mean() == pytest.approx(1, abs=1e-4)


def test_groups_are_routed_to_inca():
    X, y = planted(90, 6, 2)
    groups, steps = np.arange(90) % 9, make_pipeline(INCA(1, 6, cv=3), KNN())
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"params": {"groups": groups}, "return_estimator": True, "return_indices": True}
        result = cross_validate(steps, X, y, cv=GroupKFold(3), **options)
    rows, routed = result["indices"]["train"][0], result["estimator"][0][0].losses_.tolist()
    assert routed == INCA(1, 6, cv=3).fit(X[rows], y[rows], groups[rows]).losses_.tolist()
    assert routed != INCA(1, 6, cv=3).fit(X[rows], y[rows]).losses_.tolist()


@given(st.sampled_from([1, 7, 300]), st.sampled_from([1, 16, 35]), st.integers(0, 99))
def test_distances(rows, columns, seed):
    table, weights = np.split(
        np.random.default_rng(seed).random((rows + 1, columns), np.float32), [rows]
    )
    expected = cdist(table, table[:3], "cityblock", w=weights[0])
    np.testing.assert_allclose(
        manhattan(table[:3], jax.device_put(table), weights[0]), expected, atol=1e-5
    )


@pytest.mark.parametrize("neighbours", [1, 4])
def test_knn_equals_scikit_learn(neighbours):
    X, y = planted(900, 50, 5)
    X, y = X.astype(float) + 1e9, np.array(list("abcd"))[y]  # float32 would lose all of it
    theirs = KNeighborsClassifier(neighbours, metric="manhattan").fit(X[:600], y[:600])
    assert (KNN(neighbours).fit(X[:600], y[:600]).predict(X[600:]) == theirs.predict(X[600:])).all()


@pytest.mark.parametrize(
    ("cv", "grouped"), [(4, False), (3, True), (ShuffleSplit(2, random_state=0), False)]
)
def test_inca_equals_scikit_learn(cv, grouped):
    X, y = planted(1100, 30, 6)
    groups = np.arange(1100) % 7 if grouped else None
    inca = INCA(k_min=3, k_max=12, cv=cv, solver="sgd").fit(X.astype(float), y, groups)
    knn, folds = KNeighborsClassifier(1, metric="manhattan"), GroupKFold(cv) if grouped else cv
    losses = [
        1 - cross_val_score(knn, X[:, inca.ranking_[:k]], y, groups=groups, cv=folds).mean()
        for k in range(3, 13)
    ]
    np.testing.assert_allclose(inca.losses_, losses, atol=1e-12)
    assert inca.transform(X).shape[1] == inca.n_selected_ == 3 + np.argmin(np.round(losses, 12))


def test_the_accelerators_sweep_equals_the_cpus(monkeypatch):
    X, y = planted(700, 12, 5)
    splits = [(np.arange(100, 700), np.arange(100)), (np.arange(390), np.arange(390, 700))]
    expected = sweep(X, y, splits)
    monkeypatch.setattr("jaxpain.shallow.inca_sweep.devices", SimpleNamespace(on_cpu=lambda: False))
    np.testing.assert_allclose(sweep(X, y, splits), expected, atol=1e-12)


@given(st.integers(0, 99))
def test_a_tie_goes_to_the_first_row(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 2, (60, 5)).astype("f"), rng.permutation(60) % 3
    nearest = [cdist(X[40:, :k], X[:40, :k], "cityblock").argmin(axis=1) for k in range(1, 6)]
    losses = sweep(X, y, [(np.arange(40), np.arange(40, 60))])
    np.testing.assert_allclose(losses, (y[nearest] != y[40:]).mean(axis=1))
    assert (KNN().fit(X[:40], y[:40]).predict(X[40:]) == y[nearest[-1]]).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [KNN(), NCA(), INCA(1, 3, cv=2)], ids=repr)
def test_scikit_learn_accepts(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_min_max_sends_a_constant_column_to_zero():
    table = np.array([[1.0, 5], [3, 5]])
    assert MinMax.of(table).apply(np.array([[2.0, 9]])).tolist() == [[0.5, 0]]


def test_kernel_naive_bayes_equals_kernel_density():
    X, y = planted(150, 3, 3)
    ours = KernelNaiveBayes().fit(X[:100], y[:100])
    posteriors = [
        np.log(len(rows))
        + sum(
            KernelDensity(bandwidth=widths[r]).fit(rows[:, [r]]).score_samples(X[100:, [r]])
            for r in range(3)
        )
        for rows, widths in zip(ours.members_, ours.widths_, strict=True)
    ]
    assert (ours.predict(X[100:]) == np.argmax(posteriors, axis=0)).all()
