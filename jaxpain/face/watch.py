"""Turns the frames of a new recording into faces as the training data has them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from jaxpain.face.calibrate import LandmarkMap
from jaxpain.face.crop import Face, Image
from jaxpain.face.decode import Frame
from jaxpain.face.landmarks import Shapes
from jaxpain.face.quality import Limits
from jaxpain.face.resample import Clock
from jaxpain.face.track import Tracker

FACES_AT_ONCE = 32


@dataclass
class Sighting:
    """What one frame showed."""

    time: float
    ticks: int  # how often the model is to see it
    points: Shapes | None = None
    objection: str | None = None
    face: Face | None = None

    @property
    def is_usable(self) -> bool:
        return self.points is not None and self.objection is None


class Watcher:
    def __init__(
        self,
        fps: float,
        to_points: LandmarkMap,
        limits: Limits,
        view: Callable[[Image, Shapes], Face] | None,
    ) -> None:
        self.tracker, self._clock = Tracker(), Clock(fps)
        self._to_points, self._limits, self._view = to_points, limits, view

    def look(self, frame: Frame) -> Sighting:
        seen = Sighting(frame.time, self._clock.ticks(frame.time))
        if (mesh := self.tracker(frame.pixels, frame.time)) is not None:
            seen.points = self._to_points(mesh).astype(np.float32)
            seen.objection = self._limits.objection(frame.pixels, seen.points)
            if self._view and seen.ticks and seen.is_usable:
                seen.face = self._view(frame.pixels, seen.points)
        return seen


def in_batches(sightings: Iterable[Sighting]) -> Iterator[list[Sighting]]:
    batch: list[Sighting] = []
    faces = 0
    for seen in sightings:
        batch.append(seen)
        faces += seen.is_usable and seen.ticks > 0
        if faces == FACES_AT_ONCE or len(batch) == 8 * FACES_AT_ONCE:
            yield batch
            batch, faces = [], 0
    yield batch
