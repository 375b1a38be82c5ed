"""A built data set: labels and landmarks in memory, faces read from the records on demand."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
import pandas as pd
from array_record.python.array_record_module import ArrayRecordReader
from etils import epath
from jaxtyping import Int, UInt8

from jaxpain import files
from jaxpain.errors import InputError
from jaxpain.face.crop import SIDE
from jaxpain.scales import Scale

FORMAT = 1
VERSION = "1.0.0"  # TFDS's name for the format
DESCRIPTION = "jaxpain.json"
INDEX = "index.safetensors"
RECORDS_AT_ONCE = 32
View = Literal["registered", "crop"]


@dataclass(frozen=True)
class Video:
    subject: str
    name: str
    scores: dict[str, float]
    frames: int
    shard: str
    pixels: str  # a digest of its faces


class Dataset:
    """Frames are numbered by row: video after video, each in the order of time."""

    def __init__(self, folder: files.PathLike) -> None:
        self.folder = epath.Path(folder)
        self._fix = f"Delete {self.folder} and repeat the command to build it again."
        description = files.read_json(self.folder / DESCRIPTION, self._fix)
        files.require_format(self.folder / DESCRIPTION, description, FORMAT)
        self.layout: str = description["layout"]
        self.stamp: str = description["stamp"]
        self.fps: float = description["fps"]
        self.scales = {scale["name"]: Scale(**scale) for scale in description["scales"]}
        self.mean_shape = np.array(description["mean_shape"])
        self.own_landmarks: bool = description["own_landmarks"]  # False: the tracker's
        self.synthetic: bool = description["synthetic"]
        self.partial_pspi: bool = description["partial_pspi"]
        self.caveats: list[str] = description["caveats"]  # these hold for a model of it, too
        self.notes: list[str] = self.caveats + description["notes"]
        self.videos = [Video(**video) for video in description["videos"]]
        self.lengths = np.array([video.frames for video in self.videos])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.subjects = np.array([video.subject for video in self.videos])
        self.video_of_row = np.repeat(np.arange(len(self.videos)), self.lengths)

        index = files.read_arrays(self.folder / INDEX)
        if index is None:
            raise InputError(f"{self.folder / INDEX} is missing or damaged. {self._fix}")
        self.frame, self.time, self.landmarks = index["frame"], index["time"], index["landmarks"]
        self.pspi, self.action_units = index["pspi"], index["action_units"]
        self.brightness = index["brightness"]

    @functools.cached_property
    def fingerprint(self) -> str:
        """Names the content, wherever and whenever it was built."""
        videos = [(v.subject, v.name, v.scores, v.pixels) for v in self.videos]
        ranges = [str(scale) for scale in self.scales.values()]
        return files.digest(videos, ranges, self.fps, self.pspi, self.action_units)

    def rows(self, video: int) -> Int[np.ndarray, " frames"]:
        return self.starts[video] + np.arange(self.lengths[video])

    def labelled_rows(self) -> Int[np.ndarray, " frames"]:
        """The rows with a PSPI, less the copies that resampling made."""
        fresh = (np.diff(self.frame, prepend=-1) != 0) | (
            np.diff(self.video_of_row, prepend=-1) != 0
        )
        return np.flatnonzero(fresh & ~np.isnan(self.pspi))

    def video_table(self) -> pd.DataFrame:
        """A row for each video: subject, video, frames and a column for each scale."""
        columns = {
            "subject": self.subjects,
            "video": [video.name for video in self.videos],
            "frames": self.lengths,
        }
        scores = {name: [v.scores.get(name, np.nan) for v in self.videos] for name in self.scales}
        return pd.DataFrame(columns | scores)

    def faces(self, rows: np.ndarray, view: View) -> UInt8[np.ndarray, "rows 224 224 3"]:
        faces = np.empty((len(rows), SIDE, SIDE, 3), np.uint8)
        videos = self.video_of_row[rows]
        for video in np.unique(videos):
            path, places = self.folder / self.videos[video].shard, np.flatnonzero(videos == video)
            try:
                stored = _read_faces(path, (rows[places] - self.starts[video]).tolist(), view)
                for place, face in zip(places, stored, strict=True):
                    faces[place] = face
            except (RuntimeError, IndexError):
                raise InputError(f"{path} is missing or damaged. {self._fix}") from None
        return faces


def _read_faces(shard: epath.Path, numbers: list[int], view: View) -> Iterator[Any]:
    """Decodes one picture of each record, where TFDS's reader would decode both."""
    from tensorflow_datasets.proto import tf_example_pb2

    reader = ArrayRecordReader(os.fspath(shard), "readahead_buffer_size:0")
    for first in range(0, len(numbers), RECORDS_AT_ONCE):
        for record in reader.read(numbers[first : first + RECORDS_AT_ONCE]):
            png = (
                tf_example_pb2.Example.FromString(record).features.feature[view].bytes_list.value[0]
            )
            yield cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
    reader.close()
