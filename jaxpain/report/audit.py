"""The audit's page: how much of a frame-level score is recognising the clip or the person."""

from collections.abc import Mapping

import pandas as pd

from jaxpain.evaluation.runs import Run
from jaxpain.report import plots
from jaxpain.report.page import Page, Plot, Table

SPLITS = {"random_frames": "random frames", "video": "by video", "subject": "by subject"}
LABELS = {False: "true labels", True: "shuffled labels"}


def run_name(protocol: str, shuffled: bool) -> str:
    return protocol + "_shuffled" * shuffled


def page(title: str, runs: Mapping[str, Run], notes: list[str]) -> Page:
    run = runs[run_name("subject", False)]
    columns = {
        label: [runs[run_name(protocol, shuffled)].metrics[run.lead]["uar"] for protocol in SPLITS]
        for shuffled, label in LABELS.items()
    }
    uar = pd.DataFrame(columns, pd.Index(SPLITS.values(), name="split"))
    frames, videos, people = uar[LABELS[False]]
    chance = 1 / run.rows().truth.nunique()
    caption = (
        f"{run.label(run.lead)} UAR under each split. Shuffled labels have nothing to do with the "
        "face, so what they score above chance comes from recognising the clip."
    )
    return Page(
        f"{title}: audit for leaks",
        f"UAR {frames:.1%} on random frames, {people:.1%} on new people",
        f"Recognising the clip adds {100 * (frames - videos):.1f} points, and recognising the "
        f"person adds {100 * (videos - people):.1f}. Chance is {chance:.1%}.",
        notes,
        {
            "Splits": [
                plots.bars(Plot("audit", caption), uar, "UAR", line=chance),
                Table("audit_table", "UAR.", uar.reset_index()),
            ]
        },
    )
