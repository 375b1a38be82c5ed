"""The few kinds of plot that the pages are made of."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from jaxpain.report.page import BLUE, GREY, ORANGE, Plot
from jaxpain.scales import Scale

MOST_LABELS = 40
COLOURS = (BLUE, ORANGE, "#2e9466", "#8a5cc2", "#c23b52", "#7a6a3a", "#3aa7b8")


def short(label: object) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(label))
    return text if len(text) <= 22 else f"{text[:10]}\u2026{text[-11:]}"


def bars(
    plot: Plot,
    table: pd.DataFrame,
    y_label: str,
    spread: pd.Series | None = None,
    line: float | None = None,
) -> Plot:
    """A group of bars for each row, and a colour for each column. `line` marks chance."""
    with plot.drawing() as figure:
        axes, width = figure.subplots(), 0.8 / len(table.columns)
        places = np.arange(len(table))
        for number, (name, column) in enumerate(table.items()):
            colour = GREY if name == "baseline" else COLOURS[number % len(COLOURS)]
            offset = (number + 0.5) * width - 0.4
            axes.bar(places + offset, column, width, yerr=spread, color=colour, label=short(name))
        labels = [short(label) for label in table.index]
        every, turned = -(-len(labels) // MOST_LABELS), sum(map(len, labels)) > 45
        axes.set_xticks(
            places[::every], labels[::every], rotation=90 * turned, size=8 if turned else 10
        )
        axes.set(xlabel=table.index.name or "", ylabel=y_label)
        if line is not None:
            axes.axhline(line, color="black", linestyle="--", linewidth=1, label="chance")
        if len(table.columns) > 1 or line is not None:
            figure.legend(loc="outside upper right", ncols=min(len(table.columns) + 1, 3))
    return plot


def lines(
    plot: Plot,
    curves: Mapping[str, tuple[Sequence, Sequence]],
    x_label: str,
    y_label: str,
    mark_least: bool = False,
) -> Plot:
    with plot.drawing() as figure:
        axes = figure.subplots()
        for number, (name, (x, values)) in enumerate(curves.items()):
            y = np.array(values, float)
            marks = [int(np.nanargmin(y))] if mark_least or len(y) == 1 else []
            axes.plot(
                x,
                y,
                "o-",
                markevery=marks,
                color=COLOURS[number % len(COLOURS)],
                linewidth=1.2,
                label=name,
            )
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if 1 < len(curves) <= len(COLOURS):
            figure.legend(
                loc="outside upper right",
                ncols=min(len(curves), 5),
                columnspacing=1,
                handlelength=1,
            )
    return plot


def against_truth(
    plot: Plot, truth: pd.Series, prediction: pd.Series, scale: Scale, label: str
) -> Plot:
    with plot.drawing() as figure:
        axes, ends = figure.subplots(), (scale.low, scale.high)
        axes.plot(ends, ends, color=GREY, linewidth=1)
        axes.plot(
            truth,
            prediction,
            "o",
            color=BLUE,
            alpha=0.4,
            markersize=4,
            rasterized=len(truth) > 2000,
        )
        axes.set(xlabel=f"true {label}", ylabel=f"predicted {label}")
    return plot


def matrix(plot: Plot, counts: pd.DataFrame, label: str) -> Plot:
    with plot.drawing() as figure:
        axes = figure.subplots()
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts.to_numpy()):
            if count:
                colour = "white" if shares[row, column] > 0.6 else "black"
                axes.text(
                    column + 0.5, row + 0.5, count, ha="center", va="center", color=colour, size=8
                )
        axes.set_xticks(np.arange(len(counts.columns)) + 0.5, counts.columns)
        axes.set_yticks(np.arange(len(counts)) + 0.5, counts.index)
        axes.set(xlabel=f"predicted {label}", ylabel=f"true {label}")
        axes.invert_yaxis()
    return plot
