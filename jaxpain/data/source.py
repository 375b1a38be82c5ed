"""What every archive reader returns: clips that know how to read their own labels and pixels."""

import itertools
import os
import re
from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxpain import files
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.decode import Frame
from jaxpain.scales import ACTION_UNITS, Scale

MAX_LABEL_BYTES = 1_000_000


@dataclass
class Annotations:
    """What is known about each frame of a clip. NaN marks what is not."""

    frame: Int[np.ndarray, " n"]  # ascending, in the source's own numbering
    time: Float[np.ndarray, " n"]
    landmarks: Float[np.ndarray, "n 66 2"]
    pspi: Float[np.ndarray, " n"]
    action_units: Float[np.ndarray, "n 10"]

    @classmethod
    def blank(cls, frame: Sequence[int] | np.ndarray, time: np.ndarray) -> "Annotations":
        shapes = [(66, 2), (), (len(ACTION_UNITS),)]
        unknown = [np.full((len(frame), *shape), np.nan, np.float32) for shape in shapes]
        return cls(np.asarray(frame, np.int64), np.asarray(time, np.float64), *unknown)

    def take(self, rows: np.ndarray) -> "Annotations":
        return Annotations(*(getattr(self, column.name)[rows] for column in fields(self)))


class Numbered(UserDict[int, Any]):
    """Files by number. `data` holds them as text: an archive's `Path`s would take 150 MB."""

    def __setitem__(self, number: int, path: Path) -> None:
        self.data[number] = os.fspath(path)

    def __getitem__(self, number: int) -> Path:
        return Path(self.data[number])


@dataclass
class Clip:
    subject: str
    name: str
    scores: dict[str, float]
    files: Sequence[Path | str]  # everything that the two functions read, the video first
    annotate: Callable[[], Annotations]
    read: Callable[[Annotations], Iterator[Frame]]  # each listed frame once, in order
    has_landmarks: bool  # if not, the tracker finds them
    # For a clip that is a file a frame: a clip for each, so that every bad file can be named.
    pieces: Callable[[], Iterator["Clip"]] | None = None

    @property
    def video(self) -> Path:
        return Path(self.files[0])

    def stamp(self) -> str:
        """Changes when a file that the clip is read from does."""
        found = [(os.path.basename(path), os.stat(path)) for path in self.files]
        listing = "".join(f"{name} {stat.st_size} {stat.st_mtime_ns}\n" for name, stat in found)
        return files.digest(self.subject, self.name, listing)


@dataclass
class Source:
    layout: str
    fps: float
    scales: list[Scale] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # shown with every result
    ignored_columns: list[str] = field(default_factory=list)
    synthetic: bool = False
    partial_pspi: bool = False


def children(folder: Path | None) -> list[Path]:
    """The entries of a folder without hidden files such as .DS_Store. A missing one is empty."""
    if folder is None or not folder.is_dir():
        return []
    return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]


def child(folder: Path | None, name: str) -> Path | None:
    """The entry `name` in any letter case, looking through a doubled folder (Images/Images)."""
    for entry in children(folder):
        if entry.name.lower() == name.lower():
            return child(entry, name) or entry
    return None


def numbered(paths: Iterable[Path], pattern: str) -> Numbered:
    """Those whose name fits `pattern`, in any letter case. Its first group is the number."""
    matches = ((re.fullmatch(pattern, path.name, re.IGNORECASE), path) for path in paths)
    return Numbered({int(match[1]): path for match, path in matches if match})


def read_text(path: Path, limit: int) -> str:
    if not path.is_file():
        raise InputError(f"{path} is missing. Restore it, or correct the path that names it.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx)."
        ) from None


def read_numbers(path: Path, columns: int, rows: int | None = None) -> np.ndarray:
    """An archive's file of numbers, split on white space or commas, as [rows, columns]."""
    words = read_text(path, MAX_LABEL_BYTES).replace(",", " ").split()
    try:
        return np.array(words, float).reshape(
            len(words) // columns if rows is None else rows, columns
        )
    except ValueError:
        raise InputError(
            f"{path} is damaged: it should hold {rows or 'only'} line(s) of {columns} number(s). "
            "Restore it from the archive."
        ) from None


def require_range(path: Path, what: str, values: np.ndarray, top: float) -> None:
    wrong = values[~((values >= 0) & (values <= top))]
    if wrong.size:
        raise InputError(f"{path} gives {what} as {wrong[0]:g}, outside 0-{top:g}. Correct it.")


def read_video(path: Path, wanted: Annotations, first_number: int = 0) -> Iterator[Frame]:
    numbers = set(wanted.frame.tolist())
    count = max(numbers, default=-1) + 1 - first_number
    for frame in itertools.islice(decode.read_frames(path), max(count, 0)):
        if frame.index + first_number in numbers:
            yield Frame(frame.index + first_number, frame.time, frame.pixels)


def annotate_video(path: Path) -> Annotations:
    times = decode.frame_times(path)
    return Annotations.blank(np.arange(len(times)), times)


def usual_frame_rate(videos: Iterable[Path]) -> float:
    """The median rate of the first videos that open, and at most 30."""
    rates = []
    for video in itertools.islice((path for path in videos if not decode.is_image(path)), 25):
        try:
            rates.append(decode.frame_rate(video))
        except InputError:
            continue  # named when the clip is read
    return float(np.clip(np.round(np.median(rates or decode.UNSTATED_RATE)), 1, 30))
