"""Follows one person's face through a video."""

import itertools
import math
from collections.abc import Iterable, Iterator

from jaxpain.errors import InputError
from jaxpain.face import checks, networks, search
from jaxpain.face.crop import Image
from jaxpain.face.decode import Frame
from jaxpain.face.networks import Fit, Region, fit_mesh
from jaxpain.runtime.threads import prefetch

LOOK_AROUND_SECONDS = 0.5
COMB_SECONDS = 1.0  # between thorough searches for a face that a glance does not find
FORGET_SECONDS = 1.5
FRAMES_AHEAD = 8


class Tracker:
    """Follows one face by its position. Use one tracker for one video.

    Each frame's region comes from the last frame's mesh. The detectors run when the face is lost,
    and now and then to note where other people are, so that none of them is taken up in its place.
    """

    def __init__(self, face: int | None = None) -> None:
        """`face` counts from 1 at the left, in the first frame with so many, or is the largest."""
        if face is not None and face < 1:
            raise InputError(f"face is {face}. Count the faces from 1, at the left of the picture.")
        self.saw_others = False
        self._face = face
        self._region: Region | None = None  # where the person was last seen
        self._following = False
        self._others: list[tuple[Region, float]] = []  # and when each was last seen
        self._looked_at = self._combed_at = -math.inf

    def __call__(self, image: Image, time: float) -> Fit | None:
        return self._step(image, time, self._look_around(image, time))

    def follow(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Fit | None]]:
        """Tracks `frames` while another thread decodes the next ones and looks for people."""
        scouted = ((frame, self._look_around(frame.pixels, frame.time)) for frame in frames)
        for frame, in_view in prefetch(scouted, FRAMES_AHEAD):
            yield frame, self._step(frame.pixels, frame.time, in_view)

    def _look_around(self, image: Image, time: float) -> list[Region] | None:
        if time - self._looked_at < LOOK_AROUND_SECONDS:
            return None
        self._looked_at = time
        return networks.FAR(image, Region.whole(image))

    def _step(self, image: Image, time: float, in_view: list[Region] | None) -> Fit | None:
        fit = fit_mesh(image, self._region) if self._region and self._following else None
        if fit and self._region and search.has_moved(fit, self._region):
            fit = None  # as after a cut, so it is found afresh
        if fit and in_view is not None and checks.inspect(fit.layer).doubt > 0:
            fit = None
        if fit:
            self._region = Region.of_mesh(fit.mesh)
            if in_view is not None:
                self._note_others(image, in_view, time)
        else:
            fit = self._search(image, time)
        self._following = fit is not None
        return fit

    def _search(self, image: Image, time: float) -> Fit | None:
        last = self._region
        angle = last.angle if last else 0.0
        lists: Iterable[list[Region]] = [search.glance(image, angle)]
        if last:  # a small or covered face escapes a glance, and is still where it was
            lists = [*lists, [last]]
        self._forget(time)
        if time - self._combed_at >= COMB_SECONDS:
            lists = itertools.chain(lists, self._comb(image, angle, time))
        seen: list[Region] = []
        for faces in lists:
            seen += [face for face in faces if not any(map(face.same_face, seen))]
            self._remember([face for face in faces if self._is_other(face)], time)
            if fit := self._choose(image, faces if self._face is None or last else seen):
                self._region = Region.of_mesh(fit.mesh)
                self._note_others(image, seen, time)
                return fit
        return None

    def _comb(self, image: Image, angle: float, time: float) -> Iterator[list[Region]]:
        self._combed_at = time
        yield from search.comb(image, angle)

    def _choose(self, image: Image, faces: list[Region]) -> Fit | None:
        last = self._region
        if last:
            faces = sorted((face for face in faces if not self._is_other(face)), key=last.distance)
        else:
            faces = sorted(faces, key=lambda face: face.centre.real if self._face else -face.side)
        real = filter(None, (search.settle(image, face) for face in faces))
        return next(
            itertools.islice(real, self._face - 1 if self._face and not last else 0, None), None
        )

    def _is_other(self, face: Region) -> bool:
        """Whether `face` is where another person just was, and nearer that than to ours."""
        nearest = min((face.distance(other) for other, _ in self._others), default=math.inf)
        return self._region is not None and nearest < min(1.0, face.distance(self._region))

    def _note_others(self, image: Image, faces: list[Region], time: float) -> None:
        ours = self._region
        others = [
            face for face in faces if ours and not face.same_face(ours) and fit_mesh(image, face)
        ]
        self.saw_others |= bool(others)
        self._forget(time)
        self._remember(others, time)

    def _remember(self, others: list[Region], time: float) -> None:
        unseen = [entry for entry in self._others if not any(map(entry[0].same_face, others))]
        self._others = unseen + [(other, time) for other in others]

    def _forget(self, time: float) -> None:
        self._others = [entry for entry in self._others if time - entry[1] < FORGET_SECONDS]
