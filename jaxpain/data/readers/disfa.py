"""Reads DISFA's left camera. It lacks AU7, AU10 and AU43, so its score is a partial PSPI."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.ndimage

from jaxpain import scales
from jaxpain.data.readers.folders import (
    Numbered,
    child,
    children,
    numbered,
    read_numbers,
    require_range,
)
from jaxpain.data.source import (
    END_MISMATCH,
    Clip,
    FrameLabels,
    Recording,
    Segment,
    Source,
    usual_frame_rate,
)
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.decode import Frame, Wanted
from jaxpain.face.landmarks import Shapes, align, eye_distance, is_face
from jaxpain.runtime.progress import log

HOW_TO_GET = (
    "Request DISFA from its authors at the University of Denver, and unpack it into one folder, "
    "with Videos_LeftCamera, ActionUnit_Labels and Landmark_Points."
)
NOTE = (
    "DISFA's score is a partial PSPI, AU4 + AU6 + AU9. Its people watched emotive clips and were "
    "not in pain."
)
PSPI_UNITS = (4, 6, 9)
NEIGHBOURS = 41  # frames, or two seconds


def recognises(path: Path) -> bool:
    return child(path, "ActionUnit_Labels") is not None


def read(root: Path, fps: float | None) -> Source:
    videos = children(child(root, "Videos_LeftCamera"))
    source = Source("disfa", fps or usual_frame_rate(videos), notes=[NOTE], partial_pspi=True)
    landmark_root = child(root, "Landmark_Points")
    source.has_own_mean_shape = landmark_root is not None
    for person in filter(Path.is_dir, children(child(root, "ActionUnit_Labels"))):
        video = next((path for path in videos if person.name.lower() in path.name.lower()), None)
        units = numbered(children(person), r".*_au(\d+)\.txt")
        folder = child(landmark_root, person.name)
        points = numbered(sorted(folder.rglob("*")) if folder else [], r"[^.]*?(\d+)_lm\.mat")
        lacks = [f"AU{unit} file" for unit in PSPI_UNITS if unit not in units]
        lacks += ["video in Videos_LeftCamera"] * (video is None)
        lacks += ["files in Landmark_Points"] * bool(landmark_root and not points)
        if lacks or video is None:
            source.faults.append(f"{person} has no {', no '.join(lacks)}. Unpack DISFA again.")
            continue
        recording = Recording(
            video,
            [video, *points.data.values()],
            partial(_frames, video),
            partial(_landmarks, video, points) if points else None,
        )
        labels = partial(_labels, video, units)
        source.clips.append(
            Clip(person.name, person.name, {}, Segment(recording), labels, list(units.values()))
        )
    return source


def _frames(video: Path, is_wanted: Wanted) -> Iterator[Frame]:
    """DISFA counts frames from 1."""
    return (Frame(f.index + 1, f.time, f.pixels) for f in decode.read_frames(video, is_wanted))


def _labels(video: Path, units: Numbered, count: int) -> FrameLabels:
    known = FrameLabels.blank(range(1, count + 1))
    for column, unit in enumerate(scales.ACTION_UNITS):
        if path := units.get(unit):
            frames, levels = read_numbers(path, columns=2).T
            require_range(path, "an intensity", levels, 5)
            if abs(len(frames) - count) > END_MISMATCH or not (frames >= 1).all():
                raise InputError(
                    f"{path} should label frames 1 to {count} of {video}, but has "
                    f"{len(frames)} lines. Restore both from the archive."
                )
            filmed = frames <= count
            known.action_units[frames[filmed].astype(int) - 1, column] = levels[filmed]
    by_unit = dict(zip(scales.ACTION_UNITS, known.action_units.T, strict=True))
    known.pspi[:] = scales.pspi({unit: by_unit[unit] for unit in PSPI_UNITS})
    return known


def _landmarks(video: Path, points: Numbered) -> dict[int, Shapes]:
    base = min(*points, 1)  # files count from 0 or from 1
    frames = np.array(sorted(points))
    shapes = np.array([_read_points(points[number]) for number in sorted(points)])
    frames, shapes = frames[is_face(shapes)] - base + 1, shapes[is_face(shapes)]
    if not len(frames):
        return {}
    if (lost := _is_lost(shapes)).any():
        log.warning(f"{video}: {lost.sum()} frame(s) have stray landmarks, and are left out.")
    return dict(zip(frames[~lost].tolist(), shapes[~lost], strict=True))


def _is_lost(shapes: Shapes) -> np.ndarray:
    """Where the archive's tracker lost the face.

    Some point is then over an eye distance from its place in the person's usual shape, or from
    where it lies in the frames around.
    """
    aligned = align(shapes)
    warped = aligned - np.median(aligned, axis=0)
    around = scipy.ndimage.median_filter(shapes, (NEIGHBOURS, 1, 1), mode="mirror")
    moved = (shapes - around) / np.median(eye_distance(shapes))
    return np.linalg.norm([warped, moved], axis=-1).max(axis=(0, 2)) > 1


def _read_points(path: Path) -> np.ndarray:
    """The archive is known to hold a bad file, so one counts as a frame without a face."""
    try:
        return np.asarray(scipy.io.loadmat(path)["pts"], np.float32).reshape(66, 2)
    except Exception:  # SciPy raises many kinds on a damaged file
        log.warning(f"{path} is damaged, so its frame is left out.")
        return np.full((66, 2), np.nan)
