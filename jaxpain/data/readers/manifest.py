"""Reads a user's own study: a table that lists videos, subjects and scores."""

import dataclasses
import functools
import itertools
import math
import os
import re
import unicodedata
from functools import partial
from pathlib import Path

from jaxpain.data.readers import columns, face_tables, frame_files
from jaxpain.data.readers.clashes import Listed, clashes
from jaxpain.data.readers.finder import Finder
from jaxpain.data.readers.folders import children
from jaxpain.data.readers.tables import (
    NUMBER,
    TABLE_SUFFIXES,
    THOUSANDS,
    Row,
    Table,
    keys,
    read_table,
)
from jaxpain.data.source import Clip, Recording, Segment, Source, usual_frame_rate
from jaxpain.errors import InputError, raise_faults
from jaxpain.face import decode
from jaxpain.runtime import files
from jaxpain.scales import Scale

HOW_TO_GET = "Write a table with the columns video, subject and a score such as VAS."
MAX_ROWS = 200_000
MAX_FPS, MAX_FACES = 1000, 99
CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")
MISSING_CODE = re.compile(r"-.*|9+[789]|88+|777+")  # as statistics packages mark a gap


def _table_at(path: Path) -> Path | None:
    """The table itself, or the one in a folder: manifest.csv, or its only table."""
    if path.is_file():
        return path
    tables = [entry for entry in children(path) if entry.suffix.lower() in TABLE_SUFFIXES]
    tables = [entry for entry in tables if not entry.name.startswith("~$")]  # Excel's lock
    tables = [entry for entry in tables if entry.stem.lower() == "manifest"] or tables
    return tables[0] if len(tables) == 1 else None


def recognises(path: Path) -> bool:
    return _table_at(path) is not None


def read(path: Path, fps: float | None) -> Source:
    path = _table_at(path) or path
    table, rows = _rows(path, ["video", "subject"])
    taken = columns.choose(path, table, rows)
    reader, listed = _RowReader(path.parent, table, taken), list[Listed]()
    for row in rows:
        try:
            listed.append((row.place, reader.clip(row)))
        except InputError as error:
            table.faults.append(str(error))
    _name_faces([clip for _, clip in listed])
    clips = sorted((clip for _, clip in listed), key=lambda clip: (clip.subject, clip.name))
    stated = {clip.segment.recording.path: clip.segment.recording.fps for clip in clips}
    return Source(
        "manifest",
        fps or usual_frame_rate(stated, stated),
        list(taken.scales.values()),
        clips,
        [*table.faults, *clashes(listed), *_mixed_sources(listed)],
        table=path,
        columns=taken.described(),
    )


@dataclasses.dataclass(eq=False)
class Entry:
    """A row of a manifest that is to be scored, or a file by itself."""

    name: str
    cells: dict[str, str] | None  # to be shown beside its scores; None for a file by itself
    clip: Clip | InputError


def is_manifest(path: Path) -> bool:
    """Whether a file is one, and not a video or a face table."""

    def either(cells: list[str]) -> list[str]:
        return ["video"] if face_tables.holds_faces(cells) else columns.meanings(cells)

    if not (face_tables.is_table(path) and path.is_file()):
        return False
    cells = read_table(path, ["video"], either).headings
    has_frames = face_tables.holds_faces(cells) and frame_files.frame_column(path, keys(cells))
    return "video" in columns.meanings(cells) and not has_frames


def read_entries(path: Path) -> list[Entry]:
    """The rows in their order, for scoring, which needs neither subjects nor scores.

    A fault in what a row names stays with that row. Faults of the table itself are raised.
    """
    table, rows = _rows(path, ["video"])
    taken = columns.choose(path, table, rows, needs_scores=False)
    raise_faults(table.faults)
    if not rows:
        raise InputError(f"{path} lists no videos. Give each a row.")
    reader, clips = _RowReader(path.parent, table, taken), list[Clip | InputError]()
    for row in rows:
        try:
            clips.append(reader.unlabelled(row))
        except InputError as error:
            clips.append(error)
    _name_faces([clip for clip in clips if isinstance(clip, Clip)])
    return [reader.entry(row, clip) for row, clip in zip(rows, clips, strict=True)]


