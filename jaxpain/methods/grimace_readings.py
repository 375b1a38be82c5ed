"""What `grimace` measures in one frame. `tools/make_grimace_constants.py` makes its constants."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.face import head
from jaxpain.face.landmarks import CONSTANTS, Shapes, eye_line, read_constants
from jaxpain.face.networks import MESH_TO_66

FILE = CONSTANTS / "grimace.safetensors"
MOVEMENTS = (
    "brow_lowering",
    "eye_narrowing",
    "nose_wrinkling",
    "lip_raising",
    "eye_closure",
    "smile",
)
POSE = ("yaw", "pitch", "roll")
# The columns of a frame's readings.
POSITIONS, ANGLES, STRANGENESS, FROWN = slice(0, 6), slice(6, 9), 9, 10
BROWS, CLOSURE = MOVEMENTS.index("brow_lowering"), MOVEMENTS.index("eye_closure")
Readings = Float[np.ndarray, "frames 11"]


class Constants(NamedTuple):
    """Lengths are in distances between the outer corners of the eyes."""

    skull: Float[np.ndarray, "17 3"]
    neutral: Float[np.ndarray, "66 2"]  # the average face
    spread: Float[np.ndarray, "6"]  # the standard deviation of its positions between people
    full: Float[np.ndarray, "6"]  # how far each position moves at the most
    by_pose: Float[np.ndarray, "5 66 2"]  # the mesh's error, for each of `pose_terms`
    whitening: Float[np.ndarray, "98 98"]  # of the ways in which neutral faces differ
    frown: Float[np.ndarray, "66 2"]  # reads lowered brows and narrowed eyes, whoever shows them


@functools.cache
def constants() -> Constants:
    return Constants(**read_constants(FILE))


def positions(shapes: Shapes) -> Float[np.ndarray, "*faces 6"]:
    """Where each part stands on a face seen from the front. Each rises with its movement."""
    x, y = np.moveaxis(shapes, -1, 0)

    def height(*points: int) -> np.ndarray:
        """Above the corners of the eyes, which stay where they are."""
        return y[..., [36, 39, 42, 45]].mean(-1) - y[..., list(points)].mean(-1)

    lower_lids = height(40, 41, 46, 47)
    parts = [
        -height(*range(17, 27)) - (x[..., 22] - x[..., 21]),  # the brows come down and together
        lower_lids,
        height(31, 35),  # the wings of the nose
        height(50, 51, 52),  # the upper lip
        lower_lids - height(37, 38, 43, 44),
        height(48, 54) + (x[..., 54] - x[..., 48]),  # the mouth's corners go up and apart
    ]
    return np.stack(parts, axis=-1)


def pose_terms(yaw: float, pitch: float) -> Float[np.ndarray, "5"]:
    return np.array([yaw, pitch, yaw**2, pitch**2, yaw * pitch])


def inner(shapes: Shapes) -> Float[np.ndarray, "*faces 98"]:
    """The brows, nose, eyes and mouth as one row."""
    return shapes[..., 17:, :].reshape(*shapes.shape[:-2], -1)


def read(picture: head.Head, landmarks: Shapes) -> Float[np.ndarray, "11"]:
    """The positions, the pose in degrees, how unlike a neutral face it is, and how it frowns."""
    known = constants()
    mesh, rotation = head.from_the_front(head.mesh_3d(picture), known.skull)
    yaw, pitch = head.yaw_and_pitch(rotation)
    shape = mesh[MESH_TO_66, :2] - np.tensordot(pose_terms(yaw, pitch), known.by_pose, 1)
    departure = shape - known.neutral
    angles = np.degrees([yaw, pitch, np.angle(eye_line(landmarks)[1].item())])
    strangeness = np.linalg.norm(inner(departure) @ known.whitening)
    return np.array([*positions(shape), *angles, strangeness, np.vdot(departure, known.frown)])
