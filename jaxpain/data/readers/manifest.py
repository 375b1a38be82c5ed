"""Reads a user's own study: a table that lists videos, subjects and scores."""

import functools
import math
import os
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath

from jaxpain import scales
from jaxpain.data.readers import frame_files
from jaxpain.data.readers.folders import children
from jaxpain.data.readers.tables import GAPS, TABLE_SUFFIXES, Row, keys, read_table
from jaxpain.data.source import Clip, Recording, Segment, Source, usual_frame_rate
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.runtime import files
from jaxpain.scales import Scale

HOW_TO_GET = "Write a table with the columns video, subject and a score such as VAS."
PLAIN_COLUMNS = ("video", "subject", "start", "end", "frame_labels", "landmarks", "reference")
KNOWN_SCALES = {**scales.VIDEO_SCALES, "OPR": scales.OPI}
# NRS 0-10, VAS (0-100), Comfort [1 to 5]
DECLARED_SCALE = re.compile(
    r"(?P<name>[^\W\d].*?)[\s_(\[]+(?P<low>\d+)\s*(?:-|\u2013|to|\.\.)\s*(?P<high>\d+)[)\]]?"
)
MAX_ROWS = 200_000


def _table_at(path: Path) -> Path | None:
    """The table itself, or the one in a folder: manifest.csv, or its only table."""
    if path.is_file():
        return path
    tables = [entry for entry in children(path) if entry.suffix.lower() in TABLE_SUFFIXES]
    tables = [entry for entry in tables if entry.stem.lower() == "manifest"] or tables
    return tables[0] if len(tables) == 1 else None


def recognises(path: Path) -> bool:
    return _table_at(path) is not None


def read(path: Path, fps: float | None) -> Source:
    path = _table_at(path) or path
    table = read_table(path, ["video", "subject"])
    headings = dict(zip(keys(table.headings), table.headings, strict=True))
    columns = {key: scale for key, heading in headings.items() if (scale := _scale(heading))}
    if len({scale.name for scale in columns.values()}) < len(columns):
        table.faults.append(f"{path} has two columns for one scale. Rename or delete one.")

    listed: list[tuple[Row, Clip]] = []
    recording = functools.cache(_recording)  # rows that name one file share it
    for count, row in enumerate(table.rows):
        if count == MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} rows. Split the study.")
        scores = _scores(row, columns, table.faults)
        try:
            listed.append((row, _clip(row, path.parent, scores, recording)))
        except InputError as error:
            table.faults.append(str(error))
    clips = sorted((clip for _, clip in listed), key=lambda clip: (clip.subject, clip.name))
    order = [*scales.VIDEO_SCALES, *sorted(scale.name for scale in columns.values())]
    return Source(
        "manifest",
        fps or usual_frame_rate(clip.segment.recording.path for clip in clips),
        sorted(columns.values(), key=lambda scale: order.index(scale.name)),
        clips,
        table.faults + _clashes(listed),
        ignored_columns=[
            heading
            for key, heading in headings.items()
            if heading and key not in (*columns, *PLAIN_COLUMNS)
        ],
    )


def _scale(heading: str) -> Scale | None:
    match = DECLARED_SCALE.fullmatch(heading) if len(heading) < 100 else None
    if match is None or int(match["low"]) >= int(match["high"]):
        return KNOWN_SCALES.get(heading.upper())
    name = match["name"].upper()
    name = KNOWN_SCALES[name].name if name in KNOWN_SCALES else name
    return Scale(name, int(match["low"]), int(match["high"]))


def _scores(row: Row, columns: dict[str, Scale], faults: list[str]) -> dict[str, float]:
    scores = {}
    for column, scale in columns.items():
        try:
            score = row.number(column)
        except InputError as error:
            faults.append(str(error))
            continue
        if scale.accepts(score):
            scores[scale.name] = score
        elif not math.isnan(score):
            faults.append(
                f"{row.place}: {score:g} is outside {scale}. Correct it, or give the range in "
                f"the heading, as in '{scale.name} 0-100'."
            )
    return scores


