"""What every reader returns: a study's clips, which know how to read their pixels and labels."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxpain.data.frame_labels import END_MISMATCH, FrameLabels
from jaxpain.data.readers import face_tables
from jaxpain.data.readers.folders import children
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.decode import Frame, Wanted
from jaxpain.face.landmarks import Shapes, is_face
from jaxpain.face.measures import Measures
from jaxpain.runtime import files
from jaxpain.scales import Scale

ROUNDING_SECONDS = 1.0  # by which a segment may run past its video


@dataclass(frozen=True, eq=False)
class Recording:
    """A video, a photograph or a folder of frames, with any landmarks of it; or a face table."""

    path: Path
    files: Sequence[files.PathLike]  # everything that the two functions read
    frames: Callable[[Wanted], Iterator[Frame]]  # in the source's own numbering
    landmarks: Callable[[], Mapping[int, Shapes]] | None = None  # if None, the tracker finds them
    fps: float | None = None  # as stated for a folder or a raw stream, which have no timestamps
    is_table: bool = False  # its frames have another tool's measures, and no pixels

    @classmethod
    def of(cls, path: Path, fps: float | None = None) -> Recording:
        stated: dict[str, Any] = {} if fps is None else {"fps": fps}
        if face_tables.is_table(path):
            return cls(
                path, [path], partial(face_tables.read_frames, path, **stated), None, fps, True
            )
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
    # By frame, the landmarks of its usable frames, if it has been tracked and judged before.
    track: Mapping[int, Shapes] | None = field(default=None, compare=False)

    def holds(self, time: float) -> bool:
        return self.start <= time < self.end

    def frames(self, is_wanted: Wanted = lambda time: True) -> Iterator[Frame]:
        """Decodes the recording up to the segment's end. For several segments, use `deal`."""
        frames = self.recording.frames(lambda time: self.holds(time) and is_wanted(time))
        until_end = itertools.takewhile(lambda frame: frame.time < self.end, frames)
        return (frame for frame in until_end if self.holds(frame.time))

    def require_filmed(self, frames: int, seconds: float) -> None:
        """`frames` is how many it turned out to hold, and `seconds` when the recording ended."""
        if not frames or seconds + ROUNDING_SECONDS < self.end < math.inf:
            raise InputError(
                f"{self.recording.path} ends at {seconds:.1f} s, so it has no segment from "
                f"{self.start:g} to {self.end:g} s. Correct start and end."
            )


def deal(
    recording: Recording, segments: Sequence[Segment]
) -> Iterator[tuple[Frame, list[int], list[int]]]:
    """Decodes `recording` once, for all of its `segments`.

    With each frame come the places of the segments that hold it, and of those that it ends.
    """
    waiting = deque(sorted(range(len(segments)), key=lambda place: segments[place].start))
    begun: list[int] = []

    def is_next(time: float) -> bool:
        return bool(waiting) and segments[waiting[0]].start <= time

    def is_wanted(time: float) -> bool:
        return is_next(time) or any(segments[place].holds(time) for place in begun)

    for frame in recording.frames(is_wanted):
        while is_next(frame.time):
            begun.append(waiting.popleft())
        ended = [place for place in begun if not segments[place].holds(frame.time)]
        begun = [place for place in begun if place not in ended]
        yield frame, list(begun), ended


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

    @property
    def has_tables(self) -> bool:
        return any(clip.segment.recording.is_table for clip in self.clips)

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


def unlike_tables(measures: Mapping[Path, Measures | None]) -> list[str]:
    """A model takes one set of measures. Those of most of a study's tables are taken as meant."""
    tables = {path: own for path, own in measures.items() if own}
    faults = []
    for usual, _ in Counter(tables.values()).most_common(1):
        example = next(path for path, own in tables.items() if own == usual)
        for path, own in tables.items():
            if own != usual:
                lesser, fuller = (path, example) if own.difference(usual) else (example, path)
                faults.append(
                    f"{lesser} {tables[lesser].difference(tables[fuller])}, unlike {fuller}. "
                    "Export all the tables with one tool and the same options."
                )
    return faults


def usual_frame_rate(
    videos: Iterable[Path], stated: Mapping[Path, float | None] | None = None
) -> float:
    """The median rate of the first videos that open or have a `stated` one, and at most 30."""
    rates = []
    for video in itertools.islice((path for path in videos if not decode.is_image(path)), 25):
        try:
            measure = face_tables.frame_rate if face_tables.is_table(video) else decode.frame_rate
            rates.append((stated or {}).get(video) or measure(video) or decode.UNSTATED_RATE)
        except InputError:
            continue  # named when the clip is read
    return float(np.clip(np.round(np.median(rates or decode.UNSTATED_RATE)), 1, 30))
