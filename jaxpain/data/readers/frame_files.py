"""Files with a row for each frame: landmarks (ours, OpenFace or .pts) and frame labels."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from jaxpain import scales
from jaxpain.data.frame_labels import END_MISMATCH, FrameLabels
from jaxpain.data.readers.folders import MAX_LABEL_BYTES, children, read_text, require_range
from jaxpain.data.readers.tables import THOUSANDS, Row, Table, keys, read_table
from jaxpain.errors import InputError, raise_faults
from jaxpain.face.landmarks import FROM_68, POINTS, Shapes, is_face
from jaxpain.runtime import files

# frame, Frame number, frame (from 1)
FRAME = re.compile(
    r"frames?[ _]?(?:no\.?|nr|number|index|idx|id|#)?(?: \(?from (?P<first>[01])\)?)?"
)
PSPI = re.compile(r"pspi(?:[ _]score)?(?:[ _]\(?0[-\u2013]1[56]\)?)?")
ACTION_UNIT = re.compile(r"au[ _]?(\d{1,3})(?: \(?0[-\u2013][15]\)?)?")
PY_FEAT = "facerectx"  # a column that only it writes


def coordinate_columns(points: Iterable[int]) -> list[str]:
    points = list(points)
    return [f"{axis}_{point}" for axis in "xy" for point in points]


TRACK_HEADER = ",".join(["frame", "time", "face", *coordinate_columns(range(POINTS))])


def write_track(path: files.PathLike, rows: Iterable[tuple[int, float, Shapes | None]]) -> None:
    """Streams (frame, time, landmarks or None) to a CSV file."""
    coordinates = ",%.2f" * (2 * POINTS)
    with files.atomic(path) as scratch, scratch.open("w") as file:
        file.write(TRACK_HEADER + "\n")
        for frame, time, points in rows:
            found = points is not None
            cells = (
                "," * (2 * POINTS)
                if points is None
                else coordinates % (*points.T.ravel().tolist(),)
            )
            file.write(f"{frame},{time:.4f},{found:d}{cells}\n")


def read_landmarks(path: Path) -> dict[int, Shapes]:
    """The landmarks in a file or folder, by frame from 0."""
    if path.is_dir():
        return _read_pts_folder(path)
    return {0: read_pts(path)} if path.suffix.lower() == ".pts" else _read_landmark_table(path)


def read_labels(path: Path, count: int) -> FrameLabels:
    """A table with `frame`, and PSPI or action units such as AU4, for a video of `count` frames."""
    table = read_table(
        path, ["frame"], lambda cells: ["frame"] * any(map(FRAME.fullmatch, keys(cells)))
    )
    headings = keys(table.headings)
    if PY_FEAT in headings:
        raise InputError(
            f"{path} is from py-feat, whose action units are probabilities, not intensities. "
            "Give it under landmarks, not frame_labels."
        )
    numbers = {key: int(match[1]) for key in headings if (match := ACTION_UNIT.fullmatch(key))}
    units = {
        unit: _only(path, [key for key in numbers if numbers[key] == unit])
        for unit in scales.ACTION_UNITS
        if unit in numbers.values()
    }
    pspi, column = (_only(path, filter(name.fullmatch, headings)) for name in (PSPI, FRAME))
    lacks = [f"AU{unit}" for term in scales.PSPI_TERMS for unit in term if unit not in units]
    if not pspi and lacks:
        raise InputError(f"{path} has no PSPI column. Add one, or add {', '.join(lacks)}.")
    numbered: dict[int, Row] = {}
    for row in table.rows:
        if numbered.setdefault(_frame_number(row, column), row) is not row:
            raise InputError(f"{row.place} repeats frame {row[column]}. Keep one row a frame.")
    raise_faults(table.faults)
    if not numbered:
        raise InputError(f"{path} has no rows. Fill it in, or empty the cell that names it.")
    if max(numbered) >= count + END_MISMATCH:
        raise InputError(
            f"{path} runs to frame {max(numbered)}, but its video has {count} frames. "
            "Check that the two belong together."
        )
    spans_video = (min(numbered), max(numbered)) == (1, count)
    first = first_frame(path, column, min(numbered), 1 if spans_video else None)
    known = FrameLabels.blank(range(count))
    for number, row in numbered.items():
        if (frame := number - first) >= count:
            continue
        levels = {unit: row.number(key) for unit, key in units.items()}
        stored = row.number(pspi)
        given = np.array([level for level in levels.values() if not math.isnan(level)])
        require_range(path, f"an action unit of frame {number}", given, 5)
        if 43 in levels:
            levels[43] = np.minimum(levels[43], 1)
        score = scales.pspi(levels) if math.isnan(stored) and not lacks else np.array(stored)
        require_range(
            path, f"the PSPI of frame {number}", score[~np.isnan(score)], scales.PSPI.high
        )
        known.action_units[frame] = [levels.get(unit, np.nan) for unit in scales.ACTION_UNITS]
        known.pspi[frame] = score
    return known


def read_pts(path: Path) -> Shapes:
    body = read_text(path, MAX_LABEL_BYTES).partition("{")[2].partition("}")[0]
    try:
        points = np.array(body.split(), float).reshape(-1, 2) - 1  # the format counts from 1
    except ValueError:
        points = np.zeros((0, 2))
    if len(points) not in (POINTS, 68):
        raise InputError(f"{path} does not hold 66 or 68 points between braces. Export it again.")
    return points[FROM_68] if len(points) == 68 else points


def _read_pts_folder(folder: Path) -> dict[int, Shapes]:
    numbered = {
        int(match[1]): path
        for path in children(folder)
        if (match := re.search(r"(\d+)\.pts$", path.name.lower()))
    }
    if not numbered:
        raise InputError(f"{folder} holds no .pts files. Name them by frame, as in 0001.pts.")
    base = min(min(numbered), 1)
    return {number - base: read_pts(path) for number, path in numbered.items()}


def _read_landmark_table(path: Path) -> dict[int, Shapes]:
    table = read_table(path, ["x_0", "y_0", "x_65", "y_65"])
    headings = set(keys(table.headings))
    columns = coordinate_columns(FROM_68 if "x_67" in headings else range(POINTS))
    if lacks := sorted(set(columns) - headings):
        raise InputError(f"{path} has no column {lacks[0]}. Export all the 2D landmarks.")
    if "x_68" in headings:
        raise InputError(f"{path} has over 68 points a face. Export the 66 or 68 usual ones.")
    is_ours = "x_67" not in headings and {"time", "face"} <= headings
    found = "face" if "x_67" not in headings else "success"
    faces: dict[int, list[Shapes]] = {}
    for number, row in face_rows(path, table):
        seen = faces.setdefault(number, [])
        points = row.numbers(columns).reshape(2, POINTS).T
        if 0 < np.isnan(points).sum() < points.size:
            raise InputError(f"{row.place} has only some of its landmarks. Export them again.")
        if row.number(found) != 0 and is_face(points):
            seen.append(points)
    raise_faults(table.faults)
    usual = (
        0 if is_ours or PY_FEAT in headings else 1 if "success" in headings else None
    )  # OpenFace
    first = first_frame(path, frame_column(path, headings), min(faces), usual)
    chosen = follow_one({number: seen for number, seen in faces.items() if seen})
    return {number - first: faces[number][place] for number, place in chosen.items()}


def face_rows(path: Path, table: Table) -> Iterator[tuple[int, Row]]:
    """The rows of a table with one for each face of each frame, and the frames' own numbers."""
    headings = keys(table.headings)
    column, inputs = frame_column(path, headings), set[str]()
    for count, row in enumerate(table.rows):
        if count and not column and not ("face" in headings and "confidence" in headings):
            raise InputError(f"{path} has several rows and no column named frame. Add one.")
        inputs.add(row.text("input"))
        yield _frame_number(row, column) if column else 0, row
    if not inputs:
        raise_faults(table.faults)
        raise InputError(f"{path} has no rows. Export the landmarks again.")
    if len(inputs) > 1:
        raise InputError(f"{path} holds {len(inputs)} inputs. Export a file for each video.")


