"""Tables 2 to 7 and Figures 5 to 7 of Erekat et al. 2020."""

from collections.abc import Mapping

import pandas as pd

from jaxpain.data.dataset import Dataset
from jaxpain.evaluation.runs import Run
from jaxpain.report import archives, tables
from jaxpain.report.comparison import differences, side_by_side
from jaxpain.report.page import Item, Page, Table

# Each table's scale, caption, and the published MAE of each config in it.
TABLES = {
    2: (
        "VAS",
        "VAS by the scales trained on",
        {"vas1": 2.64, "vas2": 2.53, "vas3": 2.48, "vas4": 2.34},
    ),
    3: ("OPI", "OPI by the scales trained on", {"opi1": 1.35, "opi2": 1.32, "opi4": 1.38}),
    5: (
        "VAS",
        "VAS with and without the consistency term",
        {"vas2": 2.53, "vas2_no_consistency": 2.74, "vas4": 2.34, "vas4_no_consistency": 2.38},
    ),
    6: (
        "OPI",
        "OPI with and without the consistency term",
        {"opi2": 1.32, "opi2_no_consistency": 1.31, "opi4": 1.38, "opi4_no_consistency": 1.36},
    ),
    7: (
        "VAS",
        "VAS beside DeepFaceLIFT",
        {"deepfacelift_vas": 2.91, "deepfacelift_vas_opi": 3.15, "vas4": 2.34},
    ),
}
CORRELATIONS = {
    ("OPI", "AFF"): 0.655,
    ("SEN", "AFF"): 0.949,
    ("SEN", "OPI"): 0.703,
    ("VAS", "AFF"): 0.898,
    ("VAS", "OPI"): 0.664,
    ("VAS", "SEN"): 0.922,
}


EXPERIMENTS = ["vas4", *(name for _, _, published in TABLES.values() for name in published)]


def page(runs: Mapping[str, Run], data: Dataset) -> Page:
    is_real = archives.is_real_archive(data)

    def table(number: int, caption: str, ours: pd.DataFrame, published: dict) -> Table:
        ours = ours.assign(published=list(published.values())) if is_real else ours
        return Table(f"table_{number}", f"Table {number}: {caption}.", ours)

    sections: dict[str, list[Item]] = {}
    for number, (scale, caption, published) in TABLES.items():
        chosen = {name: runs[name] for name in published}
        ours = side_by_side(chosen, scale, "mae").drop(columns="protocol")
        ours.insert(1, "scales", ["+".join(run.metrics) for run in chosen.values()])
        tests = differences(chosen, scale, prefix=f"table_{number}_")
        sections[f"Table {number}"] = [table(number, f"MAE of {caption}", ours, published), *tests]
    matrix = tables.correlations(runs["vas4"])
    pairs = pd.DataFrame(
        [(" and ".join(pair), matrix.loc[pair]) for pair in CORRELATIONS], columns=["scales", "r"]
    )
    sections["Table 4"] = [table(4, "Pearson's r between the scales", pairs, CORRELATIONS)]
    notes = runs["vas4"].notes + [archives.STAND_IN] * (not is_real)
    return Page(
        "Erekat et al. 2020", *tables.headline(runs["vas4"]), notes, dict(sorted(sections.items()))
    )
