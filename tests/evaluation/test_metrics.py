import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

from jaxpain import metrics
from jaxpain.evaluation import intervals
from jaxpain.evaluation.folds import balanced_folds, inner_splits
from jaxpain.evaluation.significance import holm, paired_tests, sign_flip
from jaxpain.evaluation.summary import headline_errors
from jaxpain.inference.peaks import peaks


def test_baruas_table_2_gives_its_printed_metrics():
    counts = np.array([[2342, 67, 59, 15], [11, 2798, 99, 1], [9, 94, 3598, 62], [8, 4, 52, 1633]])
    figures = metrics.classification(
        *np.indices((4, 4)).reshape(2, -1).repeat(counts.ravel(), axis=1)
    )
    ours = [
        round(100 * figures[name], 2)
        for name in ("accuracy", "uar", "uap", "f1", "mcc", "kappa", "gm")
    ]
    assert ours == [95.57, 95.59, 95.79, 95.67, 94.14, 93.93, 95.58]


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_classification_equals_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    ours, present = metrics.classification(truth, predicted), np.unique(truth)
    uap, uar, f1, _ = sklearn.metrics.precision_recall_fscore_support(
        truth, predicted, labels=present, average="macro"
    )
    mcc = np.mean([sklearn.metrics.matthews_corrcoef(truth == c, predicted == c) for c in present])
    assert [ours[name] for name in ("uap", "uar", "f1", "mcc")] == pytest.approx(
        [uap, uar, f1, mcc]
    )


def test_icc_and_pearson():
    assert metrics.icc([0, 2, 4, 8], [1, 1, 5, 5]) == pytest.approx(0.784314, abs=1e-6)
    assert np.isnan(metrics.pearson([0, 2, 4], [0.1, 0.1, 0.1]))


def test_folds_keep_subjects_whole_and_balance_scores():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(25), rng.integers(2, 17, 25))
    scores = np.clip(rng.integers(0, 9, 25)[subjects] + rng.integers(-2, 3, len(subjects)), 0, 10)
    table = pd.DataFrame(
        {"subject": subjects, "score": scores, "fold": balanced_folds(subjects, scores, 5, 0)}
    )
    assert table.groupby("subject").fold.nunique().eq(1).all()
    assert table.groupby("fold").subject.nunique().eq(5).all()
    assert np.ptp(table.groupby("fold").score.mean()) < 0.6


@pytest.mark.parametrize(("count", "fits"), [(5, 10), (3, 3), (2, 4)])
def test_inner_fits_are_shared_and_never_touch_the_test_fold(count, fits):
    subjects, trainings = np.arange(20), set()
    for tested in range(count):
        for train, validate in inner_splits(subjects % count, subjects, tested):
            assert (1 * train + validate + (subjects % count == tested) == 1).all()
            trainings.add(train.tobytes())
    assert len(trainings) == fits


def test_intervals_cover_new_subjects_and_widen_where_errors_are_larger():
    rng, subjects = np.random.default_rng(0), np.arange(4000) // 8
    scores = rng.uniform(0, 10, 4000)
    residuals = np.abs(rng.normal(size=500)[subjects] + rng.normal(size=4000)) * (1 + scores)
    table = pd.DataFrame(
        {"subject": subjects, "fold": subjects % 5, "prediction": scores, "residual": residuals}
    )
    covered = intervals.covered(table)
    assert covered.mean() == pytest.approx(0.9, abs=0.01)
    assert covered.groupby(scores // 3.4).mean().tolist() == pytest.approx([0.9] * 3, abs=0.03)
    assert intervals.covered(table, varies=False)[scores > 7].mean() < 0.85


def test_intervals_weigh_subjects_equally():
    crowded = pd.DataFrame(
        {"subject": [0] * 100 + [1, 2], "prediction": 1.0, "residual": [0] * 100 + [3, 4]}
    )
    assert intervals.width(crowded).at(1) == pytest.approx(4)
    assert intervals.width(crowded[-2:]) is None


def test_significance():
    assert holm(np.array([0.01, 0.04, 0.03, 0.5])) == pytest.approx([0.04, 0.09, 0.09, 0.5])
    errors = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=list("abc"))
    expected = [
        scipy.stats.friedmanchisquare(*errors.T.values).pvalue,
        scipy.stats.wilcoxon(errors.a, errors.b).pvalue,
    ]
    assert paired_tests(errors).p[:2].tolist() == pytest.approx(expected)
    assert paired_tests(errors * 0).p.eq(1).all()


def test_peaks_skip_gaps():
    assert peaks(np.array([1, 3, 2, np.nan, np.nan, 5, 4, 4, 4.5, 0]), 2).tolist() == [5, 8]


@pytest.mark.parametrize("count", [5, 10, 20])
def test_the_sign_flip_test_is_scipys(count):
    gains = np.random.default_rng(count).normal(0.3, 1, count)
    options = {"permutation_type": "samples", "alternative": "greater", "rng": 0}
    theirs = scipy.stats.permutation_test([gains], np.sum, **options).pvalue
    assert sign_flip(gains) == pytest.approx(theirs, abs=1e-9 if count <= 10 else 0.02)


def test_compared_errors_of_classes_add_up_to_uar():
    rows = pd.DataFrame(
        {"scale": "PSPI_group", "truth": [0, 0, 0, 0, 3], "rounded": [0, 0, 0, 2, 0]}
    )
    uar = metrics.classification(rows.truth, rows.rounded)["uar"]
    assert headline_errors(rows).mean() == pytest.approx(1 - uar)