def _rows(path: Path, required: list[str]) -> tuple[Table, list[Row]]:
    table = read_table(path, required, columns.meanings)
    rows = list(itertools.islice(table.rows, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Split the study.")
    return table, rows


class _RowReader:
    def __init__(self, folder: Path, table: Table, taken: columns.Columns) -> None:
        self._table, self._columns, self._others = table, taken, taken.others()
        self._finder = Finder(folder)
        self._recording = functools.cache(_recording)  # rows that name one file share it
        self._table_rate = functools.cache(face_tables.frame_rate)

    def clip(self, row: Row) -> Clip:
        scores, subject = self._scores(row), row[self._columns["subject"]]
        clip = self.unlabelled(row)
        if not subject:
            raise InputError(f"{row.place}: subject is empty. Fill it in or delete the row.")
        clip.scores = scores
        if labels := self._file(row, "frame_labels"):
            clip.labels, clip.label_files = partial(frame_files.read_labels, labels), [labels]
        return clip

    def entry(self, row: Row, clip: Clip | InputError) -> Entry:
        taken, cells = self._columns, dict[str, str]()
        if taken["subject"]:
            cells["subject"] = self._subject(row)
        if taken["start"] or taken["end"]:
            span = (clip.segment.start, clip.segment.end) if isinstance(clip, Clip) else ()
            times = [f"{time:.10g}" if time < math.inf else "" for time in span] or ["", ""]
            cells |= {"start": times[0], "end": times[1]}
        for key, heading in taken.typed.items():
            text = row.text(key)
            if key in self._others or key in taken.scales:
                is_number = key in taken.scales and NUMBER.fullmatch(text)
                cells[heading] = text.replace(",", ".") if is_number else text
        written = row.text(taken["video"]) or row.text(taken["landmarks"])
        return Entry(clip.name if isinstance(clip, Clip) else written, cells, clip)

    def unlabelled(self, row: Row) -> Clip:
        video, landmarks, rest = (self._file(row, m) for m in ("video", "landmarks", "reference"))
        if video is None and landmarks and face_tables.is_table(landmarks):
            video, landmarks = landmarks, None
        if video is None:
            fix = "Only a face table can do without one." if landmarks else "Or delete the row."
            raise InputError(f"{row.place}: video is empty. Fill it in. {fix}")
        is_table = face_tables.is_table(video)
        if is_table and landmarks:
            raise InputError(f"{row.place}: {video.name} is not a video. Name one table a row.")
        if rest and face_tables.is_table(rest) != is_table:
            raise InputError(
                f"{row.place}: {video.name} cannot be compared with {rest.name}. The reference of "
                "a video must be a video, and that of a face table a face table."
            )
        if landmarks and landmarks.suffix.lower() == ".pts" and not decode.is_image(video):
            raise InputError(
                f"{landmarks} holds one face. For a video, name a folder of .pts files."
            )
        (start, end), fps, face = self._span(row), self._fps(row), self._face(row)
        if face and (landmarks or is_table):
            raise InputError(f"{row.place}: its landmarks already choose a face. Empty face.")
        if is_table and (start, end) != (0, math.inf) and not (fps or self._table_rate(video)):
            raise InputError(
                f"{row.place}: {video.name} has no timestamps to find start and end by. Give its "
                "video's frames a second in a column named fps."
            )
        file = files.printable(Path(os.path.relpath(video, self._finder.folder)).as_posix())
        clip = Clip(
            self._subject(row),
            file if (start, end) == (0, math.inf) else f"{file}@{start:.10g}-{end:.10g}",
            {},
            Segment(self._recording(video, landmarks, fps), start, end, face),
            file=file,
            columns={heading: row.text(key) for key, heading in self._others.items()},
        )
        if rest and (rest, 0, math.inf) != (video, start, end):  # nothing is measured from itself
            recording = self._recording(rest, None, fps)
            clip.reference = Segment(recording, face=face if rest == video else None)
        return clip

    def _subject(self, row: Row) -> str:
        return " ".join(unicodedata.normalize("NFC", row.text(self._columns["subject"])).split())

    def _file(self, row: Row, meaning: str) -> Path | None:
        key = self._columns[meaning]
        return None if row.is_gap(key) else self._finder.find(row[key], row.place)

    def _scores(self, row: Row) -> dict[str, float]:
        scores = {}
        for key, scale in self._columns.scales.items():
            try:
                if not math.isnan(score := row.number(key, percent=True)):
                    scores[scale.name] = _within(scale, score, row.place)
            except InputError as error:  # the rest of the row is still checked
                self._table.faults.append(str(error))
        return scores

    def _span(self, row: Row) -> tuple[float, float]:
        start = self._seconds(row, "start", 0)
        end = self._seconds(row, "end", round(start + self._seconds(row, "duration", math.inf), 9))
        if not 0 <= start < end:
            raise InputError(f"{row.place}: start must be at least 0 and before end. Correct them.")
        return start, end

    def _seconds(self, row: Row, meaning: str, default: float) -> float:
        """A number in the column's unit, or a time such as 1:30 or 0:01:30.5."""
        key = self._columns[meaning]
        if row.is_gap(key):
            return default
        text, unit = row[key], self._columns.seconds[key]
        if clock := CLOCK.fullmatch(text):
            minutes = 60 * int(clock[1] or 0) + int(clock[2])
            return round(60 * minutes + float(clock[3].replace(",", ".")), 9)
        is_usual_mark = ("," in text) == self._table.has_decimal_commas
        if THOUSANDS.fullmatch(text) and (unit < 1 or not is_usual_mark):
            whole = re.sub("[.,]", "", text)
            raise InputError(
                f"{row.place}: {key} is {text}, which may be {whole} or a fraction. Write {whole} "
                f"or {text}0."
            )
        return round(row.number(key) * unit, 9)

    def _fps(self, row: Row) -> float | None:
        fps = row.number(self._columns["fps"])
        if fps < 0.01 or fps > MAX_FPS:
            raise InputError(
                f"{row.place}: fps is {fps:g}. Give the frames a second, from 0.01 to {MAX_FPS}, "
                "or empty the cell."
            )
        return None if math.isnan(fps) else fps

    def _face(self, row: Row) -> int | None:
        face = row.number(self._columns["face"])
        if not math.isnan(face) and face not in range(1, MAX_FACES + 1):
            raise InputError(
                f"{row.place}: face is {face:g}. Count faces from the left of the picture, "
                "starting at 1, or empty the cell for the largest."
            )
        return None if math.isnan(face) else int(face)


def _within(scale: Scale, score: float, place: str) -> float:
    if scale.accepts(score):
        return score
    fix = f"Correct it, or give the range in the heading, as in '{scale.name} 0-100'."
    if MISSING_CODE.fullmatch(f"{score:g}"):
        fix = "If it stands for a missing score, empty the cell. Otherwise correct it."
    raise InputError(f"{place}: {score:g} is outside {scale}. {fix}")


def _recording(video: Path, landmarks: Path | None, fps: float | None) -> Recording:
    plain = Recording.of(video, fps)
    if landmarks is None:
        return plain
    return dataclasses.replace(
        plain,
        files=[*plain.files, *children(landmarks), landmarks],
        landmarks=partial(frame_files.read_landmarks, landmarks),
    )


def _name_faces(clips: list[Clip]) -> None:
    """Tells apart the clips that differ only in whose face they follow."""
    faces: dict[str, set[int | None]] = {}
    for clip in clips:
        faces.setdefault(clip.name, set()).add(clip.segment.face)
    for clip in clips:
        if clip.segment.face and len(faces[clip.name]) > 1:
            clip.name += f"#face{clip.segment.face}"


def _mixed_sources(listed: list[Listed]) -> list[str]:
    """A model would learn the difference between the two trackers."""
    tables = [place for place, clip in listed if clip.segment.recording.is_table]
    if 0 < len(tables) < len(listed):
        return [
            f"{tables[0]} has a face table and no video, but {len(listed) - len(tables)} of the "
            f"{len(listed)} rows have a video. Give one for every row, or for none."
        ]
    bare = [place for place, clip in listed if not clip.segment.recording.landmarks]
    if len(bare) in (0, len(listed)):
        return []
    return [
        f"{bare[0]} has no landmarks, but {len(listed) - len(bare)} of the {len(listed)} rows have "
        "them. Give landmarks for every row, from one tracker, or for none."
    ]
