"""Reads the UNBC-McMaster Shoulder Pain Expression Archive."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from jaxpain import scales
from jaxpain.data.frame_labels import FrameLabels
from jaxpain.data.readers.folders import (
    Numbered,
    child,
    children,
    numbered,
    read_numbers,
    require_range,
)
from jaxpain.data.source import Clip, Recording, Segment, Source
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.decode import Frame, Wanted
from jaxpain.face.landmarks import Shapes

HOW_TO_GET = (
    "Request the UNBC-McMaster archive at https://sites.pitt.edu/~emotion/um-spread.htm and "
    "unpack it into one folder, with Images, AAM_landmarks, Frame_Labels and Sequence_Labels."
)
ASSUMED_FPS = 25.0  # the frames are PNG files, and the archive states no rate
SCALE_FOLDERS = {"VAS": scales.VAS, "SEN": scales.SEN, "AFF": scales.AFF, "OPR": scales.OPI}
SYNTHETIC_MARKER = "SYNTHETIC.txt"
EYES_CLOSED = 43


def recognises(path: Path) -> bool:
    return child(path, "Images") is not None and any(
        child(path, name) for name in ("AAM_landmarks", "Frame_Labels", "Sequence_Labels")
    )


def read(root: Path, fps: float | None) -> Source:
    source = Source("unbc_mcmaster", fps or ASSUMED_FPS)
    source.synthetic = (root / SYNTHETIC_MARKER).exists()
    frame_labels, sequence_labels = child(root, "Frame_Labels"), child(root, "Sequence_Labels")
    per_frame = {
        "landmarks": child(root, "AAM_landmarks"),
        "FACS": child(frame_labels, "FACS"),
        "PSPI": child(frame_labels, "PSPI"),
    }
    per_video = {
        scale: folder
        for name, scale in SCALE_FOLDERS.items()
        if (folder := child(sequence_labels, name))
    }
    source.scales = list(per_video)
    source.has_own_mean_shape = per_frame["landmarks"] is not None
    for subject in children(child(root, "Images")):
        for sequence in filter(Path.is_dir, children(subject)):
            place = Path(subject.name, sequence.name)
            images = _frame_files(sequence, ".png")
            labels = {
                kind: _frame_files(top / place, ".txt") for kind, top in per_frame.items() if top
            }
            if not images:
                source.faults.append(f"{sequence} holds no PNG frames. Unpack the archive again.")
                continue
            for kind, found in labels.items():
                source.faults += _unmatched(images, found, kind)
            clip = _clip(place, images, labels, source.fps)
            clip.scores = _scores(per_video, place, source.faults)
            source.clips.append(clip)
    return source


def _clip(place: Path, images: Numbered, labels: dict[str, Numbered], fps: float) -> Clip:
    def paths(*groups: Numbered) -> list[str]:
        return [group.data[number] for group in groups for number in images if number in group]

    numbers, none = sorted(images), Numbered()
    points, units, pspi = (labels.get(kind, none) for kind in ("landmarks", "FACS", "PSPI"))
    recording = Recording(
        images[numbers[0]].parent,
        paths(images, points),
        partial(_frames, images, fps),
        partial(_landmarks, numbers, points) if "landmarks" in labels else None,
    )
    return Clip(
        subject=place.parent.name,
        name=place.name,
        scores={},
        segment=Segment(recording),
        labels=lambda count: _labels(numbers, units, pspi),
        label_files=paths(units, pspi),
        pieces=partial(_pieces, place, images, labels, fps),
    )


def _pieces(
    place: Path, images: Numbered, labels: dict[str, Numbered], fps: float
) -> Iterator[Clip]:
    return (_clip(place, Numbered({number: path}), labels, fps) for number, path in images.items())


def _frame_files(folder: Path, suffix: str) -> Numbered:
    return numbered(children(folder), rf".*?(\d+)(_aam|_facs)?\{suffix}")


def _unmatched(images: Numbered, labels: Numbered, kind: str) -> list[str]:
    cases = [(images, labels, f"no {kind} file"), (labels, images, "no image")]
    return [
        f"{have[lone[0]]} has {lack} ({len(lone)} such in its sequence). Unpack the archive again."
        for have, other, lack in cases
        if (lone := sorted(have.keys() - other.keys()))
    ]


def _scores(folders: dict[scales.Scale, Path], place: Path, faults: list[str]) -> dict[str, float]:
    scores = {}
    for scale, folder in folders.items():
        path = folder / f"{place}.txt"
        try:
            if path.exists():  # a gap is masked out of the loss
                score = read_numbers(path, columns=1, rows=1).item()
                if not scale.accepts(score):
                    raise InputError(f"{path} holds {score:g}, outside {scale}. Restore the file.")
                scores[scale.name] = score
        except InputError as error:
            faults.append(str(error))
    return scores


def _landmarks(numbers: list[int], points: Numbered) -> dict[int, Shapes]:
    return {n: read_numbers(points[n], columns=2, rows=66) for n in numbers if n in points}


def _labels(numbers: list[int], facs: Numbered, pspi: Numbered) -> FrameLabels:
    known = FrameLabels.blank(numbers)
    for row, number in enumerate(numbers):
        if path := facs.get(number):
            units = _action_units(path)
            known.action_units[row] = [units.get(unit, 0) for unit in scales.ACTION_UNITS]
            known.pspi[row] = scales.pspi(units)
        if path := pspi.get(number):
            stored = read_numbers(path, columns=1, rows=1)
            require_range(path, "PSPI", stored, scales.PSPI.high)
            known.pspi[row] = stored.item()
    return known


def _action_units(path: Path) -> dict[int, float]:
    listed = read_numbers(path, columns=4)
    units = {int(unit): level for unit, level, _, _ in listed if unit in scales.ACTION_UNITS}
    if EYES_CLOSED in units:
        units[EYES_CLOSED] = 1  # it has no intensity: being listed is what counts
    require_range(path, "an intensity", np.array(list(units.values())), 5)
    return units


def _frames(images: Numbered, fps: float, is_wanted: Wanted) -> Iterator[Frame]:
    first = min(images)
    for number in sorted(images):
        yield Frame(number, (number - first) / fps, decode.read_image(images[number]))
