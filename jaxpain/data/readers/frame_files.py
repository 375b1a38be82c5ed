"""Files with a row for each frame: landmarks (ours, OpenFace or .pts) and frame labels."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxpain import scales
from jaxpain.data.readers.folders import MAX_LABEL_BYTES, children, read_text, require_range
from jaxpain.data.readers.tables import Row, keys, read_table
from jaxpain.data.source import END_MISMATCH, FrameLabels
from jaxpain.errors import InputError, raise_faults
from jaxpain.face.landmarks import FROM_68, POINTS, Shapes, is_face
from jaxpain.runtime import files


def coordinate_columns(points: Iterable[int]) -> list[str]:
    points = list(points)
    return [f"{axis}_{point}" for axis in "xy" for point in points]


def write_track(path: files.PathLike, rows: Iterable[tuple[int, float, Shapes | None]]) -> None:
    """Streams (frame, time, landmarks or None) to a CSV file."""
    coordinates = ",%.2f" * (2 * POINTS)
    with files.atomic(path) as scratch, scratch.open("w") as file:
        file.write(",".join(["frame", "time", "face", *coordinate_columns(range(POINTS))]) + "\n")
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
    table = read_table(path, ["frame"])
    headings = keys(table.headings)
    units = {
        int(match[1]): heading
        for heading in headings
        if (match := re.fullmatch(r"au[ _]?(\d{1,3})", heading))
        and int(match[1]) in scales.ACTION_UNITS
    }
    lacks = [f"AU{unit}" for term in scales.PSPI_TERMS for unit in term if unit not in units]
    if "pspi" not in headings and lacks:
        raise InputError(f"{path} has no PSPI column. Add one, or add {', '.join(lacks)}.")
    rows: dict[int, Row] = {}
    for row in table.rows:
        if rows.setdefault(_frame_number(row), row) is not row:
            raise InputError(f"{row.place} repeats frame {row['frame']}. Keep one row a frame.")
    raise_faults(table.faults)
    if not rows:
        raise InputError(f"{path} has no rows. Fill it in, or empty the cell that names it.")
    known = FrameLabels.blank(range(count))
    for frame in _filmed(path, rows, count):
        levels = {unit: rows[frame].number(column) for unit, column in units.items()}
        stored = rows[frame].number("pspi")
        given = np.array([level for level in levels.values() if not math.isnan(level)])
        require_range(path, f"an action unit of frame {frame}", given, 5)
        if 43 in levels:
            levels[43] = np.minimum(levels[43], 1)
        score = scales.pspi(levels) if math.isnan(stored) and not lacks else np.array(stored)
        require_range(path, f"the PSPI of frame {frame}", score[~np.isnan(score)], scales.PSPI.high)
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
    openface = "x_67" in headings
    columns = coordinate_columns(FROM_68 if openface else range(POINTS))
    if lacks := sorted(set(columns) - headings):
        raise InputError(f"{path} has no column {lacks[0]}. Export all the 2D landmarks.")
    faces: dict[int, list[Shapes]] = {}
    for row in table.rows:
        frame = _frame_number(row, first=int(openface)) if "frame" in headings else 0
        points = np.array([row.number(column) for column in columns]).reshape(2, POINTS).T
        if 0 < np.isnan(points).sum() < points.size:
            raise InputError(f"{row.place} has only some of its landmarks. Export them again.")
        if row.number("success" if openface else "face") != 0 and is_face(points):
            faces.setdefault(frame, []).append(points)
    raise_faults(table.faults)
    return _follow_one(faces)


def _follow_one(faces: dict[int, list[Shapes]]) -> dict[int, Shapes]:
    """Follows the first frame's largest face by position: OpenFace's `face_id` changes hands."""
    chosen: dict[int, Shapes] = {}
    ours: Shapes | None = None
    others: list[Shapes] = []
    for frame, found in sorted(faces.items()):
        if ours is None:
            ours = max(found, key=lambda face: np.ptp(face, axis=0).max())
        gaps = [np.abs(face - ours).mean() for face in found]
        nearest = found[np.argmin(gaps)]
        if all(np.abs(nearest - other).mean() >= min(gaps) for other in others):
            chosen[frame] = ours = nearest
        others = [face for face in found if face is not ours]
    return chosen


def _frame_number(row: Row, first: int = 0) -> int:
    number = row.number("frame")
    if not (number.is_integer() and number >= first):
        raise InputError(f"{row.place}: frame is {row['frame']!r}. Count frames from {first}.")
    return int(number) - first


def _filmed(path: Path, frames: Iterable[int], count: int) -> list[int]:
    frames = list(frames)
    if max(frames, default=0) >= count + END_MISMATCH:
        raise InputError(
            f"{path} runs to frame {max(frames)}, but its video has {count} frames. "
            "Check that the two belong together."
        )
    return [frame for frame in frames if frame < count]
