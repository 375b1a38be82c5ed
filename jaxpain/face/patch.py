"""The face as the grid features see it: upright, grey and evenly lit, with its shape kept."""

import functools

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from jaxpain.face import crop
from jaxpain.face.crop import Face
from jaxpain.face.landmarks import Shapes, fixed_mean_shape, to_complex
from jaxpain.face.register import fit_to_square

SIDE = 112
INNER = slice(17, None)  # brows, eyes, nose and mouth; the jaw's outline depends on the view
FOREHEAD = 12  # pixels of a crop that are shown above the brows, where a frown leaves its lines
SOFTENING = 0.6  # pixels, so that a sharp camera and a soft one look alike
LIGHT_SIDE, LIGHT_REACH = 28, 4.0  # the light is estimated on a small copy, over this many pixels
MIDDLE, DEVIATION = 128, 28  # the grey levels of a patch
Patch = UInt8[np.ndarray, "112 112 1"]


@functools.cache
def template() -> Shapes:
    """Where the landmarks of an average face lie, in an upright picture of a crop's size."""
    return fit_to_square(fixed_mean_shape()) + np.array([0, FOREHEAD])


@functools.cache
def oval() -> Float[np.ndarray, "112 112"]:
    """1 on the face, and 0 where hair, ears and background would be."""
    y, x = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
    return (np.hypot((x - 0.5) / 0.46, (y - 0.46) / 0.56) < 1).astype(np.float32)


def upright(face: np.ndarray, landmarks: Shapes) -> np.ndarray:
    """A crop, in grey or colour, moved, turned and scaled onto the template at half its size."""
    ours, theirs = (to_complex(p[INNER]) for p in (template(), crop.points_in_crop(landmarks)))
    centred = ours - ours.mean()
    step = np.vdot(centred, theirs) / np.vdot(centred, centred)
    corner = theirs.mean() - step * ours.mean()
    to_crop = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned = cv2.warpAffine(
        face, to_crop, (crop.SIDE, crop.SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(turned, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def patch(face: Face, landmarks: Shapes) -> Patch:
    """Dividing by the local brightness removes the light's strength, colour and direction."""
    sharp = upright(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY), landmarks).astype(np.float32)
    grey = cv2.GaussianBlur(sharp, (0, 0), SOFTENING)
    relief = grey / (_spread(grey * oval()) / _spread_oval() + 1)
    mean, deviation = cv2.meanStdDev(relief, mask=oval().astype(np.uint8))
    levels = (relief - mean.item()) * (DEVIATION / (deviation.item() + 1e-3)) * oval() + MIDDLE
    return levels.round().clip(0, 255).astype(np.uint8)[..., None]


def patches(faces: np.ndarray, landmarks: np.ndarray) -> UInt8[np.ndarray, "n 112 112 1"]:
    return np.array([*map(patch, faces, landmarks, strict=True)])


def _spread(image: np.ndarray) -> np.ndarray:
    small = cv2.resize(image, (LIGHT_SIDE, LIGHT_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), LIGHT_REACH), (SIDE, SIDE))


@functools.cache
def _spread_oval() -> np.ndarray:
    return _spread(oval())
