"""A run's results in words and tables, for its report and for the terminal."""

from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation import metrics
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.summary import LEAST_SUBJECTS, errors
from jaxpain.scales import GROUP_NAMES, PSPI_GROUP

SCORE_COLUMNS = {
    "mae": "MAE",
    "baseline_mae": "baseline MAE",
    "icc": "ICC",
    "pearson": "Pearson r",
    "coverage": "90% interval coverage",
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


def headline(run: Run) -> tuple[str, str]:
    """The score with its interval, and a sentence on whether it beats the baseline."""
    figures = run.metrics[run.lead]
    key, form = ("uar", ".1%") if is_classes(run) else ("mae", ".2f")
    low, high = figures[f"{key}_interval"]
    score = f"{figures['label']}: {key.upper()} {figures[key]:{form}}"
    answer = f"{score} (95% interval {low:{form}} to {high:{form}})"
    baseline = f"the constant baseline, which scores {figures[f'baseline_{key}']:{form}}"
    least, most = figures["gain_interval"]
    gain = f"The 95% interval of the gain is {least:{form}} to {most:{form}}."
    if figures["subjects"] < LEAST_SUBJECTS:
        return answer, f"There are too few subjects to tell whether the model beats {baseline}."
    if figures["beats_baseline"]:
        return answer, f"The model beats {baseline}. {gain}"
    return answer, f"As far as this data shows, the model is no better than {baseline}. {gain}"


def results(run: Run) -> pd.DataFrame:
    columns = CLASS_COLUMNS if is_classes(run) else SCORE_COLUMNS
    table = pd.DataFrame(run.metrics.values())
    kept = {"label": "scale", "n": "n", **columns, "coverage": SCORE_COLUMNS["coverage"]}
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
