"""Decides which frames show a face that can be read, and whether a recording has enough of them.

The limits are the same for every study, so training leaves out exactly what prediction does.
"""

from collections import Counter

import numpy as np

from jaxpain.face.crop import Face
from jaxpain.face.landmarks import NOSE_TIP, Shapes, align, eye_distance

USED, NO_FACE = "used", "no face found"
LEAST_EYE_DISTANCE = 20  # pixels
MOST_TURN = 0.5  # how far the nose is to one side, in eye distances
LEAST_CONTRAST = 3.0


def judge(crop: Face, points: Shapes) -> str:
    """`USED`, or the reason to leave the frame out."""
    if eye_distance(points) < LEAST_EYE_DISTANCE:
        return "face too small"
    if np.abs(align(points)[NOSE_TIP, 0]) > MOST_TURN:
        return "face turned away"
    if crop[56:168, 56:168, 1].std() < LEAST_CONTRAST:
        return "face too dark"
    return USED


def refusal(verdicts: Counter[str]) -> str | None:
    """Why a recording whose frames were judged so gets no score, if it gets none."""
    faces = Counter({verdict: n for verdict, n in verdicts.items() if verdict != NO_FACE})
    if not faces.total():
        return NO_FACE
    if faces[USED] < faces.total() / 2:
        return next(verdict for verdict, _ in faces.most_common() if verdict != USED)
    return None
