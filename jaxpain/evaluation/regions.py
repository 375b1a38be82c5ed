"""Where on the face a model looks: how far its score falls when one region is put back at rest.

A region of a person's strongest frame is replaced by the same region of their calmest. That is
still a face, as a grey patch would not be, and it works for any method.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from jaxtyping import Float, Int

from jaxpain.data.dataset import Dataset
from jaxpain.face.crop import SIDE, points_in_crop
from jaxpain.face.landmarks import Shapes, to_complex, to_points
from jaxpain.face.patch import INNER
from jaxpain.face.register import fit_to_square
from jaxpain.methods.base import Model

# A region is what lies nearest to its anchors, and an anchor is the mean of some landmarks.
ANCHORS: dict[str, list[tuple[int, ...]]] = {
    "brows and forehead": [(17,), (18,), (19,), (20,), (23,), (24,), (25,), (26,)],
    "between the brows": [(21, 22), (21, 22, 27)],
    "eyes": [(point,) for point in range(36, 48)],
    "nose": [(point,) for point in range(28, 36)],
    "cheeks": [(1, 41), (2, 31), (3, 48), (2,), (15, 46), (14, 35), (13, 54), (14,)],
    "mouth": [(point,) for point in range(48, 60)],
    "chin and jaw": [(point,) for point in range(5, 12)],
}
SUBJECTS = 12
HELD_SECONDS = 0.5  # for which the model is shown each face
FEATHER = 3  # pixels, so that a region's edge is no crease


def region_of(places: Float[np.ndarray, "*n 2"], shape: Shapes) -> Int[np.ndarray, "*n"]:
    """The number of the region that each place lies in, on a face of this `shape`."""
    regions = [number for number, own in enumerate(ANCHORS.values()) for _ in own]
    anchors = np.array([shape[list(one)].mean(axis=0) for own in ANCHORS.values() for one in own])
    away = np.abs(to_complex(places)[..., None] - to_complex(anchors))
    return np.array(regions)[away.argmin(axis=-1)]


def importance(model: Model, data: Dataset, curve: np.ndarray) -> dict[str, float]:
    """The mean fall of the leading scale, by region. `curve` has that scale for each row."""
    lead, held = model.scales[0].name, max(round(HELD_SECONDS * data.fps), 3)
    sign = -1 if lead in model.reversed_scales else 1
    falls = []
    for calm, peak in [] if data.measures else _pairs(data, sign * curve):
        rest, *others = model.features(*_mixtures(model, data, calm, peak))
        clips = (np.repeat([rest, features], held, axis=0) for features in others)
        whole, *parts = (sign * model.score(clip).video[lead] for clip in clips)
        falls.append(whole - np.array(parts))
    if not np.any(falls) or not np.isfinite(np.array(falls)).all():
        return {}
    return dict(zip(ANCHORS, np.mean(falls, axis=0).round(4).tolist(), strict=True))


def _pairs(data: Dataset, curve: np.ndarray) -> list[tuple[int, int]]:
    """The calmest and the strongest row of the subjects in whom those differ most."""

    def ends(rows: np.ndarray) -> Iterator[tuple[float, int, int]]:
        if len(rows := rows[~np.isnan(curve[rows])]) > 1:
            yield np.ptp(curve[rows]), rows[curve[rows].argmin()], rows[curve[rows].argmax()]

    found = []
    for subject in np.unique(data.subjects):
        videos = [data.rows(int(n)) for n in np.flatnonzero(data.subjects == subject)]
        # Within one video the light is the same. Photographs have to be compared with each other.
        within = [one for rows in videos for one in ends(rows)]
        found += sorted(within or ends(np.concatenate(videos)))[-1:]
    return [(calm, peak) for rise, calm, peak in sorted(found)[-SUBJECTS:] if rise > 0]


def _similarity(points: Shapes, onto: Shapes) -> tuple[complex, complex]:
    """The turn with its scaling, and the shift, that best lay one face's features on another's."""
    ours, theirs = to_complex(points[INNER]), to_complex(onto[INNER])
    turn, shift = np.linalg.lstsq(np.column_stack([ours, np.ones(len(ours))]), theirs)[0]
    return complex(turn), complex(shift)


def _mixtures(model: Model, data: Dataset, calm: int, peak: int) -> tuple[np.ndarray, Shapes]:
    """Faces and landmarks: the calm frame, the peak, and the peak with each region at rest."""
    at_rest, at_peak = data.landmarks[[calm, peak]]
    numbers = np.arange(len(ANCHORS))
    if model.view is None:
        turn, shift = _similarity(at_rest, at_peak)
        moved = to_points(turn * to_complex(at_rest) + shift)
        inside = region_of(at_peak, at_peak) == numbers[:, None]
        return np.zeros(0), np.array(
            [at_rest, at_peak, *np.where(inside[..., None], moved, at_peak)]
        )

    resting, strongest = data.faces(np.array([calm, peak]), model.view)
    shape, placed = fit_to_square(data.mean_shape), resting
    if model.view == "crop":
        shape = points_in_crop(at_peak)
        turn, shift = _similarity(points_in_crop(at_rest), shape)
        move = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        placed = cv2.warpAffine(resting, move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    regions = region_of(np.indices((SIDE, SIDE)).T, shape)
    masks = [cv2.GaussianBlur((regions == n).astype(np.float32), (0, 0), FEATHER) for n in numbers]
    mixed = [strongest + mask[..., None] * (placed.astype(float) - strongest) for mask in masks]
    faces = np.array([resting, strongest, *mixed]).round().astype(np.uint8)
    return faces, np.array([at_rest, *[at_peak] * (len(faces) - 1)])
