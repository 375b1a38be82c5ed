"""A face table: what OpenFace, py-feat or `jaxpain track` wrote of a video, read in its place."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from jaxpain.data.readers import frame_files
from jaxpain.data.readers.folders import require_range
from jaxpain.data.readers.tables import TABLE_SUFFIXES, keys, read_table
from jaxpain.errors import InputError, raise_faults
from jaxpain.face import decode, judge
from jaxpain.face.decode import Frame, Wanted
from jaxpain.face.landmarks import FROM_68, POINTS, is_face
from jaxpain.face.measures import Measured, Measures

OPENFACE, PY_FEAT, TRACK, UNKNOWN = "OpenFace", "py-feat", "jaxpain track", "an unknown tool"
FIRST_FRAMES = {OPENFACE: 1, PY_FEAT: 0, TRACK: 0}
ACTION_UNIT = re.compile(r"au[ _]?(\d{1,2})(_[rc])?")  # OpenFace's intensity and presence
POINT = re.compile(r"[xX]_(\d{1,4})")
AXES = ("xy", "XYz")  # in the picture and in space, as `keys` spells them
SHARED_POINTS = 60  # the schemes of 66 and 68 points differ only after these, in the inner lips
LEAST_POINTS = 3
LOW_CONFIDENCE, INCOMPLETE = "low confidence", "values missing"
LEAST_CONFIDENCE = 0.8
MAX_FRAMES, MAX_COORDINATE = 2_000_000, 1e6
MAX_RATE = 500  # frames a second; some of OpenFace's tables step by a millisecond
ROWS_TO_TIME_BY = 64
CONTENT = "action units or points"


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()


def holds_faces(cells: list[str]) -> bool:
    """Whether a row is the header of a face table."""
    return any(ACTION_UNIT.fullmatch(key) or POINT.fullmatch(key) for key in keys(cells))


def read_frames(path: Path, is_wanted: Wanted, fps: float | None = None) -> Iterator[Frame]:
    """Every frame of the video, without pixels. `fps` is for a table that has no timestamps."""
    rows = _read_rows(path)
    columns = _columns(path, rows)
    measures = Measures(rows.tool, tuple(columns))
    values = rows[list(columns.values())].astype(np.float32)
    verdicts = _verdicts(rows, values, _positions(rows))
    listed, times = _timeline(rows, fps)
    followed, shapes = _follow(path, rows, verdicts), _landmarks(rows)
    with_face = rows.frame[verdicts != judge.NO_FACE]
    saw_others = len(set(with_face)) < len(with_face)
    nothing = Measured(measures, judge.NO_FACE, np.zeros(0), None, saw_others)
    # Where a tool was told to skip frames, each row stands for those up to the next.
    step = int(np.quantile(np.diff(listed), 0.1, method="lower")) if len(listed) > 1 else 1
    row, since = None, 0
    for index, time in enumerate(times.tolist()):
        if index in followed:
            row, since = followed[index], index
        measured = nothing
        if row is not None and index - since < step:
            points = shapes[row] if shapes is not None and is_face(shapes[row]) else None
            measured = Measured(measures, str(verdicts[row]), values[row], points, saw_others)
        yield Frame(index, time, decode.NO_PIXELS, measured)


def frame_rate(path: Path) -> float | None:
    """Frames a second, or None for a table without timestamps."""
    rows = _read_rows(path, ROWS_TO_TIME_BY)
    times = _timeline(rows, None)[1]
    return (len(times) - 1) / times[-1] if rows.is_timed else None


@dataclass
class _Rows:
    """The numbers of a table, in the order of its frames. A frame has a row for each face."""

    path: Path
    tool: str
    frame: Int[np.ndarray, " rows"]  # from 0
    places: dict[str, int]  # of each column that has any value
    numbers: Float[np.ndarray, "rows columns"]

    def __getitem__(self, columns: list[str]) -> Float[np.ndarray, "rows n"]:
        return self.numbers[:, [self.places[key] for key in columns]]

    def first_of(self, *columns: str) -> Float[np.ndarray, " rows"]:
        """The first of `columns` that the table has, or NaN."""
        found = [key for key in columns if key in self.places]
        return self[found][:, 0] if found else np.full(len(self.frame), np.nan)

    @property
    def time(self) -> Float[np.ndarray, " rows"]:
        return self.first_of("timestamp", *["time"] * (self.tool == TRACK))

    @property
    def is_timed(self) -> bool:
        """OpenFace gives every picture of a folder the time 0."""
        return bool(self.frame[-1] > 0 and (self.time > self.frame[-1] / MAX_RATE).any())

    def coordinates(self, axes: str) -> list[str]:
        """The columns of the points that have all of `axes`, point by point."""
        points = [[f"{axis}_{point}" for axis in axes] for point in range(SHARED_POINTS)]
        whole = [point for point in points if self.places.keys() >= set(point)]
        return [key for point in whole for key in point] if len(whole) >= LEAST_POINTS else []


def _read_rows(path: Path, limit: int | None = None) -> _Rows:
    table = read_table(path, [CONTENT], lambda cells: [CONTENT] * holds_faces(cells))
    headings = keys(table.headings)
    if "x_68" in headings:
        raise InputError(f"{path} has over 68 points a face. Export the 66 or 68 usual ones.")
    tool, column = _tool(headings), frame_files.frame_column(path, headings)
    about = ("timestamp", "confidence", "success", "facescore", *["time"] * (tool == TRACK))
    wanted = [
        key
        for key in headings
        if key in about or ACTION_UNIT.fullmatch(key) or re.fullmatch(r"[xyzXY]_\d+", key)
    ]
    numbered = [
        (frame, row.numbers(wanted))
        for frame, row in itertools.islice(frame_files.face_rows(path, table), limit)
    ]
    raise_faults(table.faults)
    numbered.sort(key=lambda pair: pair[0])
    first = frame_files.first_frame(path, column, numbered[0][0], FIRST_FRAMES.get(tool))
    if numbered[-1][0] - first >= MAX_FRAMES:
        raise InputError(f"{path} runs to over {MAX_FRAMES:,} frames. Split it.")
    frames, numbers = map(np.array, zip(*numbered, strict=True))
    if (np.abs(numbers) > MAX_COORDINATE).any():
        raise InputError(f"{path} holds a number above {MAX_COORDINATE:,.0f}. Export it again.")
    # py-feat leaves empty what it was told not to measure. A table without a face says nothing.
    filled = ~np.isnan(numbers).all(axis=0)
    filled |= not holds_faces(list(itertools.compress(wanted, filled)))
    places = {key: place for place, key in enumerate(wanted) if filled[place]}
    return _Rows(path, tool, frames - first, places, numbers)


def _tool(headings: list[str]) -> str:
    if {frame_files.PY_FEAT, "facescore"} & set(headings):
        return PY_FEAT
    units = filter(None, map(ACTION_UNIT.fullmatch, headings))
    if {"success", "confidence"} & set(headings) or any(unit[2] for unit in units):
        return OPENFACE
    return TRACK if ",".join(headings) == frame_files.TRACK_HEADER else UNKNOWN


def _columns(path: Path, rows: _Rows) -> dict[str, str]:
    """The key of each measure, by the name that it has in every table."""
    matches = filter(None, map(ACTION_UNIT.fullmatch, rows.places))
    units = dict(sorted((f"AU{int(unit[1]):02d}{unit[2] or ''}", unit[0]) for unit in matches))
    levels = rows[list(units.values())][rows.first_of("success") != 0]
    require_range(path, "an action unit", levels[~np.isnan(levels)], 5)
    points = {key.replace("z", "Z"): key for axes in AXES for key in rows.coordinates(axes)}
    if not units and not points:
        raise InputError(
            f"{path} has no action units and fewer than {LEAST_POINTS} points. Export it again."
        )
    return units | points


def _positions(rows: _Rows) -> Float[np.ndarray, "rows points axes"] | None:
    for axes in AXES:
        if columns := rows.coordinates(axes):
            return rows[columns].reshape(len(rows.frame), -1, len(axes))
    return None


def _verdicts(rows: _Rows, values: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
    """A row that failed may hold zeros, or the numbers of the frame before it."""
    has_failed = (rows.first_of("success") == 0) | np.isnan(values).all(axis=1)
    if positions is not None:
        has_failed |= ~(np.ptp(positions, axis=1).max(axis=1) > 0)
    is_unsure = rows.first_of("confidence", "facescore") < LEAST_CONFIDENCE
    return np.select(
        [has_failed, is_unsure, np.isnan(values).any(axis=1)],
        [judge.NO_FACE, LOW_CONFIDENCE, INCOMPLETE],
        judge.USED,
    )


def _follow(path: Path, rows: _Rows, verdicts: np.ndarray) -> dict[int, int]:
    """The row of the person, in each frame that shows them."""
    by_frame: dict[int, list[int]] = {}
    for row in np.flatnonzero(verdicts != judge.NO_FACE).tolist():
        by_frame.setdefault(int(rows.frame[row]), []).append(row)
    if all(len(found) == 1 for found in by_frame.values()):
        return {frame: found[0] for frame, found in by_frame.items()}
    if (positions := _positions(rows)) is None:
        raise InputError(
            f"{path} has several faces in a frame, and no points to tell them apart by. Keep the "
            "rows of one person, or export the landmarks too."
        )
    chosen = frame_files.follow_one({n: list(positions[found]) for n, found in by_frame.items()})
    return {frame: by_frame[frame][place] for frame, place in chosen.items()}


def _landmarks(rows: _Rows) -> Float[np.ndarray, "rows 66 2"] | None:
    columns = frame_files.coordinate_columns(FROM_68 if "x_67" in rows.places else range(POINTS))
    if not rows.places.keys() >= set(columns):
        return None
    return rows[columns].reshape(-1, 2, POINTS).swapaxes(1, 2).astype(np.float32)


def _timeline(rows: _Rows, fps: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The frames that have a row, and the time of every frame up to the last of them."""
    listed, first_rows = np.unique(rows.frame, return_index=True)
    every = np.arange(listed[-1] + 1)
    if not rows.is_timed:
        return listed, every / (fps or decode.UNSTATED_RATE)
    frames, times = listed, rows.time[first_rows]
    if frames[0]:
        frames, times = np.append(0, frames), np.append(0, times)
    if not (times[0] >= 0 and (np.diff(times) > 0).all()):
        raise InputError(
            f"The timestamps of {rows.path} do not rise from 0 with its frames. Export it again, "
            "or delete that column and give the frame rate under fps in a manifest."
        )
    return listed, np.interp(every, frames, times)
