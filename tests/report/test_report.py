import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics

import jaxpain
from jaxpain.commands import cli
from tests.support import tiny


def read(run):
    def table(name):
        return pd.read_csv(run.folder / "tables" / f"{name}.csv", index_col=0)

    rows = pd.read_csv(run.folder / "predictions.csv")
    return rows, table, (run.folder / "report.html").read_text()


def interval(rows, figure):
    """SciPy's bootstrap over subjects, from the same seed."""
    people = [
        own[["truth", "rounded", "baseline"]].to_numpy() for _, own in rows.groupby("subject")
    ]

    def statistic(drawn):
        return figure(*np.concatenate([people[n] for n in drawn]).T)

    options = {"n_resamples": 2000, "method": "percentile", "rng": np.random.default_rng(0)}
    return scipy.stats.bootstrap([np.arange(len(people))], statistic, **options).confidence_interval


def coverage(rows):
    rows, inside = rows.assign(gap=(rows.truth - rows.prediction).abs()), []
    for fold, own in rows.groupby("fold"):
        others = rows[rows.fold != fold]  # here every subject has as many videos
        line = np.polynomial.Polynomial.fit(others.prediction, others.gap, 1)
        shape = rows.prediction.map(line).clip(lower=others.gap.mean() / 4)
        ratios = np.sort(others.gap / shape[others.index])
        inside += list(
            own.gap <= shape[own.index] * ratios[int(np.ceil(0.9 * (len(ratios) + 1))) - 1]
        )
    return np.mean(inside)


def test_every_number_of_a_scores_report_follows_from_the_predictions(trained):
    every, table, page = read(trained("pooled"))
    mae = sklearn.metrics.mean_absolute_error
    assert list(table("results").index) == ["VAS", "SEN", "AFF", "OPI", "PSPI"]
    for scale, shown in table("results").iterrows():
        rows = every[every.scale == scale]
        both = rows[["truth", "prediction"]].to_numpy()
        between = 2 * both.mean(axis=1).var(ddof=1)
        residual = np.diff(both).var(ddof=1) / 2
        expected = [
            len(rows),
            mae(rows.truth, rows.rounded),
            mae(rows.truth, rows.baseline),
            (between - residual) / (between + residual),
            scipy.stats.pearsonr(*both.T).statistic,
            np.nan if scale == "PSPI" else coverage(rows),
        ]
        assert shown.tolist() == pytest.approx(expected, nan_ok=True)
        assert all(f"<td>{value:.3f}</td>" in page for value in expected[1:5])
        for fold, own in rows.groupby("fold"):
            assert set(own.baseline) == {np.floor(rows.truth[rows.fold != fold].median() + 0.5)}

    rows = every[every.scale == "VAS"]
    assert (
        "interval {:.2f} to {:.2f})".format(*interval(rows, lambda y, p, _: np.abs(y - p).mean()))
        in page
    )
    gain = interval(rows, lambda y, p, b: (np.abs(y - b) - np.abs(y - p)).mean())
    assert "gain is {:.2f} to {:.2f}".format(*gain) in page
    gains = ((rows.truth - rows.baseline).abs() - (rows.truth - rows.rounded).abs()).groupby(
        rows.subject
    )
    options = {"permutation_type": "samples", "alternative": "greater"}
    chance = scipy.stats.permutation_test([gains.sum()], np.sum, **options).pvalue
    assert ("The model beats" in page) == (gain.low > 0 and chance <= 0.05)
    for name, column in (("subject", "subject"), ("level", "truth")):
        expected = [
            (len(o), mae(o.truth, o.rounded), mae(o.truth, o.baseline))
            for _, o in rows.groupby(column)
        ]
        np.testing.assert_allclose(table(f"errors_by_{name}_table"), expected)
    expected = sklearn.metrics.confusion_matrix(rows.truth, rows.rounded, labels=range(11))
    np.testing.assert_array_equal(table("confusion_table"), expected)
    truths = [every.truth[every.scale == scale] for scale in table("correlations").index]
    np.testing.assert_allclose(table("correlations"), np.corrcoef(truths))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_number_of_a_classes_report_follows_from_the_predictions(trained):
    rows, table, page = read(trained("blinds"))
    pair, uar = (rows.truth, rows.rounded), sklearn.metrics.balanced_accuracy_score
    precision, recall, f1, _ = sklearn.metrics.precision_recall_fscore_support(*pair, average=None)
    expected = {
        "UAR": uar(*pair),
        "baseline UAR": uar(rows.truth, rows.baseline),
        "accuracy": sklearn.metrics.accuracy_score(*pair),
        "UAP": precision.mean(),
        "F1": f1.mean(),
        "MCC": np.mean(
            [sklearn.metrics.matthews_corrcoef(pair[0] == c, pair[1] == c) for c in range(4)]
        ),
        "kappa": sklearn.metrics.cohen_kappa_score(*pair),
        "geometric mean": scipy.stats.gmean(recall),
        "baseline accuracy": (rows.truth == rows.baseline).mean(),
    }
    assert table("results").iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    np.testing.assert_allclose(table("per_class").T, [recall, precision, f1])
    assert "interval {:.1%} to {:.1%})".format(*interval(rows, lambda y, p, _: uar(y, p))) in page


def test_photographs_only_when_asked(trained):
    folder = trained("cnn_gru").folder
    for flags in (["--photos"], []):
        assert cli.main(["report", str(folder), *flags]) == 0
        shown = [
            "<image" in (folder / f"figures/{name}.svg").read_text()
            for name in ("registration", "timeline_0")
        ]
        assert shown == [bool(flags)] * 2


def test_synthetic_data_is_said_to_be(trained):
    folder = trained("cnn_gru").folder
    for name in (
        "report.html",
        "metrics.json",
        "config.json",
        "model/model.json",
        "tables/results.tex",
    ):
        assert "data is synthetic" in (folder / name).read_text()
    assert set(json.loads((folder / "metrics.json").read_text())) == {"VAS", "SEN", "AFF", "OPI"}


def test_names_stay_text(data, archive, tmp_path):
    import copy

    names = ["<script>alert(1)</script>", "=1+1", "a_b&c", r"$\frac$", "007", "NA"]
    data = copy.copy(data)
    data.subjects = np.repeat(names, 4)
    run = jaxpain.train(tiny("deepfacelift", archive, "eval.refit=False"), tmp_path, data)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in page
    for svg in re.findall(r"base64,([^\"]+)", page):
        assert not any(
            "script" in node.tag for node in ElementTree.fromstring(base64.b64decode(svg)).iter()
        )
    for path in ("predictions.csv", "tables/errors_by_subject_table.csv"):
        assert "\n'=1+1," in (tmp_path / path).read_text()
    latex = (tmp_path / "tables/errors_by_subject_table.tex").read_text()
    assert r"a\_b\&c &" in latex
    assert r"\$\textbackslash{}frac\$" in latex
    assert set(run.predictions.subject) == set(names)
