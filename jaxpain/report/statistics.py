"""The figures that a journal asks for, each with its interval, and errors and refusals by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxpain.evaluation import baselines
from jaxpain.evaluation.runs import Run
from jaxpain.report import plots
from jaxpain.report.page import Item, Plot, Table

NAMES = {
    "mae": "MAE",
    "pearson": "Pearson r",
    "within_subject_r": "r within subjects",
    "icc": "ICC(3,1), consistency",
    "icc_agreement": "ICC(2,1), agreement",
    "bias": "bias",
    "lower_limit": "lower limit of agreement",
    "upper_limit": "upper limit of agreement",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "error_rate": "error rate",
}
GROUP_FIGURES = ("mae", "bias", "error_rate", "pearson", "auc")


def items(run: Run) -> list[Item]:
    """A table for each scale, and the leading scale's baselines and plots."""
    tables: list[Item] = [
        _estimates(f"statistics_{number}" if number else "statistics", figures)
        for number, figures in enumerate(run.metrics.values())
        if "pearson" in figures
    ]
    figures, rows, label = run.metrics[run.lead], run.rows(), run.label(run.lead)
    lead: list[Item] = []
    if "mae" in figures:
        caption = (
            f"Bland-Altman plot of {label}. The limits allow for repeated measures of a subject, "
            "and the bands are 95% intervals."
        )
        plot = plots.bland_altman(Plot("bland_altman", caption), rows, figures, label)
        lead += [plot, _baselines(figures)]
    if np.isfinite(figures.get("auc", np.nan)):
        caption = f"ROC curve for a true {label} of {figures['cut']:g} or more."
        caption += " The dot is the same cut on the predicted score." * ("mae" in figures)
        lead.append(plots.roc(Plot("roc", caption), rows, figures))
    return [*tables[:1], *lead, *tables[1:]]


def _estimates(name: str, figures: Mapping[str, Any]) -> Table:
    rows = [
        (shown, figures[key], *figures[f"{key}_interval"])
        for key, shown in NAMES.items()
        if key in figures
    ]
    label = figures["label"]
    caption = (
        f"{figures['output']} and {label}" if "output" in figures else label
    ) + f", with 95% intervals. The cut is {figures['cut']:g} or more."
    if any(low == high for *_, low, high in rows):
        caption += " An interval without width only means that no subject differed."
    return Table(name, caption, pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"]))


def _baselines(figures: Mapping[str, Any]) -> Table:
    def row(name: str, prefix: str, mae: float, beaten: bool) -> list[Any]:
        gain = figures[f"{prefix}gain"], *figures[f"{prefix}gain_interval"], figures[f"{prefix}p"]
        return [name, "yes" if beaten else "no", mae, *gain]

    rows = [row("constant", "", figures["baseline_mae"], figures["beats_baseline"])]
    for name in (name for name in baselines.MEASURES if f"beats_{name}" in figures):
        prefix = f"{baselines.column(name)}_"
        rows.append(row(name, prefix, figures[f"{prefix}mae"], figures[f"beats_{name}"]))
    caption = (
        f"Baselines for {figures['label']}, each fitted on training subjects. The gain is the "
        "baseline's MAE less the model's, and p is from a one-sided sign-flip test over subjects."
    )
    columns = ["baseline", "beaten", "MAE", "gain", "low", "high", "p"]
    return Table("baselines", caption, pd.DataFrame(rows, columns=columns))


def _span(figures: Mapping[str, Any], key: str, form: str = ".2f") -> str:
    low, high = figures.get(f"{key}_interval", (np.nan, np.nan))
    interval = f" ({low:{form}} to {high:{form}})" if low < high else ""
    return "" if np.isnan(figures.get(key, np.nan)) else f"{figures[key]:{form}}{interval}"


def by_group(run: Run) -> list[Item]:
    found: list[Item] = []
    for number, (heading, values) in enumerate(run.metrics[run.lead].get("by_group", {}).items()):
        if not values:
            continue
        keys = [key for key in GROUP_FIGURES if any(key in own for own in values.values())]
        rows = [
            [
                value,
                own["subjects"],
                own["videos"],
                *(_span(own, key) for key in keys),
                own["refused"],
                _span(own, "refused_share", ".0%"),
            ]
            for value, own in values.items()
        ]
        columns = ["group", "subjects", "videos", *map(NAMES.get, keys), "refused", "share refused"]
        caption = f"{run.label(run.lead)} and refusals by {heading}, with 95% intervals."
        found.append(Table(f"by_group_{number}", caption, pd.DataFrame(rows, columns=columns)))
    return found


def refusals(run: Run) -> list[Item]:
    if not len(run.refused):
        return []
    table = run.refused[["video", "subject", "reason"]]
    truth = np.array([scores.get(run.lead) for scores in run.refused.scores], float)
    if np.isfinite(truth).any():
        table.insert(2, f"true {run.label(run.lead)}", truth)
    table = table.loc[:, (table != "").any()]  # an anonymous report has no names
    caption = "The videos that got no score. If they are the hard ones, the figures are too good."
    return [Table("refused", caption, table)]
