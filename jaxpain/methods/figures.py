"""A method's part of the report, as data. The report decides how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxpain.face.crop import SIDE, Face, points_in_crop
from jaxpain.face.landmarks import Shapes, align
from jaxpain.face.patch import patch, template
from jaxpain.face.preprocess import View
from jaxpain.face.register import Registration

if TYPE_CHECKING:
    import pandas as pd

Details = Mapping[str, Any]  # a run's details.json
Photos = Mapping[View, Face]  # of its example frame; empty unless photographs were asked for


@dataclass
class Curves:
    name: str
    caption: str
    curves: Mapping[str, tuple[Sequence, Sequence]]
    x_label: str
    y_label: str
    mark_least: bool = False


@dataclass
class Bars:
    name: str
    caption: str
    table: pd.DataFrame
    y_label: str


@dataclass
class Listing:
    name: str
    caption: str
    rows: list[dict[str, Any]]


@dataclass
class Panel:
    """A face in a square of 224 pixels."""

    title: str
    photo: Face | None = None
    outline: Shapes | None = None
    lines: Sequence[Shapes] | np.ndarray = field(default_factory=list)


@dataclass
class Faces:
    name: str
    caption: str
    panels: list[Panel]


Figure = Curves | Bars | Listing | Faces


def by_epoch(details: Details) -> list[Figure]:
    """The learning curves and chosen settings of each fold, as far as the method kept them."""
    folds, figures = details["folds"], list[Figure]()
    kinds = {
        "losses": ("training loss", "Training loss by epoch."),
        "validation_mae": ("validation MAE", "Error on validation subjects, and the chosen epoch."),
    }
    for key, (y_label, caption) in kinds.items():
        if key in folds[0]:
            curves = {
                f"fold {n}": (range(1, len(fold[key]) + 1), fold[key])
                for n, fold in enumerate(folds)
            }
            figures.append(Curves(key, caption, curves, "epoch", y_label, key != "losses"))
    if folds[0]["settings"]:
        figures.append(chosen([{k: f"{v:g}" for k, v in f["settings"].items()} for f in folds]))
    return figures


def chosen(settings: list[dict[str, Any]]) -> Listing:
    rows = [{"fold": number, **row} for number, row in enumerate(settings)]
    return Listing("settings", "The settings chosen in each fold.", rows)


def model_input(details: Details, photos: Photos) -> Faces:
    """The picture of a face that the run's backbone took."""
    if details.get("features") != "grid":
        return _registration(details, photos)
    from jaxpain.models.grid import CELLS

    points = np.array(details["example"]["landmarks"])
    edges = np.linspace(0, SIDE, CELLS + 1)
    across = np.array([[(0, edge), (SIDE, edge)] for edge in edges])
    grey = None
    if photos:
        grey = patch(photos["crop"], points).repeat(2, 0).repeat(2, 1).repeat(3, 2)
    outline = None if photos else template()
    panels = [
        Panel("1. Landmarks", photos.get("crop"), points_in_crop(points)),
        Panel("2. Upright, grey and evenly lit", grey, outline),
        Panel("3. Features for each cell", grey, outline, [*across, *across[..., ::-1]]),
    ]
    return Faces("registration", "What the model sees of one frame.", panels)


def _registration(details: Details, photos: Photos) -> Faces:
    points = np.array(details["example"]["landmarks"])
    warp, tracked = Registration(np.array(details["mean_shape"])), points_in_crop(points)
    closed = warp.triangles[:, [0, 1, 2, 0]]
    drawn: tuple = () if photos else (warp.template, warp.template[closed])
    panels = [
        Panel("1. Landmarks", photos.get("crop"), tracked),
        Panel("2. Aligned by the eyes", None, points_in_crop(align(points))),
        Panel("3. Triangulated", photos.get("crop"), None, tracked[closed]),
        Panel("4. Warped and masked", photos.get("registered"), *drawn),
    ]
    return Faces("registration", "Each step of registration, for one frame.", panels)
