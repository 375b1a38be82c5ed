"""The few kinds of plot that the pages are made of."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from jaxpain.report.page import BLUE, COLOURS, GREY, ORANGE, Plot, legible
from jaxpain.scales import Scale

MOST_LABELS = 40


def short(label: object) -> str:
    text = legible(str(label))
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


def _points(axes: Any, x: pd.Series, y: pd.Series) -> None:
    axes.plot(x, y, "o", color=BLUE, alpha=0.4, markersize=4, rasterized=len(x) > 2000)


def against_truth(
    plot: Plot, rows: pd.DataFrame, scale: Scale, label: str, output: str | None = None
) -> Plot:
    """`output` names a prediction that is not in the scale's units."""
    with plot.drawing() as figure:
        axes, ends = figure.subplots(), (scale.low, scale.high)
        if output is None:
            axes.plot(ends, ends, color=GREY, linewidth=1)
        _points(axes, rows.truth, rows.prediction)
        axes.set(xlabel=f"true {label}", ylabel=output or f"predicted {label}")
    return plot


def bland_altman(plot: Plot, rows: pd.DataFrame, figures: Mapping[str, Any], label: str) -> Plot:
    with plot.drawing() as figure:
        axes = figure.subplots()
        _points(axes, (rows.prediction + rows.truth) / 2, rows.prediction - rows.truth)
        for key, style in (("upper_limit", "--"), ("bias", "-"), ("lower_limit", "--")):
            if np.isfinite(figures[key]):
                axes.axhline(figures[key], color=ORANGE, linestyle=style, linewidth=1)
                text, place = f"{key.replace('_', ' ')}\n{figures[key]:.2f}", (1.01, figures[key])
                axes.text(*place, text, transform=axes.get_yaxis_transform(), va="center", size=9)
            if np.isfinite(ends := figures[f"{key}_interval"]).all():
                axes.axhspan(*ends, color=ORANGE, alpha=0.12, linewidth=0)
        axes.set(xlabel=f"mean of predicted and true {label}", ylabel="predicted less true")
    return plot


def roc(plot: Plot, rows: pd.DataFrame, figures: Mapping[str, Any]) -> Plot:
    from sklearn.metrics import roc_curve  # scikit-learn would slow down `predict`

    with plot.drawing() as figure:
        axes = figure.subplots()
        axes.plot((0, 1), (0, 1), color=GREY, linewidth=1)
        axes.plot(*roc_curve(rows.truth >= figures["cut"], rows.prediction)[:2], color=BLUE)
        if "sensitivity" in figures:
            axes.plot(1 - figures["specificity"], figures["sensitivity"], "o", color=ORANGE)
        axes.text(1, 0.03, f"AUC {figures['auc']:.2f}", ha="right")
        axes.set(xlabel="1 - specificity", ylabel="sensitivity")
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
