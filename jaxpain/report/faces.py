"""Plots that show faces: as landmarks, or as photographs where those are given."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxpain.face.crop import SIDE, Face, points_in_crop
from jaxpain.face.landmarks import OUTLINES, Shapes
from jaxpain.methods.figures import Panel
from jaxpain.report.page import BLUE, GREY, ORANGE, Plot
from jaxpain.report.plots import COLOURS
from jaxpain.scales import Scale

MOST_POINTS = 4000  # of a curve; more would not show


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


def _shade(axes: Any, time: np.ndarray, reasons: np.ndarray) -> None:
    """Marks the frames that were left out, with a colour for each reason."""
    middles = (time[1:] + time[:-1]) / 2
    edges = np.column_stack([[time[0], *middles], [*middles, time[-1]]]).ravel()
    found = [reason for reason in dict.fromkeys(reasons) if reason]
    for reason, colour in zip(found, itertools.cycle((GREY, *COLOURS[1:]))):
        style = {"color": colour, "alpha": 0.25, "linewidth": 0, "label": reason}
        where = (reasons == reason).repeat(2)
        axes.fill_between(edges, 0, 1, where, transform=axes.get_xaxis_transform(), **style)
    if found:
        axes.figure.legend(loc="outside upper right", ncols=4)


def timeline(
    plot: Plot,
    time: np.ndarray,
    scores: np.ndarray,
    scale: Scale,
    label: str,
    peaks: Sequence[int] | np.ndarray,
    shapes: Sequence[Shapes] | np.ndarray,
    photos: Sequence[Face] | np.ndarray | None,
    reasons: np.ndarray | None = None,
) -> Plot:
    """A curve with its gaps shaded, above the faces at its peaks (Erekat's Figure 8)."""
    has_faces = len(peaks) and np.isfinite(np.asarray(shapes, float)).all()  # a table may lack them
    with plot.drawing(4.2 if has_faces else 2.8) as figure:
        grid = figure.add_gridspec(
            2, max(len(peaks), 3), height_ratios=(3, 2 if has_faces else 0.01)
        )
        axes = figure.add_subplot(grid[0, :])
        shown = np.union1d(np.arange(0, len(time), -(-len(time) // MOST_POINTS)), peaks).astype(int)
        axes.plot(time[shown], scores[shown], color=BLUE, linewidth=1.4)
        if reasons is not None:
            _shade(axes, time[shown], reasons[shown])
        margin = 0.05 * (scale.high - scale.low)
        axes.set(xlabel="seconds", ylabel=label, ylim=(scale.low - margin, scale.high + margin))
        for number, (peak, points) in enumerate(zip(peaks, shapes, strict=True)):
            axes.plot(time[peak], scores[peak], "o", color=ORANGE)
            if not has_faces:
                continue
            face = figure.add_subplot(grid[1, number])
            _frame(
                face,
                f"{scores[peak]:.1f} at {time[peak]:.1f} s",
                None if photos is None else photos[number],
            )
            if photos is None:
                _outline(face, points_in_crop(np.asarray(points, float)))
    return plot
