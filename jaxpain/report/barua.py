"""Tables 2, 3 and 5 of Barua et al. 2022, and its two comparisons."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from jaxpain import scales
from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.evaluation.runs import Run
from jaxpain.report import archives, plots, tables
from jaxpain.report.page import Item, Page, Plot, Table
from jaxpain.shallow.classifiers import CLASSIFIERS

PROTOCOLS = {"paper": "_paper", "by subject": ""}  # and what each adds to a config's name
BACKBONES = {"darknet19": 0.9557, "darknet53": 0.9502, "mobilenetv2": 0.9541, "resnet50": 0.9520}
PUBLISHED = {
    "unbc": {
        "table": 2,
        "metrics": (0.9557, 0.9559, 0.9579, 0.9567, 0.9414, 0.9393, 0.9558),
        "confusion": [[2342, 67, 59, 15], [11, 2798, 99, 1], [9, 94, 3598, 62], [8, 4, 52, 1633]],
        "frames": (40029, 2909, 2351, 1412, 802, 242, 270, 53, 79, 32, 67, 76, 48, 22, 1, 5, 0),
    },
    "disfa": {
        "table": 3,
        "metrics": (0.9606, 0.9604, 0.9616, 0.9608, 0.9478, 0.9474, 0.9603),
        "confusion": [
            [8528, 405, 80, 12],
            [132, 9606, 227, 8],
            [19, 338, 9765, 187],
            [4, 11, 121, 9739],
        ],
        "frames": (
            90309,
            9973,
            12194,
            8447,
            4127,
            1661,
            1526,
            996,
            435,
            503,
            317,
            169,
            108,
            33,
            0,
            0,
            0,
        ),
    },
}
PROTOCOL_NOTE = (
    "The paper's protocol selects features on all frames and splits them at random. "
    "Its figures do not hold for new people; those by subject do."
)


def page(results: Mapping[str, tuple[dict[str, Run], Dataset]]) -> Page:
    """`results` has the runs of `plan`, and their data, for each archive."""
    whole = Page("Barua et al. 2022", "", notes=[PROTOCOL_NOTE])
    for archive, (runs, data) in results.items():
        _add_results(whole, archive, runs, data)
    if "disfa" not in results:
        whole.notes.append("Table 3 needs DISFA: add --disfa=PATH.")
    return whole


def _run_name(archive: str, protocol: str, backbone: str, classifier: str) -> str:
    return f"{archive}{PROTOCOLS[protocol]}_{backbone}_{classifier}"


def plan(
    archive: str, overrides: list[str], load: Callable[[str, list[str]], Config]
) -> dict[str, Config]:
    """The main run under each protocol and, on UNBC, one for each backbone and classifier."""
    changes = [f"--config.model.backbone={name}" for name in BACKBONES]
    changes += [f"--config.blinds.classifier={name}" for name in CLASSIFIERS]
    configs = {}
    for protocol, suffix in PROTOCOLS.items():
        for change in [[], *([one] for one in changes if archive == "unbc")]:
            config = load(f"blinds_{archive}{suffix}", [*overrides, *change])
            configs[
                _run_name(archive, protocol, config.model.backbone, config.blinds.classifier)
            ] = config
    return configs


def _add_results(page: Page, archive: str, runs: dict[str, Run], data: Dataset) -> None:
    main, is_real = next(iter(runs.values())).config, archives.is_real_archive(data)
    published, title = PUBLISHED[archive] if is_real else None, archive.upper()

    def pick(
        backbone: str = main["model"]["backbone"], classifier: str = main["blinds"]["classifier"]
    ) -> dict[str, Run]:
        return {
            protocol: runs[_run_name(archive, protocol, backbone, classifier)]
            for protocol in PROTOCOLS
        }

    number = PUBLISHED[archive]["table"]
    page.sections[f"Table {number}: {title}"] = _confusions(f"table_{number}", pick(), published)
    page.sections[f"Table 5: {title}"] = [_frequencies(archive, data, pick()["paper"], published)]
    if archive == "unbc":
        backbones = _accuracies("backbone", {name: pick(backbone=name) for name in BACKBONES})
        classifiers = _accuracies(
            "classifier", {name: pick(classifier=name) for name in CLASSIFIERS}
        )
        if is_real:  # the paper draws the other classifiers' figures but does not print them
            backbones["published accuracy"] = list(BACKBONES.values())
            classifiers["published accuracy"] = pd.Series({"knn": BACKBONES["darknet19"]})
        page.sections["Backbones and classifiers"] = [
            *_shown("backbones", backbones),
            *_shown("classifiers", classifiers),
        ]
    page.notes += data.notes + [f"{title}: {archives.STAND_IN}"] * (not is_real)
    if not page.answer:
        page.answer, page.verdict = tables.headline(pick()["by subject"])
        page.answer = f"By subject, {page.answer}"


def _confusions(name: str, runs: dict[str, Run], published: dict | None) -> list[Item]:
    overall = pd.DataFrame({protocol: run.metrics[run.lead] for protocol, run in runs.items()})
    overall = overall.loc[list(tables.PAPER_COLUMNS)].rename(tables.PAPER_COLUMNS).astype(float)
    items: list[Item] = []
    for protocol, run in runs.items():
        counts, classes = tables.confusion(run), tables.per_class(run)
        table = counts.join(classes.set_index(classes.columns[0]))
        if published and protocol == "paper":
            table[[f"published {group}" for group in counts.columns]] = published["confusion"]
        caption = f"Confusion matrix and figures for each group. Protocol: {protocol}."
        items.append(Table(f"{name}_{protocol.replace(' ', '_')}", caption, table.reset_index()))
    if published:
        overall["published"] = published["metrics"]
    return [
        *items,
        Table(
            name,
            "Overall figures under both protocols.",
            overall.rename_axis("figure").reset_index(),
        ),
        plots.bars(Plot(f"{name}_overall", "The same figures (Figure 1)."), overall, "fraction"),
    ]


def _frequencies(archive: str, data: Dataset, run: Run, published: dict | None) -> Table:
    scores = np.arange(int(scales.PSPI.high) + 1)
    frames = np.bincount(
        scales.PSPI.round(data.pspi[data.labelled_rows()]).astype(int), minlength=len(scores)
    )
    groups = scales.pspi_group(scores).astype(int)
    opens_group = np.diff(groups, prepend=-1) > 0

    def by_group(counts: np.ndarray) -> pd.Series:
        return pd.Series(counts[groups], dtype="Int64").where(opens_group)

    table = pd.DataFrame({run.label(scales.PSPI.name): scores, "frames": frames})
    table["group after under-sampling"] = by_group(tables.confusion(run).sum(axis=1).to_numpy())
    if published:
        table["published frames"] = published["frames"]
        table["published group"] = by_group(np.sum(published["confusion"], axis=1))
    return Table(
        f"table_5_{archive}", "Frames by score, and by group under the paper's protocol.", table
    )


def _accuracies(what: str, variants: dict[str, dict[str, Run]]) -> pd.DataFrame:
    rows = {
        name: {
            f"{protocol} {tables.PAPER_COLUMNS[key]}": run.metrics[run.lead][key]
            for protocol, run in runs.items()
            for key in ("accuracy", "uar")
        }
        | {"paper features": len(runs["paper"].details["folds"][0]["strips"])}
        for name, runs in variants.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(what)


def _shown(name: str, table: pd.DataFrame) -> list[Item]:
    caption = f"The {name} on UNBC, under both protocols."
    drawn = table[["paper accuracy", "by subject UAR"]]
    return [
        Table(name, caption, table.reset_index()),
        plots.bars(Plot(f"{name}_plot", caption), drawn, "fraction"),
    ]
