"""Tells when a face is too unlike the training faces to be scored."""

from dataclasses import dataclass

import numpy as np

from jaxpain.face.crop import Image
from jaxpain.face.landmarks import NOSE_TIP, Shapes, align, eye_distance

EXTREME = 0.01  # the share of training frames that counts as outliers
SMALLER, DARKER, MORE_TURNED = 0.5, 0.4, 0.25  # how far past the training range a face may be
LEGIBLE_EYE_DISTANCE = 40  # pixels: a face this large is never too small


def brightness(image: Image, points: Shapes) -> float:
    """The mean pixel value halfway between each landmark and the middle of the face."""
    x, y = ((points + points.mean(axis=0)) / 2).clip(0, np.subtract(image.shape[1::-1], 1)).T
    return float(image[y.astype(int), x.astype(int)].mean())


def turn(shapes: Shapes) -> np.ndarray:
    """How far the nose is from the middle of the eyes, sideways, in eye distances."""
    return np.abs(align(shapes)[..., NOSE_TIP, 0])


@dataclass(frozen=True)
class Limits:
    least_eye_distance: float
    most_turn: float
    least_brightness: float

    @classmethod
    def of(cls, shapes: Shapes, brightnesses: np.ndarray) -> "Limits":
        return cls(
            min(SMALLER * float(np.quantile(eye_distance(shapes), EXTREME)), LEGIBLE_EYE_DISTANCE),
            MORE_TURNED + float(np.quantile(turn(shapes), 1 - EXTREME)),
            DARKER * float(np.quantile(brightnesses, EXTREME)),
        )

    def objection(self, image: Image, points: Shapes) -> str | None:
        if eye_distance(points) < self.least_eye_distance:
            return "face too small"
        if brightness(image, points) < self.least_brightness:
            return "face too dark"
        if turn(points) > self.most_turn:
            return "face turned away"
        return None
