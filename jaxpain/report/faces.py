"""Plots that show faces: as landmarks, or as photographs where those are given."""

from collections.abc import Sequence
from typing import Any

from jaxpain.face.crop import SIDE, Face
from jaxpain.face.landmarks import OUTLINES, Shapes
from jaxpain.methods.figures import Panel
from jaxpain.report.page import BLUE, ORANGE, Plot


def _frame(axes: Any, title: str, photo: Face | None = None) -> None:
    if photo is not None:
        axes.imshow(photo)
    axes.set(xlim=(0, SIDE), ylim=(SIDE, 0), aspect="equal")
    axes.set_title(title, size=10)
    axes.axis("off")


def _outline(axes: Any, points: Shapes) -> None:
    for line in OUTLINES:
        axes.plot(*points[line].T, color=BLUE, linewidth=1.2)


def panels(plot: Plot, row: Sequence[Panel]) -> Plot:
    plot.is_wide = True
    with plot.drawing(2.3) as figure:
        for axes, panel in zip(figure.subplots(1, len(row)), row, strict=True):
            _frame(axes, panel.title, panel.photo)
            for line in panel.lines:
                axes.plot(*line.T, color=ORANGE, linewidth=0.7, clip_on=False)
            if panel.outline is not None:
                _outline(axes, panel.outline)
    return plot
