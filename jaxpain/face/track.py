"""Follows one person's face through a video."""

import math
from collections.abc import Iterable, Iterator

from jaxpain.face import networks
from jaxpain.face.crop import Image
from jaxpain.face.decode import Frame
from jaxpain.face.networks import Mesh, Region, find_mesh
from jaxpain.runtime.threads import prefetch

LOOK_AROUND_SECONDS = 0.5
FORGET_SECONDS = 1.5
FRAMES_AHEAD = 8


class Tracker:
    """Follows the largest face of the first frame that has one. Use one tracker for one video.

    Each frame's region comes from the last frame's mesh. The detectors run when the face is lost,
    and now and then to note where other people are, so that none of them is taken up in its place.
    """

    def __init__(self) -> None:
        self.saw_others = False
        self._region: Region | None = None  # where the person was last seen
        self._following = False
        self._others: list[tuple[Region, float]] = []  # and when each was last seen
        self._looked_at = -math.inf

    def __call__(self, image: Image, time: float) -> Mesh | None:
        return self._step(image, time, self._look_around(image, time))

    def follow(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Mesh | None]]:
        """Tracks `frames` while another thread decodes the next ones and looks for people."""
        scouted = ((frame, self._look_around(frame.pixels, frame.time)) for frame in frames)
        for frame, in_view in prefetch(scouted, FRAMES_AHEAD):
            yield frame, self._step(frame.pixels, frame.time, in_view)

    def _look_around(self, image: Image, time: float) -> list[Region] | None:
        if time - self._looked_at < LOOK_AROUND_SECONDS:
            return None
        self._looked_at = time
        return networks.FAR(image)

    def _step(self, image: Image, time: float, in_view: list[Region] | None) -> Mesh | None:
        mesh = find_mesh(image, self._region) if self._region and self._following else None
        if mesh is None:
            mesh = self._search(image, time)
        else:
            self._region = Region.of_mesh(mesh)
            if in_view is not None:
                self._note_others(image, in_view, time)
        self._following = mesh is not None
        return mesh

    def _search(self, image: Image, time: float) -> Mesh | None:
        faces: list[Region] = []
        for detect in (networks.NEAR, networks.FAR):
            faces += [face for face in detect(image) if not any(map(face.same_face, faces))]
        self._forget(time)
        strangers = [face for face in faces if self._is_other(face)]
        self._remember(strangers, time)
        last = self._region
        candidates = sorted(
            (face for face in faces if face not in strangers),
            key=lambda face: face.distance(last) if last else -face.side,
        )
        for candidate in candidates:
            rough = find_mesh(image, candidate)
            # A detector's box is coarser than a mesh's, so look again as on any later frame.
            mesh = None if rough is None else find_mesh(image, Region.of_mesh(rough))
            if mesh is not None:
                self._region = Region.of_mesh(mesh)
                self._note_others(image, faces, time)
                return mesh
        return None

    def _is_other(self, face: Region) -> bool:
        """Whether `face` is where another person just was, and nearer that than to ours."""
        nearest = min((face.distance(other) for other, _ in self._others), default=math.inf)
        return self._region is not None and nearest < min(1.0, face.distance(self._region))

    def _note_others(self, image: Image, faces: list[Region], time: float) -> None:
        ours = self._region
        others = [
            face
            for face in faces
            if ours and not face.same_face(ours) and find_mesh(image, face) is not None
        ]
        self.saw_others |= bool(others)
        self._forget(time)
        self._remember(others, time)

    def _remember(self, others: list[Region], time: float) -> None:
        unseen = [entry for entry in self._others if not any(map(entry[0].same_face, others))]
        self._others = unseen + [(other, time) for other in others]

    def _forget(self, time: float) -> None:
        self._others = [entry for entry in self._others if time - entry[1] < FORGET_SECONDS]
