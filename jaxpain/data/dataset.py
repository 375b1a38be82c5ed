"""A built data set: labels and landmarks in memory, faces read from the records on demand."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from jaxtyping import Float, Int, UInt8

from jaxpain.data import array_records, pictures, records
from jaxpain.errors import InputError
from jaxpain.face.crop import SIDE, Face, quarter_turns
from jaxpain.face.landmarks import Shapes
from jaxpain.face.measures import Measures, places, require_measures
from jaxpain.face.preprocess import VIEWS, View
from jaxpain.runtime import files
from jaxpain.scales import Scale

FORMAT = 3
TFDS_VERSION = "1.0.0"  # of the records that `tfds build` writes
DESCRIPTION = "jaxpain.json"
INDEX = "index.safetensors"
REFERENCES = "references"
CACHE = "face-cache"


@dataclass(frozen=True)
class Video:
    subject: str
    name: str
    scores: dict[str, float]
    frames: int
    shard: str
    pixels: str  # a digest of its faces
    reference: int | None = None  # its place in `Dataset.references`
    columns: dict[str, str] = field(default_factory=dict)  # its row's other cells, by heading
    has_every_frame: bool = False  # resampling dropped no usable one


@dataclass(frozen=True)
class Refused:
    """A video of the source that is left out, because `predict` would give it no score."""

    subject: str
    name: str
    scores: dict[str, float]
    columns: dict[str, str]
    reason: str


class Dataset:
    """Frames are numbered by row: video after video, each in the order of time."""

    def __init__(self, folder: files.PathLike) -> None:
        self.folder = files.as_path(folder)
        self._fix = (
            f"Delete {self.folder} and any {CACHE} folder beside it, and repeat the command to "
            "build it again."
        )
        description = files.read_json(self.folder / DESCRIPTION, self._fix)
        self._format = files.require_format(self.folder / DESCRIPTION, description, FORMAT)
        self.layout: str = description["layout"]
        self.stamp: str = description["stamp"]
        self.fps: float = description["fps"]
        self.scales = {scale["name"]: Scale(**scale) for scale in description["scales"]}
        self.mean_shape = np.array(description["mean_shape"])
        self.own_landmarks: bool = description["own_landmarks"]  # False: the tracker's
        measures = description.get("measures")
        #: What a study of face tables holds. Its `landmarks` are NaN unless it has all 2D points.
        self.measures = Measures.of(**measures) if measures else None
        self.synthetic: bool = description["synthetic"]
        self.partial_pspi: bool = description["partial_pspi"]
        self.caveats: list[str] = description["caveats"]  # these hold for a model of it, too
        self.notes: list[str] = self.caveats + description["notes"]
        self.videos = [Video(**video) for video in description["videos"]]
        self.refused = [Refused(**video) for video in description.get("refused", [])]
        self.lengths = np.array([video.frames for video in self.videos])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.subjects = np.array([video.subject for video in self.videos])
        self.video_of_row = np.repeat(np.arange(len(self.videos)), self.lengths)

        index = files.read_arrays(self.folder / INDEX)
        if index is None:
            raise InputError(f"{self.folder / INDEX} is missing or damaged. {self._fix}")
        self.frame, self.time, self.landmarks = index["frame"], index["time"], index["landmarks"]
        self.pspi, self.action_units = index["pspi"], index["action_units"]
        self._index = index

    @functools.cached_property
    def references(self) -> Dataset | None:
        """The recordings at rest that some videos name, as a data set without labels."""
        is_named = any(video.reference is not None for video in self.videos)
        return Dataset(self.folder / REFERENCES) if is_named else None

    @functools.cached_property
    def fingerprint(self) -> str:
        """Names the content, wherever and whenever it was built."""
        videos = [(v.subject, v.name, v.scores, v.pixels) for v in self.videos]
        ranges = [str(scale) for scale in self.scales.values()]
        rests = self.references
        named = [(rests.fingerprint, [v.reference for v in self.videos])] if rests else []
        return files.digest(videos, ranges, self.fps, self.pspi, self.action_units, *named)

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

    def values(self, rows: np.ndarray, wanted: Measures) -> Float[np.ndarray, "rows columns"]:
        """Some measures of a study of face tables."""
        require_measures("The study", self.measures, wanted)
        return self._index["values"][rows][:, places(wanted, self.measures)]

    def faces(self, rows: np.ndarray, view: View) -> UInt8[np.ndarray, "rows 224 224 3"]:
        if self.measures:
            raise InputError(
                "A study of face tables has no pictures. Use a model that pooled trained on "
                "tables, and leave out --photos."
            )
        faces = np.empty((len(rows), SIDE, SIDE, 3), np.uint8)
        videos = self.video_of_row[rows]
        for video in np.unique(videos):
            own = np.flatnonzero(videos == video)
            try:
                for place, face in zip(own, self._read(video, rows[own], view), strict=True):
                    faces[place] = face
            except FileNotFoundError, RuntimeError, IndexError, ValueError:
                path = self.folder / self.videos[video].shard
                raise InputError(f"{path} is missing or damaged. {self._fix}") from None
        if view == "crop" and self._format == 1:  # its crops were not stood up
            for face, points in zip(faces, self.landmarks[rows], strict=True):
                face[:] = np.rot90(face, quarter_turns(points)).copy()
        return faces

    def track(self, video: int) -> dict[int, Shapes] | None:
        """By frame, what the tracker found in every usable one. None unless all of that is kept."""
        if self.own_landmarks or not self.videos[video].has_every_frame:
            return None
        rows = self.rows(video)
        return dict(zip(self.frame[rows].tolist(), self.landmarks[rows], strict=True))

    def _read(self, video: int, rows: np.ndarray, view: View) -> Iterator[Face]:
        shard = self.folder / self.videos[video].shard
        if shard.suffix != records.SUFFIX:
            numbers = (rows - self.starts[video]).tolist()
            return map(pictures.from_png, array_records.read_faces(shard, numbers, view))
        stored = records.read_faces(shard, self._index["spans"][rows, VIEWS.index(view)])
        return map(pictures.from_png if self._format == 2 else pictures.unpack, stored)
