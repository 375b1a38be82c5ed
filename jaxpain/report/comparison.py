"""Runs side by side, with tests of whether their errors differ."""

from collections.abc import Mapping

import pandas as pd

from jaxpain.errors import InputError
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.significance import paired_tests
from jaxpain.evaluation.summary import headline_errors, is_same_scale
from jaxpain.report import plots, tables
from jaxpain.report.page import Item, Page, Plot, Table
from jaxpain.scales import PSPI_GROUP

KEYS = ["subject", "video", "frame"]


def comparison_page(runs: Mapping[str, Run], scale: str | None = None) -> Page:
    first = next(iter(runs.values()))
    for run in runs.values():
        if run.data["fingerprint"] != first.data["fingerprint"]:
            raise InputError(
                f"{first.folder} and {run.folder} were run on different data, so their errors "
                "cannot be paired. Train both from one source."
            )
    shared = [name for name in first.metrics if all(name in run.metrics for run in runs.values())]
    scale = scale or next(iter(shared), first.lead)
    if scale not in shared:
        raise InputError(
            f"Not every run predicts {scale}. They share: {', '.join(shared) or 'none'}."
        )
    for run in runs.values():
        if not is_same_scale(run.rows(scale)):
            raise InputError(
                f"{run.folder} has no errors to compare, because {run.output(scale)} is not in "
                f"the units of {scale}. Leave it out. A model's own report has it as a baseline."
            )
    key = "uar" if "uar" in first.metrics[scale] else "mae"
    scores = side_by_side(runs, scale, key)
    best = scores.loc[
        scores[key.upper()].idxmax() if key == "uar" else scores[key.upper()].idxmin()
    ]
    notes = [
        *dict.fromkeys(note for run in runs.values() for note in run.notes),
        *mismatches(runs, scale),
    ]
    return Page(
        f"{len(runs)} runs compared",
        f"{best.run} has the best {first.label(scale)} {key.upper()}: {best[key.upper()]:.3f}",
        "One person's videos are not independent, so judge a difference by the tests by subject.",
        notes,
        {
            "Results": [Table("scores", "Held-out results, with 95% intervals.", scores)],
            "Differences": differences(runs, scale),
        },
    )


def side_by_side(runs: Mapping[str, Run], scale: str, key: str) -> pd.DataFrame:
    rows = [
        (name, run.protocol, figures[key], *figures[f"{key}_interval"], figures[f"baseline_{key}"])
        for name, run in runs.items()
        for figures in [run.metrics[scale]]
    ]
    return pd.DataFrame(rows, columns=["run", "protocol", key.upper(), "low", "high", "baseline"])


def mismatches(runs: Mapping[str, Run], scale: str) -> list[str]:
    found = []
    if len({run.protocol for run in runs.values()}) > 1:
        found.append("The runs have different protocols, so their scores measure different things.")
    folds = pd.DataFrame({name: run.rows(scale).set_index(KEYS).fold for name, run in runs.items()})
    if folds.isna().any(axis=None):
        found.append("The runs scored different frames. The tests use those that all scored.")
    if folds.nunique(axis=1).max() > 1:
        found.append("The runs have different folds, which accounts for some of the difference.")
    return found


def differences(runs: Mapping[str, Run], scale: str, prefix: str = "") -> list[Item]:
    """Tests and plots on the errors of `scale`, paired across the runs."""
    first = next(iter(runs.values()))
    rows = {name: run.rows(scale).set_index(KEYS) for name, run in runs.items()}
    errors = pd.DataFrame({name: headline_errors(table) for name, table in rows.items()}).dropna()
    by_video = errors.groupby(["subject", "video"]).mean()
    by_subject = by_video.groupby("subject").mean()
    truth = next(iter(rows.values())).truth.reindex(errors.index)
    by_level = errors.groupby(tables.levels(first, scale, truth), observed=True).mean()
    error = "class-weighted error" if scale == PSPI_GROUP.name else "MAE"
    what = f"{first.label(scale)} {error}"
    return [
        Table(
            f"{prefix}tests_by_video", f"Tests on the {what} of each video.", paired_tests(by_video)
        ),
        Table(
            f"{prefix}tests_by_subject",
            f"Tests on the {what} of each subject.",
            paired_tests(by_subject),
        ),
        plots.bars(Plot(f"{prefix}by_subject", f"{what} by subject."), by_subject, what),
        plots.bars(
            Plot(f"{prefix}by_level", f"{what} by level."), by_level.rename_axis("level"), what
        ),
    ]
