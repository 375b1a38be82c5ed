"""Finds the faces in a picture, at any roll and down to the smallest that can be used."""

import cmath
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from jaxpain.face import checks, networks
from jaxpain.face.crop import Image
from jaxpain.face.networks import Fit, Region, fit_mesh

QUARTER_TURNS = np.arange(4) * math.pi / 2
FINEST_VIEW = 1000  # pixels: in a view this large, the far detector sees the smallest usable face
OVERLAP = 0.25
JUMP, SETTLED = 0.05, 0.01  # of a region's side
MOST_REFITS = 5
BEYOND_DOUBT = -18  # a logit that clear, upright faces reach


def glance(image: Image, angle: float = 0) -> list[Region]:
    """What may be faces, if they are large and about as upright as `angle`."""
    view = Region.whole(image, angle)
    return _distinct([*networks.NEAR(image, view), *networks.FAR(image, view)])


def comb(image: Image, angle: float = 0) -> Iterator[list[Region]]:
    """Further lists of what may be faces, each dearer than the last: other rolls, then tiles."""
    yield _distinct(face for turn in QUARTER_TURNS[1:] for face in glance(image, angle + turn))
    height, width = image.shape[:2]
    side = float(max(height, width))
    while side > FINEST_VIEW:
        side /= 2
        centres = [
            complex(*at) for at in itertools.product(_steps(width, side), _steps(height, side))
        ]
        for turn in QUARTER_TURNS:
            views = (Region(centre, side, angle + turn) for centre in centres)
            yield _distinct(face for view in views for face in networks.FAR(image, view))


def settle(image: Image, region: Region) -> Fit | None:
    """The mesh of the face in a detector's `region`, the right way up, if one is really there."""
    best, least = None, 0.0
    for turn in QUARTER_TURNS[[0, 2, 1, 3]]:
        if fit := _refined(image, region.turned(turn)):
            if (doubt := checks.inspect(fit.layer).doubt) < least:
                best, least = fit, doubt
            if least < BEYOND_DOUBT:
                break
    return best


def has_moved(fit: Fit, region: Region, limit: float = JUMP) -> bool:
    """Whether the mesh lies so far from the region that it was fitted in that it is rough."""
    found = Region.of_mesh(fit.mesh)
    change = cmath.rect(found.side / region.side, found.angle - region.angle)
    return found.distance(region) > limit or abs(change - 1) > 2 * limit


def _refined(image: Image, region: Region) -> Fit | None:
    """A detector's box is coarser than a mesh's, so look again as on any later frame."""
    fit = fit_mesh(image, region)
    for _ in range(MOST_REFITS):
        if fit is None:
            break
        fit = fit_mesh(image, region := Region.of_mesh(fit.mesh))
        if fit and not has_moved(fit, region, SETTLED):
            break
    return fit


def _steps(length: int, side: float) -> np.ndarray:
    """The centres of overlapping tiles along one side of a picture."""
    if length <= side:
        return np.array([length / 2])
    return np.linspace(
        side / 2, length - side / 2, math.ceil((length - side) / (side * (1 - OVERLAP))) + 1
    )


def _distinct(faces: Iterable[Region]) -> list[Region]:
    kept: list[Region] = []
    for face in faces:
        kept += [] if any(map(face.same_face, kept)) else [face]
    return kept
