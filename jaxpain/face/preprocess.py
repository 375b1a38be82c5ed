"""The one path from frames to faces. A build stores what it gives, and `predict` streams it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from jaxpain.face import head, judge
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.face.crop import Face, Image, crop
from jaxpain.face.decode import Frame
from jaxpain.face.landmarks import Shapes, is_face
from jaxpain.face.measures import Measured
from jaxpain.face.register import Registration
from jaxpain.face.resample import Resampler
from jaxpain.face.track import Tracker

View = Literal["registered", "crop", "head"]
VIEWS: tuple[View, ...] = ("registered", "crop")  # those that a build stores
Cut = Callable[[Image, Shapes], Face]


@dataclass
class TrackedFrame:
    """What one frame showed."""

    index: int
    time: float
    repeats: int  # how often it occurs at the model's frame rate
    verdict: str = judge.NO_FACE  # `judge.USED`, or why it is left out
    landmarks: Shapes | None = None
    faces: dict[View, Face] = field(default_factory=dict)
    measured: Measured | None = None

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
        face: int | None = None,
    ) -> None:
        """A recording that comes with `landmarks`, by frame, is neither tracked nor judged.

        Nor is a face table. `face` chooses among several, as for `Tracker`.
        """
        self.verdicts: Counter[str] = Counter()
        cuts: dict[View, Cut] = {"registered": register, "crop": crop, "head": head.cut}
        self._resampler, self._cuts = Resampler(fps), {view: cuts[view] for view in views}
        self._to_points, self._landmarks = to_points, landmarks
        self._tracker, self._judge = Tracker(face), judge.Judge()
        self._table_has_others = False
        self.takes_landmarks = landmarks is not None

    @property
    def saw_others(self) -> bool:
        return self._tracker.saw_others or self._table_has_others

    @property
    def looks(self) -> judge.Looks:
        return self._judge.looks

    def __call__(self, frame: Frame) -> TrackedFrame:
        repeats = self._resampler.repeats(frame.time)
        if measured := frame.measured:
            self.verdicts[measured.verdict] += 1
            self._table_has_others = measured.saw_others
            found = measured.verdict, measured.landmarks
            return TrackedFrame(frame.index, frame.time, repeats, *found, measured=measured)
        tracked = TrackedFrame(frame.index, frame.time, repeats, *self._locate(frame))
        self.verdicts[tracked.verdict] += 1
        if tracked.rows and tracked.landmarks is not None:
            for view, cut in self._cuts.items():
                tracked.faces[view] = cut(frame.pixels, tracked.landmarks)
        return tracked

    def _locate(self, frame: Frame) -> tuple[str, Shapes | None]:
        if self._landmarks is None:
            if fit := self._tracker(frame.pixels, frame.time):
                points = self._to_points(fit.mesh).astype(np.float32)
                return self._judge(frame.pixels, fit, frame.time), points
            return judge.NO_FACE, None
        given = self._landmarks.get(frame.index)
        # UNBC has black frames that carry landmarks and labels.
        if given is not None and is_face(given) and cv2.hasNonZero(frame.pixels.ravel()):
            return judge.USED, given.astype(np.float32)
        return judge.NO_FACE, None
