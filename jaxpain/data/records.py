"""The faces of one segment on disk: a file of packed pictures end to end, and an index beside it.

A face table has no pictures, so its values are in the index and the file is empty.
They depend on no score and on no other video, so a study that is edited or grows keeps them.
"""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np
from etils import epath
from jaxtyping import Int

from jaxpain.data.pictures import pack
from jaxpain.data.source import Recording, Segment, deal
from jaxpain.face.decode import Frame
from jaxpain.face.judge import Looks
from jaxpain.face.landmarks import POINTS, Shapes
from jaxpain.face.measures import Measures
from jaxpain.face.preprocess import VIEWS, Preprocessor
from jaxpain.face.register import Registration
from jaxpain.runtime import files

SUFFIX = ".faces"
NO_LANDMARKS = np.full((POINTS, 2), np.nan, np.float32)


@dataclass
class Record:
    """The index of a segment's faces."""

    rows: files.Arrays  # frame, time, landmarks, and the start and length of each view's picture
    pixels: str  # a digest of the faces
    verdicts: Counter[str]
    saw_others: bool
    looks: Looks  # of the person, for telling a reference of someone else
    filmed: int  # frames in the whole recording
    measures: Measures | None  # of a face table, whose rows also have `values`


def read_record(path: epath.Path) -> Record | None:
    """None if the record is missing or not whole."""
    rows = files.read_arrays(path.with_suffix(".index"))
    if rows is None or not path.exists():
        return None
    if path.stat().length != rows["spans"].sum(axis=-1).max(initial=0):
        return None
    facts = json.loads(rows.pop("facts").tobytes())
    looks = rows.pop("looks")
    facts["verdicts"] = Counter(facts["verdicts"])
    facts["measures"] = facts["measures"] and Measures.of(**facts["measures"])
    return Record(rows, looks=looks, **facts)


def read_faces(path: epath.Path, spans: Int[np.ndarray, "faces 2"]) -> Iterator[bytes]:
    with path.open("rb") as file:
        for start, length in spans.tolist():
            file.seek(start)
            yield file.read(length)


def write_records(
    recording: Recording, paths: Mapping[Segment, epath.Path], fps: float, register: Registration
) -> None:
    """Decodes `recording` once. Each segment is tracked by itself, as `predict` would track it."""
    landmarks = recording.landmarks() if recording.landmarks else None
    segments, writers, filmed = list(paths), dict[int, _Writer](), 0
    with contextlib.ExitStack() as opened:
        for frame, holding, ended in deal(recording, segments):
            filmed += 1
            for place in holding:
                if place not in writers:
                    face = segments[place].face
                    preprocess = Preprocessor(fps, register, landmarks=landmarks, face=face)
                    writers[place] = _Writer(recording, preprocess, paths[segments[place]])
                    opened.push(writers[place].files)
                writers[place].add(frame)
            for place in writers.keys() & ended:
                writers[place].files.close()
    recording.require_filmed(landmarks or {}, frame.index)
    for place, segment in enumerate(segments):
        frames = writers[place].preprocess.verdicts.total() if place in writers else 0
        segment.require_filmed(frames, frame.time)
        writers[place].write_index(filmed)


class _Writer:
    def __init__(self, recording: Recording, preprocess: Preprocessor, path: epath.Path) -> None:
        self.preprocess, self._recording, self._path = preprocess, recording, path
        self.files = contextlib.ExitStack()
        scratch = self.files.enter_context(files.atomic(path))
        self._file = self.files.enter_context(scratch.open("wb"))
        self._rows: list[tuple[int, float, Shapes, list[tuple[int, int]]]] = []
        self._pixels, self._length = hashlib.sha256(), 0
        self._measures: Measures | None = None
        self._values: list[np.ndarray] = []

    def add(self, frame: Frame) -> None:
        tracked = self.preprocess(frame)
        if not tracked.rows:
            return
        if measured := tracked.measured:
            self._measures = measured.measures
            self._values += [measured.values] * tracked.rows
            content, spans = measured.values.tobytes(), [(0, 0)] * len(VIEWS)
        else:
            self._recording.require_inside(tracked.landmarks, frame)
            pictures, spans = [pack(tracked.faces[view]) for view in VIEWS], []
            for picture in pictures:
                spans.append((self._length, len(picture)))
                self._length += self._file.write(picture)
            content = b"".join(pictures)
        points = NO_LANDMARKS if tracked.landmarks is None else tracked.landmarks
        for _ in range(tracked.rows):
            self._pixels.update(content)
            self._rows.append((frame.index, frame.time, points, spans))

    def write_index(self, filmed: int) -> None:
        """Written last, it marks the record as whole."""
        frame, time, landmarks, spans = ([row[n] for row in self._rows] for n in range(4))
        facts = {
            "pixels": self._pixels.digest()[:8].hex(),
            "verdicts": self.preprocess.verdicts,
            "saw_others": self.preprocess.saw_others,
            "filmed": filmed,
            "measures": self._measures and asdict(self._measures),
        }
        index = {
            "frame": np.array(frame, np.int64),
            "time": np.array(time, np.float64),
            "landmarks": np.array(landmarks, np.float32).reshape(-1, POINTS, 2),
            "spans": np.array(spans, np.int64).reshape(-1, len(VIEWS), 2),
            "looks": self.preprocess.looks,
            "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
        }
        if self._measures:
            index["values"] = np.array(self._values)
        files.write_arrays(self._path.with_suffix(".index"), index)
