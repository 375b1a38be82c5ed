"""The faces in one picture, by the numbers that `predict` takes as `face`."""

import itertools
from typing import NamedTuple

import numpy as np

from jaxpain.face.crop import Image
from jaxpain.face.landmarks import NOSE_TIP, Shapes
from jaxpain.face.track import Tracker


class Box(NamedTuple):
    """Around a face, in shares of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return bool(self.left <= x <= self.right and self.top <= y <= self.bottom)

    def shows(self, landmarks: Shapes, size: tuple[int, int]) -> bool:
        """Whether these are its face's landmarks, in the pixels of a picture of `size`."""
        return self.holds(*landmarks[NOSE_TIP] / size)


def faces_in(image: Image) -> dict[int, Box]:
    """Whom each number would follow in a recording that began with `image`."""
    boxes: dict[int, Box] = {}
    for number in itertools.count(1):
        if (fit := Tracker(number)(image, 0.0)) is None:
            break
        points = fit.mesh / image.shape[1::-1]
        # The longer search for a higher number can add a face at the left, and count one twice.
        if not any(box.holds(*points.mean(axis=0)) for box in boxes.values()):
            boxes[number] = Box(*np.ravel([points.min(axis=0), points.max(axis=0)]).tolist())
    return boxes
