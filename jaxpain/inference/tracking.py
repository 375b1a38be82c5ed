"""One pass over a recording, which gives the tracked frames of each of its segments in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jaxpain.data.source import Recording, Segment, deal
from jaxpain.face.decode import Frame
from jaxpain.face.measures import Measures, require_measures
from jaxpain.face.preprocess import Preprocessor, TrackedFrame
from jaxpain.face.track import FRAMES_AHEAD
from jaxpain.runtime import progress
from jaxpain.runtime.threads import prefetch

FACES_AT_ONCE = 32
BATCHES_AHEAD = 8  # so that tracking goes on while the backbone compiles


class Batch(NamedTuple):
    place: int  # of its segment
    preprocess: Preprocessor
    frames: list[TrackedFrame]
    is_last: bool


@dataclass
class Pass:
    """Decoding and tracking each run on a thread of their own, ahead of whoever iterates."""

    recording: Recording
    segments: Sequence[Segment]
    preprocessor: Callable[[Segment], Preprocessor]
    measures: Measures | None  # what the model takes in place of pictures
    # What the whole recording turned out to hold:
    filmed: int = 0
    last_frame: int = 0
    seconds: float = 0.0

    def __iter__(self) -> Iterator[Batch]:
        dealt = prefetch(deal(self.recording, self.segments), FRAMES_AHEAD)
        return prefetch(self._batches(progress.bar(self.recording.path.name, dealt)), BATCHES_AHEAD)

    def _batches(self, dealt: Iterable[tuple[Frame, list[int], list[int]]]) -> Iterator[Batch]:
        begun: dict[int, tuple[Preprocessor, list[TrackedFrame]]] = {}
        for frame, holding, ended in dealt:
            if not self.filmed:
                given = frame.measured.measures if frame.measured else None
                require_measures(self.recording.path, given, self.measures)
            self.filmed, self.last_frame, self.seconds = self.filmed + 1, frame.index, frame.time
            for place in begun.keys() & ended:
                yield Batch(place, *begun.pop(place), is_last=True)
            for place in holding:
                if place not in begun:
                    begun[place] = self.preprocessor(self.segments[place]), []
                preprocess, frames = begun[place]
                frames.append(preprocess(frame))
                if preprocess.takes_landmarks:
                    self.recording.require_inside(frames[-1].landmarks, frame)
                if _is_full(frames):
                    yield Batch(place, preprocess, frames, is_last=False)
                    begun[place] = preprocess, []
        for place, (preprocess, frames) in begun.items():
            yield Batch(place, preprocess, frames, is_last=True)


def _is_full(batch: list[TrackedFrame]) -> bool:
    faces = sum(tracked.rows > 0 for tracked in batch)
    return faces == FACES_AT_ONCE or len(batch) == 8 * FACES_AT_ONCE
