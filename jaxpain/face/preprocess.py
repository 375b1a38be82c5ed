"""The one path from frames to faces. A build stores what it gives, and `predict` streams it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from jaxpain.face import judge
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.face.crop import Face, crop
from jaxpain.face.decode import Frame
from jaxpain.face.landmarks import Shapes, is_face
from jaxpain.face.register import Registration
from jaxpain.face.resample import Resampler
from jaxpain.face.track import Tracker

View = Literal["registered", "crop"]
VIEWS: tuple[View, ...] = ("registered", "crop")


@dataclass
class TrackedFrame:
    """What one frame showed."""

    index: int
    time: float
    repeats: int  # how often it occurs at the model's frame rate
    verdict: str = judge.NO_FACE  # `judge.USED`, or why it is left out
    landmarks: Shapes | None = None
    faces: dict[View, Face] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        """How many rows of features it gives."""
        return self.repeats if self.verdict == judge.USED else 0


class Preprocessor:
    """Resamples, tracks, judges and cuts out the faces of one recording, a frame at a time."""

    def __init__(
        self,
        fps: float,
        register: Registration,
        views: Collection[View] = VIEWS,
        to_points: LandmarkMap = NO_CORRECTION,
        landmarks: Mapping[int, Shapes] | None = None,
    ) -> None:
        """A recording that comes with `landmarks`, by frame, is neither tracked nor judged."""
        self.verdicts: Counter[str] = Counter()
        self._resampler, self._register, self._views = Resampler(fps), register, views
        self._to_points, self._landmarks = to_points, landmarks
        self._tracker = Tracker()

    @property
    def saw_others(self) -> bool:
        return self._tracker.saw_others

    def __call__(self, frame: Frame) -> TrackedFrame:
        tracked = TrackedFrame(frame.index, frame.time, self._resampler.repeats(frame.time))
        if (points := self._locate(frame)) is not None:
            tracked.landmarks, cut = points, crop(frame.pixels, points)
            tracked.verdict = judge.judge(cut, points) if self._landmarks is None else judge.USED
            for view in self._views if tracked.rows else ():
                tracked.faces[view] = (
                    cut if view == "crop" else self._register(frame.pixels, points)
                )
        self.verdicts[tracked.verdict] += 1
        return tracked

    def _locate(self, frame: Frame) -> Shapes | None:
        if self._landmarks is None:
            mesh = self._tracker(frame.pixels, frame.time)
            return None if mesh is None else self._to_points(mesh).astype(np.float32)
        points = self._landmarks.get(frame.index)
        # UNBC has black frames that carry landmarks and labels.
        is_shown = points is not None and is_face(points) and frame.pixels.any()
        return np.asarray(points, np.float32) if is_shown else None
