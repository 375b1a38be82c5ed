"""`jaxpain audit`: how much of a frame-level score is recognising the clip or the person."""

import copy
import itertools

import pandas as pd

from jaxpain import files
from jaxpain.config import Config
from jaxpain.data.store import open_dataset
from jaxpain.errors import InputError
from jaxpain.methods import method_module
from jaxpain.progress import log
from jaxpain.report import plots
from jaxpain.report.page import Page, Plot, Table
from jaxpain.workflows.train import check_inputs, train

SPLITS = {"random_frames": "random frames", "video": "by video", "subject": "by subject"}
LABELS = {False: "true labels", True: "shuffled labels"}


def audit(config: Config, workdir: files.PathLike) -> Page:
    if not method_module(config.method).METHOD.frame_level:
        raise InputError(
            f"The audit splits frames, but {config.method} scores whole videos. "
            "Give a frame-level config, such as --config=blinds_unbc."
        )
    check_inputs(config)
    folder, data = files.absolute(workdir), open_dataset(config.data)
    uar = pd.DataFrame(
        index=pd.Index(SPLITS.values(), name="split"), columns=list(LABELS.values()), dtype=float
    )
    for number, (protocol, shuffled) in enumerate(itertools.product(SPLITS, LABELS), 1):
        log.info(f"Run {number} of {uar.size}: {SPLITS[protocol]}, {LABELS[shuffled]}")
        variant = copy.deepcopy(config)
        variant.eval.protocol, variant.eval.refit = protocol, False
        variant.blinds.shuffle_labels, variant.blinds.select_on_all = shuffled, False
        run = train(variant, folder / f"{protocol}{'_shuffled' * shuffled}", data)
        uar.loc[SPLITS[protocol], LABELS[shuffled]] = run.metrics[run.lead]["uar"]

    frames, videos, people = uar[LABELS[False]]
    chance = 1 / run.rows().truth.nunique()
    caption = (
        f"{run.label(run.lead)} UAR under each split. Shuffled labels have nothing to do with the "
        "face, so what they score above chance comes from recognising the clip."
    )
    page = Page(
        f"{folder.name}: audit for leaks",
        f"UAR {frames:.1%} on random frames, {people:.1%} on new people",
        f"Recognising the clip adds {100 * (frames - videos):.1f} points, and recognising the "
        f"person adds {100 * (videos - people):.1f}. Chance is {chance:.1%}.",
        data.notes,
        {
            "Splits": [
                plots.bars(Plot("audit", caption), uar, "UAR", line=chance),
                Table("audit_table", "UAR.", uar.reset_index()),
            ]
        },
    )
    page.export(folder)
    page.write(folder / "audit.html")
    return page