def _clip(row: Row, folder: Path, scores: dict[str, float], recording: Callable) -> Clip:
    for column in ("video", "subject"):
        if not row[column]:
            raise InputError(f"{row.place}: {column} is empty. Fill it in or delete the row.")
    video = _locate(row, "video", folder)
    labels, landmarks, rest = (
        None if row[column].lower() in GAPS else _locate(row, column, folder)
        for column in ("frame_labels", "landmarks", "reference")
    )
    start, end = _seconds(row, "start", 0), _seconds(row, "end", math.inf)
    if not 0 <= start < end:
        raise InputError(f"{row.place}: start must be at least 0 and before end. Correct them.")
    name = Path(os.path.relpath(video, folder)).as_posix()
    if (start, end) != (0, math.inf):
        name += f"@{start:g}-{end:g}"
    if landmarks and landmarks.suffix.lower() == ".pts" and not decode.is_image(video):
        raise InputError(f"{landmarks} holds one face. For a video, name a folder of .pts files.")
    clip = Clip(
        unicodedata.normalize("NFC", row["subject"]),
        name,
        scores,
        Segment(recording(video, landmarks), start, end),
    )
    if rest and (rest, 0, math.inf) != (video, start, end):  # nothing is measured from itself
        clip.reference = Segment(recording(rest, None))
    if labels:
        clip.labels, clip.label_files = partial(frame_files.read_labels, labels), [labels]
    return clip


def _recording(video: Path, landmarks: Path | None) -> Recording:
    if landmarks is None:
        return Recording.of(video)
    return Recording(
        video,
        [video, *children(landmarks), landmarks],
        partial(decode.read_frames, video),
        partial(frame_files.read_landmarks, landmarks),
    )


def _locate(row: Row, column: str, folder: Path) -> Path:
    """The file that a cell names, as Windows, macOS or Linux would spell it."""
    text = row[column].strip('"')
    if "://" in text:
        raise InputError(f"{row.place}: {text} is an address. Download it and name the file.")
    windows = PureWindowsPath(text)
    # A path from another machine (C:\study\videos\a.mp4) is found by its longest tail.
    tails = range(1, len(windows.parts)) if windows.anchor else [0]
    for path in [folder / text, *(_loosely(folder, windows.parts[cut:]) for cut in tails)]:
        if os.path.exists(path):
            return path
    raise InputError(
        f"{row.place}: {folder / text} is missing. Give its path from the table's folder."
    )


def _loosely(folder: Path, parts: tuple[str, ...]) -> Path:
    """Joins `parts`, letting letter case and the encoding of accents differ."""
    for part in parts:
        if not os.path.exists(folder / part) and os.path.isdir(folder):
            alike = [path.name for path in children(folder) if _folded(path.name) == _folded(part)]
            part = alike[0] if len(alike) == 1 else part
        folder = folder / part
    return folder


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _seconds(row: Row, column: str, default: float) -> float:
    """Seconds, or a time such as 1:30 or 0:01:30.5."""
    clock = re.fullmatch(r"(?:(\d{1,3}):)?(\d{1,4}):(\d\d?(?:[.,]\d+)?)", row[column])
    if clock:
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    seconds = row.number(column)
    return default if math.isnan(seconds) else seconds


def _clashes(listed: list[tuple[Row, Clip]]) -> list[str]:
    """Rows that would put one person on both sides of a split, or count a clip twice."""
    faults = []
    firsts: dict[tuple[str, str], tuple[str, Clip]] = {}
    for row, clip in listed:
        here = (row.place.rpartition(", ")[2], clip)
        where, first = firsts.setdefault(
            ("content", _content_mark(clip.segment.recording.path)), here
        )
        if first.subject != clip.subject:
            faults.append(
                f"{row.place}: {clip.name} is listed under two subjects, {clip.subject} here and "
                f"{first.subject} in {where} ({first.name}). Give it one."
            )
            continue
        where, first = firsts.setdefault(("name", clip.name), here)
        if first is not clip:
            faults.append(f"{row.place} lists {clip.name} again, after {where}. Delete one row.")
        where, first = firsts.setdefault(("subject", _folded(clip.subject)), here)
        if first.subject != clip.subject:
            faults.append(
                f"{row.place}: subject {clip.subject} is spelled {first.subject} in {where}. "
                "Spell one person one way, and give two people different names."
            )
    for row, clip in listed:
        if clip.reference:
            rest, here = clip.reference.recording.path, (row.place.rpartition(", ")[2], clip)
            where, first = firsts.setdefault(("content", _content_mark(rest)), here)
            if first.subject != clip.subject:
                faults.append(
                    f"{row.place}: the reference of {clip.subject}, {rest.name}, belongs to "
                    f"{first.subject} in {where}. Give a recording of the same person."
                )
    return faults


def _content_mark(path: Path) -> str:
    """Equal for copies of a file, from its size and three samples."""
    size = path.stat().st_size
    if not path.is_file() or size == 0:
        return str(path)
    with path.open("rb") as file:
        samples = []
        for offset in (0, size // 2, max(size - 16384, 0)):
            file.seek(offset)
            samples.append(file.read(16384))
    return files.digest(size, *samples)
