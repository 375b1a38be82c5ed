"""The 66-point scheme of UNBC-McMaster, and alignment by the eyes."""

import functools
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from jaxpain.runtime import files

CONSTANTS = Path(__file__).parent / "constants"
POINTS = 66
LEFT_EYE, RIGHT_EYE = slice(36, 42), slice(42, 48)  # as seen in the image
NOSE_TIP = 30
FROM_68 = [point for point in range(68) if point not in (60, 64)]
OUTLINES = [
    list(range(17)),
    list(range(17, 22)),
    list(range(22, 27)),
    list(range(27, 31)),
    list(range(31, 36)),
    [*range(36, 42), 36],
    [*range(42, 48), 42],
    [*range(48, 60), 48],
    [48, 60, 61, 62, 54, 63, 64, 65, 48],
]

Shapes = Float[np.ndarray, "*faces points 2"]


def to_complex(points: Shapes) -> np.ndarray:
    """Points as x + iy, so that rotating and scaling is one multiplication."""
    return points[..., 0] + 1j * points[..., 1]


def to_points(numbers: np.ndarray) -> Shapes:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def eye_line(shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """The point between the eyes and the vector from left eye to right, as complex [*faces 1]."""
    numbers = to_complex(shapes)
    left, right = (numbers[..., eye].mean(-1, keepdims=True) for eye in (LEFT_EYE, RIGHT_EYE))
    return (left + right) / 2, right - left


def eye_distance(shapes: Shapes) -> Float[np.ndarray, "*faces"]:
    return np.abs(eye_line(shapes)[1][..., 0])


def align(shapes: Shapes) -> Shapes:
    """Moves, turns and scales each face so that its eyes are at (-0.5, 0) and (0.5, 0)."""
    centre, across = eye_line(shapes)
    return to_points((to_complex(shapes) - centre) / across)


def is_face(shapes: Shapes) -> Bool[np.ndarray, "*faces"]:
    """False for the zeros and NaNs that trackers write where they saw no face."""
    return np.isfinite(shapes).all(axis=(-2, -1)) & (eye_distance(shapes) > 1)


@functools.cache
def fixed_mean_shape() -> Shapes:
    """An average face, aligned by the eyes, as the tracker places its points."""
    return np.loadtxt(CONSTANTS / "mean_shape.csv", delimiter=",")


def read_constants(path: Path) -> files.Arrays:
    """A file of `CONSTANTS`, which comes with the package."""
    if (arrays := files.read_arrays(path)) is None:
        raise OSError(f"{path} is missing or damaged, so install jaxpain again")
    return arrays
