"""Curves over time, above the faces at their peaks (Erekat's Figure 8).

The SVG is written directly. Every input of `predict` gets one, and Matplotlib would take longer to
draw it than a short video takes to score.
"""

import base64
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import cv2
import numpy as np

from jaxpain.face.crop import SIDE, Face, points_in_crop
from jaxpain.face.landmarks import OUTLINES, Shapes
from jaxpain.report.page import BLUE, COLOURS, GREY, ORANGE, Plot, legible
from jaxpain.scales import Scale

WIDTH, LEFT, RIGHT = 960, 48, 944
LINE, LEAD_HEIGHT, PART_HEIGHT, FACE_SIDE, MARGIN = 22, 190, 44, 132, 6
MOST_POINTS = 4000  # of a curve; more would not show
MOST_TICKS = 10
INK, RULE = "#1d2733", "#e6eaef"


class Curve(NamedTuple):
    label: str
    scale: Scale
    values: np.ndarray  # NaN where there is none


class Peak(NamedTuple):
    frame: int
    shape: Shapes  # NaN if the points are not known
    photo: Face | None = None


def timeline(
    plot: Plot,
    time: np.ndarray,
    curves: Sequence[Curve],
    peaks: Sequence[Peak],
    reasons: np.ndarray | None = None,
) -> Plot:
    """The first curve leads, and has the peaks. Frames with a reason to be left out are shaded."""
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", fill=INK)
    svg.set("style", "font: 13px system-ui, sans-serif; background: white")
    span = (time[0], time[-1]) if time[-1] > time[0] else (time[0] - 0.5, time[0] + 0.5)
    x, tops = np.interp(time, span, (LEFT, RIGHT)), [peak.frame for peak in peaks]
    shown = np.union1d(np.arange(0, len(time), -(-len(time) // MOST_POINTS)), tops).astype(int)
    shades, bottom = SubElement(svg, "g", opacity="0.25"), 0
    for place, curve in enumerate(curves):
        top = bottom + LINE + MARGIN
        bottom = top + (PART_HEIGHT if place else LEAD_HEIGHT)
        y = _lane(svg, curve, top, bottom, ticks=1 if place else MOST_TICKS // 2)
        _line(svg, np.column_stack([x, y])[shown])
        for frame in tops * (not place):
            _add(svg, "circle", cx=x[frame], cy=y[frame], r=4.5, fill=ORANGE)
    if reasons is not None:
        _shade(svg, shades, x[shown], reasons[shown], bottom)
    for tick in _ticks(*span, MOST_TICKS):
        _text(svg, f"{tick:g}", float(np.interp(tick, span, (LEFT, RIGHT))), bottom + LINE)
    _text(svg, "seconds", (LEFT + RIGHT) / 2, bottom := bottom + 2 * LINE - MARGIN)
    if faces := [peak for peak in peaks if np.isfinite(peak.shape).all()]:
        places = np.linspace(LEFT, RIGHT, 2 * max(len(faces), 3) + 1)[1::2]
        for middle, peak in zip(places, faces, strict=False):
            title = f"{curves[0].values[peak.frame]:.1f} at {time[peak.frame]:.1f} s"
            _text(svg, title, middle, bottom + LINE)
            _face(svg, peak, np.array([middle - FACE_SIDE / 2, bottom + LINE + MARGIN]))
        bottom += LINE + MARGIN + FACE_SIDE
    svg.attrib |= {"width": str(WIDTH), "viewBox": f"0 0 {WIDTH} {bottom + MARGIN}"}
    plot.svg, plot.is_wide = tostring(svg, "utf-8"), True
    return plot


def _lane(svg: Element, curve: Curve, top: int, bottom: int, ticks: int) -> np.ndarray:
    """Draws a curve's name and scale, and gives the heights of its values."""
    ends = curve.scale.low, curve.scale.high
    _text(svg, curve.label, LEFT, top - MARGIN, "start").set("font-weight", "600")
    for tick in _ticks(*ends, ticks) if ticks > 1 else ends:
        y = float(np.interp(tick, ends, (bottom, top)))
        _add(svg, "line", x1=LEFT, x2=RIGHT, y1=y, y2=y, stroke=RULE)
        _text(svg, f"{tick:g}", LEFT - MARGIN, y + 4, "end")
    return np.interp(curve.values, ends, (bottom, top))


def _shade(svg: Element, shades: Element, x: np.ndarray, reasons: np.ndarray, bottom: int) -> None:
    edges = np.array([LEFT, *(x[1:] + x[:-1]) / 2, RIGHT])
    found = [reason for reason in dict.fromkeys(reasons) if reason]
    colours = dict(zip(found, itertools.cycle((GREY, *COLOURS[1:]))))
    starts = [0, *np.flatnonzero(reasons[1:] != reasons[:-1]) + 1, len(x)]
    for start, stop in itertools.pairwise(starts):
        if fill := colours.get(reasons[start]):
            size = {"width": edges[stop] - edges[start], "height": bottom - LINE - MARGIN}
            _add(shades, "rect", x=edges[start], y=LINE + MARGIN, fill=fill, **size)
    legend = _text(svg, "", RIGHT, LINE, "end")
    for reason, colour in colours.items():
        key = _add(legend, "tspan", fill=colour, dx=12, **{"fill-opacity": 0.4})
        key.text, key.tail = "\N{BLACK SQUARE}", f" {reason}"


def _face(svg: Element, peak: Peak, corner: np.ndarray) -> None:
    if peak.photo is None:
        points = corner + points_in_crop(peak.shape.astype(float)) * FACE_SIDE / SIDE
        for line in OUTLINES:
            _line(svg, points[line])
        return
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(peak.photo, cv2.COLOR_RGB2BGR))[1]
    href = f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
    _add(svg, "image", x=corner[0], y=corner[1], width=FACE_SIDE, height=FACE_SIDE, href=href)


def _line(svg: Element, points: np.ndarray) -> None:
    """NaN is a gap, and a point between two gaps is a dot."""
    runs = itertools.groupby(points.tolist(), lambda point: math.isnan(point[1]))
    parts = (" ".join(f"{x:.1f},{y:.1f}" for x, y in run) for is_gap, run in runs if not is_gap)
    style = "stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round"
    _add(svg, "path", d="".join(f"M{p}h0" for p in parts), fill="none", stroke=BLUE, style=style)


def _ticks(low: float, high: float, most: int) -> np.ndarray:
    """Multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= most)
    return step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)


def _text(svg: Element, text: str, x: float, y: float, anchor: str = "middle") -> Element:
    element = _add(svg, "text", x=x, y=y, **{"text-anchor": anchor})
    element.text = legible(text)
    return element


def _add(parent: Element, tag: str, **values: float | str) -> Element:
    shown = {name: v if isinstance(v, str) else f"{v:.6g}" for name, v in values.items()}
    return SubElement(parent, tag, shown)
