"""The faces of one segment on disk: a file of PNG pictures end to end, and an index beside it.

They depend on no score and on no other video, so a study that is edited or grows keeps them.
"""

import contextlib
import hashlib
import json
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from etils import epath
from jaxtyping import Int

from jaxpain.data.source import Recording, Segment
from jaxpain.face.crop import Face
from jaxpain.face.decode import Frame
from jaxpain.face.judge import Looks
from jaxpain.face.landmarks import POINTS, Shapes
from jaxpain.face.preprocess import VIEWS, Preprocessor
from jaxpain.face.register import Registration
from jaxpain.runtime import files

SUFFIX = ".faces"


@dataclass
class Record:
    """The index of a segment's faces."""

    rows: files.Arrays  # frame, time, landmarks, and the start and length of each view's picture
    pixels: str  # a digest of the faces
    verdicts: Counter[str]
    saw_others: bool
    looks: Looks  # of the person, for telling a reference of someone else
    filmed: int  # frames in the whole recording


def read_record(path: epath.Path) -> Record | None:
    """None if the record is missing or not whole."""
    rows = files.read_arrays(path.with_suffix(".index"))
    if rows is None or not path.exists():
        return None
    if path.stat().length != rows["spans"].sum(axis=-1).max(initial=0):
        return None
    facts = json.loads(rows.pop("facts").tobytes())
    looks = rows.pop("looks")
    return Record(rows, looks=looks, **facts | {"verdicts": Counter(facts["verdicts"])})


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
    waiting = deque(sorted(paths, key=lambda segment: segment.start))
    writing: dict[Segment, _Writer] = {}
    written: dict[Segment, _Writer] = {}

    def is_wanted(time: float) -> bool:
        return any(s.holds(time) for s in writing) or bool(waiting and waiting[0].start <= time)

    filmed = 0
    with contextlib.ExitStack() as opened:
        for frame in recording.frames(is_wanted):
            filmed += 1
            while waiting and waiting[0].start <= frame.time:
                segment = waiting.popleft()
                preprocess = Preprocessor(fps, register, landmarks=landmarks, face=segment.face)
                writing[segment] = _Writer(recording, preprocess, paths[segment])
                opened.push(writing[segment].files)
            for segment in list(writing):
                if segment.holds(frame.time):
                    writing[segment].add(frame)
                else:
                    written[segment] = writing.pop(segment).close()
        written |= {segment: writer.close() for segment, writer in writing.items()}
    recording.require_filmed(landmarks or {}, frame.index)
    for segment in paths:
        frames = written[segment].preprocess.verdicts.total() if segment in written else 0
        segment.require_filmed(frames, frame.time)
        written[segment].write_index(filmed)


class _Writer:
    def __init__(self, recording: Recording, preprocess: Preprocessor, path: epath.Path) -> None:
        self.preprocess, self._recording, self._path = preprocess, recording, path
        self.files = contextlib.ExitStack()
        scratch = self.files.enter_context(files.atomic(path))
        self._file = self.files.enter_context(scratch.open("wb"))
        self._rows: list[tuple[int, float, Shapes, list[tuple[int, int]]]] = []
        self._pixels, self._length = hashlib.sha256(), 0

    def add(self, frame: Frame) -> None:
        tracked = self.preprocess(frame)
        if not tracked.rows or tracked.landmarks is None:
            return
        self._recording.require_inside(tracked.landmarks, frame)
        pictures, spans = [encode(tracked.faces[view]) for view in VIEWS], []
        for picture in pictures:
            spans.append((self._length, len(picture)))
            self._length += self._file.write(picture)
        for _ in range(tracked.rows):
            self._pixels.update(b"".join(pictures))
            self._rows.append((frame.index, frame.time, tracked.landmarks, spans))

    def close(self) -> _Writer:
        self.files.close()
        return self

    def write_index(self, filmed: int) -> None:
        """Written last, it marks the record as whole."""
        frame, time, landmarks, spans = ([row[n] for row in self._rows] for n in range(4))
        facts = {
            "pixels": self._pixels.digest()[:8].hex(),
            "verdicts": self.preprocess.verdicts,
            "saw_others": self.preprocess.saw_others,
            "filmed": filmed,
        }
        index = {
            "frame": np.array(frame, np.int64),
            "time": np.array(time, np.float64),
            "landmarks": np.array(landmarks, np.float32).reshape(-1, POINTS, 2),
            "spans": np.array(spans, np.int64).reshape(-1, len(VIEWS), 2),
            "looks": self.preprocess.looks,
            "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
        }
        files.write_arrays(self._path.with_suffix(".index"), index)


def encode(face: Face) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(face, cv2.COLOR_RGB2BGR))[1].tobytes()


def decode(png: bytes) -> Face:
    face = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB) if png else None
    if face is None:
        raise ValueError("not a whole PNG picture")
    return face
