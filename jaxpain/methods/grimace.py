"""The movements of a pain face, measured from the face's shape. It is built in, and not trained."""

import functools

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from jaxpain.face.preprocess import View
from jaxpain.methods.base import Model
from jaxpain.methods.grimace_readings import (
    ANGLES,
    CLOSURE,
    MOVEMENTS,
    POSE,
    POSITIONS,
    Readings,
    constants,
    read,
)
from jaxpain.methods.grimace_rest import Rest, find_rest
from jaxpain.methods.scorers import FrameByFrame, Scorer, Scores
from jaxpain.runtime.files import Arrays, Settings
from jaxpain.runtime.threads import parallel_map
from jaxpain.scales import Scale

GRIMACE = Scale("grimace", 0, 16)
STRONGEST = 5
FPS = 15
# A running median drops what lasts under half its window: a syllable, or for the lids a blink.
SUSTAINED, LONGER_THAN_A_BLINK = 7, 15  # frames
CLOSING, CLOSED = 0.5, 0.25  # the gap between the lids, as a share of that at rest
CLEAR = 2  # the strength at which a movement is beyond doubt
STREAM_MEMORY = 60 * FPS  # the frames in which a stream looks for rest
NOTE = (
    "grimace is measured from the shape of the face. It has not been compared with FACS coders, "
    "and it is not a measure of pain."
)


class Grimace(Model):
    scores_one_frame = takes_reference = True
    activity = "grimacing"

    def __init__(self) -> None:
        self.scales = [GRIMACE]
        self.curve_scales = [GRIMACE, *(Scale(name, 0, STRONGEST) for name in MOVEMENTS)]

    @property
    def view(self) -> View:
        return "head"

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> Readings:
        pairs = zip(faces, landmarks, strict=True)
        return np.array([*parallel_map(lambda pair: read(*pair), pairs)], np.float32)

    def score(self, features: Readings, reference: Readings | None = None) -> Scores:
        rest = find_rest(features, reference)
        strengths = movements(features, rest)
        curves = {
            GRIMACE.name: grimace(strengths),
            **dict(zip(MOVEMENTS, strengths.clip(max=STRONGEST).T, strict=True)),
            **dict(zip(POSE, features[:, ANGLES].T.astype(float), strict=True)),
        }
        return Scores({GRIMACE.name: float(curves[GRIMACE.name].max())}, curves, [rest.remark])

    def scorer(self, longest_clip: int, reference: Readings | None) -> Scorer:
        pool = functools.partial(self.score, reference=reference)
        return FrameByFrame(lambda readings: readings, pool, STREAM_MEMORY)

    def store(self) -> tuple[Settings, Arrays]:
        return {}, {}

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Model:
        return cls()


def movements(readings: Readings, rest: Rest) -> Float[np.ndarray, "frames 6"]:
    """Each sustained movement from rest: 0 for none, and `STRONGEST` for its full reach."""
    positions = readings[:, POSITIONS].astype(float)
    strengths = (running_median(positions, SUSTAINED) - rest.positions) / constants().full
    gap = running_median(positions[:, CLOSURE], LONGER_THAN_A_BLINK) / rest.positions[CLOSURE]
    strengths[:, CLOSURE] = np.interp(gap, (CLOSED, CLOSING), (1, 0))
    return STRONGEST * strengths.clip(min=0)


def grimace(strengths: Float[np.ndarray, "frames 6"]) -> Float[np.ndarray, " frames"]:
    """PSPI's sum, less what a smile or closed eyes bring with them."""
    brows, eyes, nose, lip, closure, _ = strengths.clip(max=STRONGEST).T
    closed, smile = closure / STRONGEST, strengths[:, -1]
    # Closing the eyes draws the lower lids up, so then only lowered brows show an effort.
    effort = np.maximum(1 - closed, (brows / CLEAR).clip(max=1))
    # A smile narrows the eyes and lifts the nose and lip too, but it leaves the brows alone.
    only_smiling = ((smile - brows) / CLEAR).clip(0, 1)
    return (brows + effort * (eyes + np.maximum(nose, lip))) * (1 - only_smiling) + closed


def running_median(values: np.ndarray, frames: int) -> np.ndarray:
    """Along the first axis. The ends repeat the nearest whole window, so no blink counts there."""
    frames = min(frames, len(values))
    medians = np.median(sliding_window_view(values, frames, axis=0), axis=-1)
    return medians[(np.arange(len(values)) - frames // 2).clip(0, len(medians) - 1)]
