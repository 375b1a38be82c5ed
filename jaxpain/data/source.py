"""What every reader returns: a study's clips, which know how to read their pixels and labels."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxpain.data.readers.folders import children
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.decode import Frame, Wanted
from jaxpain.face.landmarks import Shapes, is_face
from jaxpain.runtime import files
from jaxpain.scales import ACTION_UNITS, Scale

END_MISMATCH = 5  # frames by which a file of landmarks or labels may run past its video
ROUNDING_SECONDS = 1.0  # by which a segment may


@dataclass(frozen=True, eq=False)
class Recording:
    """A video, a photograph or a folder of frames, with any landmarks that came with it."""

    path: Path
    files: Sequence[files.PathLike]  # everything that the two functions read
    frames: Callable[[Wanted], Iterator[Frame]]  # in the source's own numbering
    landmarks: Callable[[], Mapping[int, Shapes]] | None = None  # if None, the tracker finds them
    fps: float | None = None  # as stated for a folder or a raw stream, which have no timestamps

    @classmethod
    def of(cls, path: Path, fps: float | None = None) -> Recording:
        stated: dict[str, Any] = {} if fps is None else {"fps": fps}
        frames = partial(decode.read_frames, path, **stated)
        return cls(path, children(path) or [path], frames, fps=fps)

    def require_inside(self, points: Shapes | None, frame: Frame) -> None:
        if self.landmarks and points is not None and is_face(points):
            centre = points.mean(axis=0)
            if not ((centre >= 0) & (centre <= frame.pixels.shape[1::-1])).all():
                raise InputError(
                    f"The landmarks of {self.path}, frame {frame.index}, lie outside its picture. "
                    "Give them in pixels of the upright video, at its own size."
                )

    def require_filmed(self, landmarks: Mapping[int, Shapes], last_frame: int) -> None:
        if max(landmarks, default=0) > last_frame + END_MISMATCH:
            raise InputError(
                f"The landmarks in {self.files[-1]} run to frame {max(landmarks)}, but {self.path} "
                f"ends at frame {last_frame}. Check that the two belong together."
            )


@dataclass(frozen=True)
class Segment:
    """The part of a recording from `start` to `end` seconds."""

    recording: Recording
    start: float = 0.0
    end: float = math.inf
    face: int | None = None  # which to follow, from the left and from 1; None is the largest

    def holds(self, time: float) -> bool:
        return self.start <= time < self.end

    def require_filmed(self, frames: int, seconds: float) -> None:
        """`frames` is how many it turned out to hold, and `seconds` when the recording ended."""
        if not frames or seconds + ROUNDING_SECONDS < self.end < math.inf:
            raise InputError(
                f"{self.recording.path} ends at {seconds:.1f} s, so it has no segment from "
                f"{self.start:g} to {self.end:g} s. Correct start and end."
            )


@dataclass
class FrameLabels:
    """The labels of some frames. NaN marks what is not known."""

    frame: Int[np.ndarray, " n"]  # ascending, in the source's own numbering
    pspi: Float[np.ndarray, " n"]
    action_units: Float[np.ndarray, "n 10"]

    @classmethod
    def blank(cls, frames: Iterable[int]) -> FrameLabels:
        frame = np.fromiter(frames, np.int64)
        shapes = [len(frame), (len(frame), len(ACTION_UNITS))]
        return cls(frame, *(np.full(shape, np.nan, np.float32) for shape in shapes))

    def at(self, frames: np.ndarray) -> FrameLabels:
        found, known = FrameLabels.blank(frames), np.isin(frames, self.frame)
        rows = np.searchsorted(self.frame, frames[known])
        found.pspi[known], found.action_units[known] = self.pspi[rows], self.action_units[rows]
        return found


@dataclass
class Clip:
    """One row of a study."""

    subject: str
    name: str
    scores: dict[str, float]
    segment: Segment
    labels: Callable[[int], FrameLabels] | None = None  # takes the recording's number of frames
    label_files: Sequence[files.PathLike] = ()
    reference: Segment | None = None  # the same person at rest
    # For a clip that is a file a frame: a clip for each, so that every bad file can be named.
    pieces: Callable[[], Iterator["Clip"]] | None = None
    file: str = ""  # its video's path from the manifest
    columns: dict[str, str] = field(default_factory=dict)  # the row's other cells, by heading


@dataclass
class Source:
    layout: str
    fps: float
    scales: list[Scale] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # shown with every result
    table: Path | None = None  # the manifest
    columns: dict[str, str] = field(default_factory=dict)  # what each heading was taken for
    synthetic: bool = False
    partial_pspi: bool = False
    has_own_mean_shape: bool = False  # the mean of its landmarks, in place of the fixed one

    def segments(self) -> dict[Recording, list[Segment]]:
        """What is to be read of each recording, so that none is decoded twice."""
        wanted: dict[Recording, list[Segment]] = {}
        listed = (segment for clip in self.clips for segment in (clip.segment, clip.reference))
        for segment in dict.fromkeys(filter(None, listed)):
            wanted.setdefault(segment.recording, []).append(segment)
        return wanted

    def reading(self) -> list[str]:
        """Lines that say which column was taken for what."""
        lines = [f"  {heading}: {use}" for heading, use in self.columns.items()]
        return [f"Columns of {self.table}:", *lines] if lines else []


def usual_frame_rate(
    videos: Iterable[Path], stated: Mapping[Path, float | None] | None = None
) -> float:
    """The median rate of the first videos that open or have a `stated` one, and at most 30."""
    rates = []
    for video in itertools.islice((path for path in videos if not decode.is_image(path)), 25):
        try:
            rates.append((stated or {}).get(video) or decode.frame_rate(video))
        except InputError:
            continue  # named when the clip is read
    return float(np.clip(np.round(np.median(rates or decode.UNSTATED_RATE)), 1, 30))
