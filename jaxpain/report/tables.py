"""A run's results in words and tables, for its report and for the terminal."""

from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation import baselines, metrics
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.summary import LEAST_SUBJECTS, errors, is_same_scale
from jaxpain.scales import GROUP_NAMES, PSPI_GROUP

SCORE_COLUMNS = {
    "mae": "MAE",
    "baseline_mae": "baseline MAE",
    "icc": "ICC",
    "pearson": "Pearson r",
    "coverage": "90% interval coverage",
}
CORRELATION_COLUMNS = {
    "pearson": "Pearson r",
    "within_subject_r": "r within subjects",
    "auc": "AUC",
    "cut": "cut",
}
PAPER_COLUMNS = {
    "accuracy": "accuracy",
    "uar": "UAR",
    "uap": "UAP",
    "f1": "F1",
    "mcc": "MCC",
    "kappa": "kappa",
    "gm": "geometric mean",
}
CLASS_COLUMNS = {
    "uar": "UAR",
    "baseline_uar": "baseline UAR",
    **PAPER_COLUMNS,
    "baseline_accuracy": "baseline accuracy",
}


def is_classes(run: Run) -> bool:
    return run.lead == PSPI_GROUP.name


def has_errors(run: Run) -> bool:
    """False where the model's output is in other units than the labels."""
    return is_same_scale(run.rows())


def with_interval(figures: dict[str, Any], key: str, form: str = ".2f") -> str:
    if np.isnan(figures[key]):
        return "undefined"
    low, high = figures[f"{key}_interval"]
    interval = "" if np.isnan(low) else f" (95% interval {low:{form}} to {high:{form}})"
    return f"{figures[key]:{form}}{interval}"


def headline(run: Run) -> tuple[str, str]:
    """The score with its interval, and sentences on the baselines and the refused videos."""
    figures = run.metrics[run.lead]
    if has_errors(run):
        key, form = ("uar", ".1%") if is_classes(run) else ("mae", ".2f")
        answer = f"{figures['label']}: {key.upper()} {with_interval(figures, key, form)}"
        verdict = _verdict(figures, key, form)
    else:
        answer = (
            f"{figures['output']} and {figures['label']}: r {with_interval(figures, 'pearson')}"
        )
        verdict = [
            f"The AUC for {figures['label']} of {figures['cut']:g} or more is "
            f"{with_interval(figures, 'auc')}. The two are in different units, so there is no "
            "error to give."
        ]
        if figures["subjects"] < LEAST_SUBJECTS:
            verdict.append("There are too few subjects for the intervals to be trusted.")
    if refused := len(run.refused):
        verdict.append(
            f"{refused} of {refused + run.data['videos']} videos got no score, and the figures "
            "leave them out."
        )
    return answer, " ".join(verdict)


def _verdict(figures: dict[str, Any], key: str, form: str) -> list[str]:
    baseline = f"the constant baseline, which scores {figures[f'baseline_{key}']:{form}}"
    least, most = figures["gain_interval"]
    gain = f"The 95% interval of the gain is {least:{form}} to {most:{form}}."
    if figures["subjects"] < LEAST_SUBJECTS:
        return [f"There are too few subjects to tell whether the model beats {baseline}."]
    if least > 0 and not figures["beats_baseline"] and "p" in figures:
        gain = f"{gain[:-1]}, but it holds for too few of the subjects (p = {figures['p']:.2f})."
    no_better = "As far as this data shows, the model is no better than"
    said = [f"{'The model beats' if figures['beats_baseline'] else no_better} {baseline}. {gain}"]
    for name, words in baselines.MEASURES.items():
        if (beats := figures.get(f"beats_{name}")) is not None:
            mae = figures[f"{baselines.column(name)}_mae"]
            said.append(
                f"It {'beats' if beats else 'does not beat'} a baseline of {words} (MAE {mae:.2f})."
            )
    return said


def results(run: Run) -> pd.DataFrame:
    columns = CLASS_COLUMNS if is_classes(run) else SCORE_COLUMNS
    kept = {"label": "scale", "n": "n", **columns, "coverage": SCORE_COLUMNS["coverage"]}
    if not has_errors(run):
        kept = {"label": "label", "output": "compared with", "n": "n", **CORRELATION_COLUMNS}
    table = pd.DataFrame(run.metrics.values())
    return table[[name for name in kept if name in table]].rename(columns=kept)


def listed(heading: str, figures: dict[str, dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(figures, orient="index").rename(columns={"mae": "MAE"})
    return table.rename_axis(heading).reset_index()


def error_name(run: Run) -> str:
    return "error rate" if is_classes(run) else "MAE"


def levels(run: Run, name: str, scores: Any) -> pd.Categorical:
    """Scores as named levels, in order, including the levels that do not occur."""
    scale = run.scale(name)
    every = np.unique(scale.level(np.linspace(scale.low, scale.high, 101)))
    names = GROUP_NAMES if scale == PSPI_GROUP else [f"{level:g}" for level in every]
    return pd.Categorical.from_codes(np.searchsorted(every, scale.level(scores)), names)


def errors_by(rows: pd.DataFrame, groups: Any, name: str) -> pd.DataFrame:
    table = pd.DataFrame({"model": errors(rows), "baseline": errors(rows, "baseline")})
    grouped = table.groupby(groups, observed=True)
    return grouped.mean().assign(n=grouped.size())[["n", "model", "baseline"]].rename_axis(name)


def confusion(run: Run) -> pd.DataFrame:
    rows = run.rows()
    truth, predicted = (levels(run, run.lead, rows[column]) for column in ("truth", "rounded"))
    names = truth.categories
    counts = metrics.confusion_matrix(truth.codes, predicted.codes, np.arange(len(names)))
    return pd.DataFrame(counts, names, names).rename_axis(f"true {run.label(run.lead)}")


def per_class(run: Run) -> pd.DataFrame:
    figures = run.metrics[run.lead]
    names = [GROUP_NAMES[group] for group in figures["classes"]]
    return pd.DataFrame({figures["label"]: names, **figures["per_class"]}).rename(
        columns={"f1": "F1"}
    )


def correlations(run: Run) -> pd.DataFrame:
    """Pearson's r between the true scores of the scales (Erekat's Table 4)."""
    rows = run.predictions[run.predictions.frame.isna()]
    scores = rows.pivot(index=["subject", "video"], columns="scale", values="truth")
    return scores[rows.scale.unique()].corr().rename_axis(index="scale", columns=None)
