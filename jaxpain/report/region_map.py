"""The picture of where on the face a model looks."""

import matplotlib
import numpy as np
import pandas as pd

from jaxpain.evaluation import regions
from jaxpain.evaluation.runs import Run
from jaxpain.face.crop import SIDE
from jaxpain.face.landmarks import OUTLINES
from jaxpain.face.patch import template
from jaxpain.report.page import Item, Plot

FOREHEAD = 0.6  # its height above the ears, as a share of the chin's depth below them


def region_map(run: Run) -> list[Item]:
    """Drawn on an average face, so it shows nobody."""
    falls = pd.Series(run.regions(), dtype=float)
    if falls.empty:
        return []
    label = run.label(run.record.get("model", {}).get("scales", [{"name": run.lead}])[0]["name"])
    caption = (
        f"Where the saved model looks: how much of its {label} score it loses when one region of "
        "a training subject's strongest frame is put back at rest."
    )
    plot, shape = Plot("regions", caption), template()
    colours = matplotlib.colormaps["Oranges"](0.8 * falls.clip(lower=0) / falls.abs().max())
    with plot.drawing() as figure:
        face, bars = figure.subplots(1, 2, width_ratios=(3, 2))
        jaw, ears = shape[:17], shape[[0, 16], 1].mean()
        forehead = np.column_stack([jaw[:, 0], ears - FOREHEAD * (jaw[:, 1] - ears)])
        (head,) = face.fill(*np.vstack([jaw, forehead[::-1]]).T, fill=False, linewidth=0.8)
        y, x = np.mgrid[-SIDE // 4 : SIDE + 16, -8 : SIDE + 8]
        found = regions.region_of(np.stack([x, y], axis=-1), shape)
        for number, colour in enumerate(colours):
            area = face.contourf(x, y, found == number, (0.5, 1.5), colors=[colour])
            area.set(clip_path=head, edgecolor="white", linewidth=0.8, zorder=0)
        for line in OUTLINES[1:]:
            face.plot(*shape[line].T, color="black", linewidth=0.8)
        face.set(aspect="equal", ylim=(y.max(), y.min()))
        face.axis("off")
        bars.barh(falls.index, falls, color=colours, edgecolor="black", linewidth=0.4)
        bars.set(xlabel="points lost")
        bars.invert_yaxis()
    return [plot]
