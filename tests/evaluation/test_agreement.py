"""Each statistic against an independent library, on studies with unequal, correlated subjects."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import null_studies
from jaxpain.evaluation import baselines, groups, summary
from jaxpain.evaluation.baselines import Baselines
from jaxpain.face.landmarks import fixed_mean_shape, to_complex, to_points
from jaxpain.scales import VAS


def study(seed, subjects=9):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), rng.integers(1, 9, subjects))
    truth = VAS.round(rng.normal(4, 1.5, subjects)[subject] + rng.normal(0, 2.5, len(subject)))
    noise = rng.normal(1, 1.5, subjects)[subject] + rng.normal(size=len(subject))
    prediction = VAS.clip(0.7 * truth + noise).round(1)
    columns = {"subject": subject, "video": range(len(subject)), "scale": "VAS", "truth": truth}
    rows = pd.DataFrame(columns).assign(prediction=prediction, rounded=VAS.round(prediction))
    return rows.assign(baseline=4.0, movement_baseline=VAS.round(truth / 2 + noise))


def figures(rows, cut=4):
    return summary.summarise(rows, {"VAS": cut}, by_subject=False)["VAS"]


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_correlations_are_pingouins(seed):
    pingouin, rows = pytest.importorskip("pingouin"), study(seed)
    long = rows.melt("video", ["truth", "prediction"])
    iccs = pingouin.intraclass_corr(long, "video", "variable", "value").ICC.to_numpy()
    expected = {
        "icc_agreement": iccs[1],
        "icc": iccs[2],
        "pearson": pingouin.corr(rows.truth, rows.prediction).r.item(),
        "within_subject_r": pingouin.rm_corr(rows, "truth", "prediction", "subject").r.item(),
    }
    assert {key: figures(rows)[key] for key in expected} == pytest.approx(expected)


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_limits_follow_from_statsmodels_analysis_of_variance(seed):
    api, rows = pytest.importorskip("statsmodels.api"), study(seed)
    rows["gap"], sizes = rows.prediction - rows.truth, rows.groupby("subject").size()
    between, within = api.stats.anova_lm(
        api.OLS.from_formula("gap ~ C(subject)", rows).fit()
    ).mean_sq
    divisor = (sizes.sum() ** 2 - (sizes**2).sum()) / ((len(sizes) - 1) * sizes.sum())
    half = 1.96 * np.sqrt(max(between - within, 0) / divisor + within)
    ours = [figures(rows)[key] for key in ("lower_limit", "bias", "upper_limit")]
    assert ours == pytest.approx(rows.gap.mean() + np.array([-half, 0, half]))


def test_limits_of_one_video_each_are_the_plain_ones():
    rows = study(0).assign(subject=lambda rows: rows.video)
    gaps = rows.prediction - rows.truth
    assert figures(rows)["upper_limit"] == pytest.approx(gaps.mean() + 1.96 * gaps.std())


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([3, 4, 4.5]))
def test_discrimination_is_scikit_learns(seed, cut):
    rows = study(seed)
    ours, pain = figures(rows, cut), rows.truth >= cut
    assert ours["auc"] == pytest.approx(sklearn.metrics.roc_auc_score(pain, rows.prediction))
    recalls = sklearn.metrics.recall_score(pain, rows.rounded >= cut, average=None)
    assert [ours["specificity"], ours["sensitivity"]] == pytest.approx(recalls)


def test_intervals_are_those_of_really_redrawing_subjects():
    rows = study(1)
    people = [
        own[["truth", "prediction", "rounded"]].to_numpy() for _, own in rows.groupby("subject")
    ]

    def statistics(drawn):
        own = [people[n] for n in drawn]
        truth, prediction, rounded = np.concatenate(own).T
        centred = np.concatenate([one - one.mean(axis=0) for one in own]).T
        pain, n, sizes = truth >= 4, len(truth), np.array([*map(len, own)])
        table = np.column_stack([truth, prediction])
        targets, raters = 2 * table.mean(1).var(ddof=1), n * table.mean(0).var(ddof=1)
        error, gaps = np.diff(table).var(ddof=1) / 2, prediction - truth
        squares = np.square(centred[1] - centred[0]).sum()
        within, between = squares / (n - len(own)), (n * gaps.var() - squares) / (len(own) - 1)
        divisor = (n * n - sizes @ sizes) / ((len(own) - 1) * n)
        wins = np.sign(prediction[pain, None] - prediction[~pain])
        return {
            "pearson": np.corrcoef(truth, prediction)[0, 1],
            "within_subject_r": np.corrcoef(centred[:2])[0, 1],
            "icc": (targets - error) / (targets + error),
            "icc_agreement": (targets - error) / (targets + error + 2 * (raters - error) / n),
            "bias": gaps.mean(),
            "lower_limit": gaps.mean()
            - 1.96 * np.sqrt(max(between - within, 0) / divisor + within),
            "auc": (wins.mean() + 1) / 2,
            "sensitivity": (rounded[pain] >= 4).mean(),
            "specificity": (rounded[~pain] < 4).mean(),
        }

    drawn = np.random.default_rng(0).integers(len(people), size=(2000, len(people)))
    ours = figures(rows)
    for key, values in pd.DataFrame(map(statistics, drawn)).items():
        assert ours[f"{key}_interval"] == pytest.approx(values.quantile([0.025, 0.975]).tolist())


def test_only_the_icc_of_agreement_sees_a_cohorts_bias():
    rows = study(2)
    plain, shifted = figures(rows), figures(rows.assign(prediction=rows.prediction + 3))
    assert shifted["icc"] == pytest.approx(plain["icc"])
    assert shifted["icc_agreement"] < plain["icc_agreement"] - 0.1


def test_undefined_figures_are_not_numbers():
    constant = figures(study(3).assign(prediction=0.1, rounded=0.0), cut=11)
    assert np.isnan([constant[key] for key in ("pearson", "within_subject_r", "auc")]).all()
    assert np.isnan([constant["sensitivity"], *constant["pearson_interval"]]).all()
    alone = figures(study(3).assign(subject=0))
    assert np.isnan([*alone["mae_interval"], alone["upper_limit"]]).all()
    assert not alone["beats_baseline"]


def test_a_model_that_is_only_movement_does_not_beat_it():
    rows = study(4, subjects=30)
    rows = rows.assign(prediction=rows.truth.clip(1, 8), rounded=rows.truth.clip(1, 8))
    assert figures(rows)["beats_movement"]
    same = figures(rows.assign(movement_baseline=rows.rounded))
    assert same["beats_baseline"]
    assert not same["beats_movement"]


def test_groups_count_their_own_errors_and_refusals():
    rows = study(5).astype({"subject": str, "video": str})
    listed = [[s, v, "fm"[int(s) % 2]] for s, v in zip(rows.subject, rows.video, strict=True)]
    refused = pd.DataFrame({"subject": ["0", "x"], "video": ["lost", "dark"]})
    found = groups.by_group(rows, [*listed, ["0", "lost", "f"], ["x", "dark", "?"]], refused, 4)
    own = rows[rows.subject.astype(int) % 2 == 0]
    assert found["f"]["mae"] == pytest.approx(
        sklearn.metrics.mean_absolute_error(own.truth, own.rounded)
    )
    assert found["f"]["bias"] == pytest.approx((own.prediction - own.truth).mean())
    shares = [found[value]["refused_share"] for value in "fm?"]
    assert shares == pytest.approx([1 / (len(own) + 1), 0, 1])
    assert "mae" not in found["?"]


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_baselines_line_has_the_least_absolute_error(seed):
    from sklearn.linear_model import QuantileRegressor

    rows = study(seed)
    x, y = (rows.prediction.to_numpy() - 3) * (-0.01) ** (seed % 2), rows.truth.to_numpy()
    offset, slope = baselines.median_line(x, y)
    theirs = QuantileRegressor(alpha=0).fit(x[:, None], y).predict(x[:, None])
    assert np.abs(offset + slope * x - y).sum() == pytest.approx(np.abs(theirs - y).sum(), rel=1e-6)


def test_a_video_without_a_measure_gets_the_constant():
    fitted = Baselines.fit(VAS, np.array([0, 2, 9, np.nan]), {"movement": np.array([0, 2, 9, 5])})
    found = fitted.columns(VAS, np.zeros(3), {"movement": np.array([4.2, np.nan, 30])})
    assert found["movement_baseline"].tolist() == [4, 2, 10]


def test_movement_is_of_the_face_and_not_of_the_head():
    time, still = np.arange(50) / 25, np.tile(80 * fixed_mean_shape(), (50, 1, 1))
    frown = still.copy()
    frown[20:35, 17:27, 1] += 8

    def carried(shapes):
        turns = np.linspace(1, 1.5, 50) * np.exp(1j * time / 3)
        return to_points(to_complex(shapes) * turns[:, None] + 90 * time[:, None])

    assert baselines.movement(time, carried(still)) == pytest.approx(0, abs=1e-9)
    assert baselines.movement(time, carried(frown)) == pytest.approx(
        baselines.movement(time, frown)
    )
    assert baselines.movement(time, frown) > 0.02
    assert baselines.movement(time[:1], frown[:1]) == 0
    assert np.isnan(baselines.movement(time, frown * np.nan))


@pytest.mark.parametrize("subjects", null_studies.SUBJECTS)
@pytest.mark.parametrize("null", null_studies.NULLS)
def test_beating_a_baseline_holds_its_level(null, subjects):
    assert null_studies.false_claims(null, subjects, 100) <= scipy.stats.binom.ppf(0.9, 100, 0.05)