def frame_column(path: Path, headings: Iterable[str]) -> str:
    return _only(path, filter(FRAME.fullmatch, sorted(headings)))


def follow_one(faces: dict[int, list[Shapes]]) -> dict[int, int]:
    """Which of each frame's faces is the one that was largest in the first frame.

    It goes by position, because OpenFace's `face_id` changes hands.
    """
    chosen: dict[int, int] = {}
    ours: Shapes | None = None
    others: list[Shapes] = []
    for frame, found in sorted(faces.items()):
        if ours is None:
            ours = max(found, key=lambda face: np.ptp(face, axis=0).max())
        gaps = [np.abs(face - ours).mean() for face in found]
        place = int(np.argmin(gaps))
        if all(np.abs(found[place] - other).mean() >= gaps[place] for other in others):
            chosen[frame], ours = place, found[place]
        others = [face for face in found if face is not ours]
    return chosen


def _only(path: Path, columns: Iterable[str]) -> str:
    """The one column that fits, or "" if none does."""
    first, *more = [*columns] or [""]
    if more:
        raise InputError(f"{path} has both {first} and {more[0]}. Rename or delete one.")
    return first


def _frame_number(row: Row, column: str) -> int:
    number = row.number(column)
    if not (number.is_integer() and number >= 0) or (
        THOUSANDS.fullmatch(row[column]) and "," in row[column]
    ):
        raise InputError(
            f"{row.place}: frame is {row[column]!r}. Give a whole number, in digits only."
        )
    return int(number)


def first_frame(path: Path, column: str, lowest: int, likely: int | None) -> int:
    """The number that a table gives to the video's first frame. It is never guessed."""
    stated = (match := FRAME.fullmatch(column)) and match["first"]
    if stated == "1" and lowest == 0:
        raise InputError(f"{path} counts frames from 1, but has a frame 0. Correct its heading.")
    first = int(stated) if stated else 0 if lowest == 0 else likely
    if first is None:
        raise InputError(
            f"{path} starts at frame {lowest}, so it may count frames from 0 or from 1. Head the "
            "column 'frame (from 0)' or 'frame (from 1)'."
        )
    return first
