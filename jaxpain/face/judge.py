"""Decides which frames show a face that can be read, and whether a recording has enough of them.

The limits are the same for every study, so training leaves out exactly what prediction does.
"""

import math
from collections import Counter

import cv2
import numpy as np
from jaxtyping import Float

from jaxpain.face import checks
from jaxpain.face.crop import Image
from jaxpain.face.landmarks import NOSE_TIP, Shapes, align, eye_distance
from jaxpain.face.networks import MESH_TO_66, Fit

USED, NO_FACE, STRANGER = "used", "no face found", "another person"
LEAST_EYE_DISTANCE = 20  # pixels
MOST_TURN = 0.55  # how far the nose is to one side, in eye distances
MOST_OUTSIDE = 0.1  # the share of the brows, eyes, nose and mouth that may be out of the picture
LEAST_CONTRAST = 2.0  # as a multiple of the noise
MOST_COVER = 0.09
BLURRED_EYE_DISTANCE = 40  # pixels: in a smaller face, blur alone reads as twice that cover
MOST_LEFT_OUT = 0.4  # the share of a recording's faces
# Likenesses are compared by their cosine. While a face is hidden, its expression can change.
SAME_PERSON, SAME_AFTER_A_GAP, SAME_AFTER_A_STRANGER = 0.68, 0.5, 0.75
GAP_SECONDS = 0.2
SAME_IN_ONE_PHOTOGRAPH = 0.3
NEW_LOOK, LOOKS_KEPT = 0.9, 256
Looks = Float[np.ndarray, "looks 64"]
ROUGHNESS = np.outer([1, -2, 1], [1, -2, 1]) / 6  # leaves noise, and little of a picture


class Judge:
    """Judges the frames of one recording in turn. The person is whoever is first seen clearly."""

    def __init__(self) -> None:
        self.looks: Looks = np.zeros((0, 64), np.float32)  # the ways that the person has looked
        self._seen_at, self._stranger_in_view, self._steadiness = -math.inf, False, 1.0

    def __call__(self, image: Image, fit: Fit, time: float) -> str:
        """`USED`, or the reason to leave the frame out."""
        return _flaw(image, fit) or (USED if self._is_same(fit, time) else STRANGER)

    def _is_same(self, fit: Fit, time: float) -> bool:
        likeness = checks.likeness(fit.layer)
        nearest = np.max(self.looks @ likeness, initial=-1)
        # A face that was already changing fast may go on doing so.
        needed = max(SAME_PERSON * self._steadiness, SAME_AFTER_A_GAP)
        needed = SAME_AFTER_A_GAP if time - self._seen_at > GAP_SECONDS else needed
        needed = SAME_AFTER_A_STRANGER if self._stranger_in_view else needed
        self._stranger_in_view = bool(len(self.looks)) and nearest < needed
        if self._stranger_in_view:
            return False
        self._seen_at, self._steadiness = time, nearest if len(self.looks) else 1
        if nearest < NEW_LOOK:  # the oldest are kept too, since they are the surest
            kept = self.looks if len(self.looks) < LOOKS_KEPT else self.looks[::2]
            self.looks = np.vstack([kept, likeness])
        return True


def is_someone_else(looks: Looks, other: Looks, frames: int) -> bool:
    """Whether `other` plainly shows another person than a recording of `frames` with `looks`."""
    needed = SAME_AFTER_A_GAP if frames > 1 else SAME_IN_ONE_PHOTOGRAPH
    return bool(len(looks) and len(other) and (looks @ other.T).max() < needed)


def refusal(verdicts: Counter[str]) -> str | None:
    """Why a recording whose frames were judged so gets no score, if it gets none."""
    faces = Counter({verdict: n for verdict, n in verdicts.items() if verdict != NO_FACE})
    if not faces.total():
        return NO_FACE
    if faces.total() - faces[USED] > MOST_LEFT_OUT * faces.total():
        return next(verdict for verdict, _ in faces.most_common() if verdict != USED)
    return None


def shares(verdicts: Counter[str]) -> list[str]:
    """How much of a recording was used, and why the rest was not. Empty if all of it was."""
    reasons = [f"{reason}: {n}" for reason, n in verdicts.most_common() if reason != USED]
    share = math.floor(100 * verdicts[USED] / verdicts.total())
    return [f"{share}% of {verdicts.total()} frames usable ({', '.join(reasons)})"] * bool(reasons)


def contrast(image: Image, points: Shapes) -> float:
    """How far the features of a face stand out from the camera's noise, whatever its skin is."""
    box = np.array([points[17:].min(axis=0), points[17:].max(axis=0)])
    (left, top), (right, bottom) = box.clip(min=0).astype(int)
    step = max((right - left) // 64, 1)
    face = image[top:bottom:step, left:right:step] @ np.full(3, 1 / 3, np.float32)
    if min(face.shape) < 3:
        return 0.0
    noise = 1.25 * np.abs(cv2.filter2D(face, -1, ROUGHNESS)).mean()
    signal = cv2.resize(face, (12, 12), interpolation=cv2.INTER_AREA).std()
    return float(signal / np.hypot(noise, 1))  # rounding and compression cost about one grey level


def _flaw(image: Image, fit: Fit) -> str | None:
    points = fit.mesh[MESH_TO_66]
    if (eyes := eye_distance(points)) < LEAST_EYE_DISTANCE:
        return "face too small"
    if ((points[17:] < 0) | (points[17:] > image.shape[1::-1])).any(axis=1).mean() > MOST_OUTSIDE:
        return "face partly out of view"
    if contrast(image, points) < LEAST_CONTRAST:
        return "face too dark"
    cover, doubt = checks.inspect(fit.layer)
    if doubt > 0:
        return "false landmarks"
    if np.abs(align(points)[NOSE_TIP, 0]) > MOST_TURN:
        return "face turned away"
    allowed = MOST_COVER * (2 if eyes < BLURRED_EYE_DISTANCE else 1)
    return "face covered" if cover > allowed else None
