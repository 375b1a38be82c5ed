"""A saved model on a recording, by the path that its training videos took."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from jaxpain.errors import InputError
from jaxpain.face import decode, judge
from jaxpain.face.calibrate import LandmarkMap
from jaxpain.face.preprocess import Preprocessor, TrackedFrame
from jaxpain.face.register import Registration
from jaxpain.face.track import FRAMES_AHEAD
from jaxpain.inference import episodes, storage, widths
from jaxpain.inference.frame_log import FrameLog
from jaxpain.inference.stream import Stream
from jaxpain.methods.scorers import Scores
from jaxpain.runtime import files, progress
from jaxpain.runtime.threads import prefetch
from jaxpain.scales import PSPI

FACES_AT_ONCE = 32
BATCHES_AHEAD = 4  # so that tracking goes on while the backbone compiles
WRONG_REFERENCE = "the reference shows someone else"
SYNTHETIC = "synthetic model: this score says nothing about pain"


@dataclass
class Rest:
    """What a reference showed."""

    features: np.ndarray
    looks: judge.Looks


Reference = files.PathLike | Rest | None


@dataclass
class Prediction:
    """What a model made of one recording.

    Attributes:
      scores: the score on each scale. It is None, never 0, where there is no score.
      intervals: the 90% interval of each score, or None where none was measured.
      status: starts with "ok" if there are scores, and otherwise says why not.
      frames: a row for each frame, with `frame`, `time`, `face`, a column for each curve, and
        `left_out`, which gives the reason where a frame was not used.
      episodes: a row for each, with its `scale`, its `start`, `peak` and `end` in seconds, and the
        `score` at its peak.
      landmarks: [frames, 66, 2], in pixels. They are NaN where there is no face.
    """

    scores: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]
    status: str
    frames: pd.DataFrame
    episodes: pd.DataFrame
    landmarks: np.ndarray = field(repr=False)

    @property
    def frames_with_face(self) -> int:
        return int(self.frames.face.sum())


class Predictor:
    """A trained model, with the whole path from pixels to scores."""

    def __init__(self, run: files.PathLike) -> None:
        path = files.absolute(run)
        self.folder = path if (path / storage.DESCRIPTION).exists() else path / "model"
        if not self.folder.exists():
            raise InputError(f"{run} holds no model. Give the folder of a finished run.")
        self.model, self.card, self._landmark_map = storage.load_model(self.folder)
        if self.model.encoder:
            self.model.encoder.extract  # noqa: B018  # starts the copy, which runs by itself
        self._register = Registration(self.card.mean_shape)
        # A second of face, unless the model learned from less.
        self.least_frames = min(self.card.shortest_clip, math.ceil(self.card.fps))

    def predict(
        self, video: files.PathLike, reference: Reference = None, face: int | None = None
    ) -> Prediction:
        """Scores a video or a photograph.

        Args:
          video: the file to score.
          reference: a recording of the same person at rest, for a model that takes one.
          face: which of several faces to follow, from 1 at the left. By default, the largest.

        Returns:
          The scores, their intervals, a status and the curves over time.

        Raises:
          InputError: if a file is missing or damaged, or the reference shows no usable face.

        Example:
          >>> result = jaxpain.load("runs/study").predict("visit.mp4")  # doctest: +SKIP
          >>> result.scores["VAS"], result.status  # doctest: +SKIP
          (3.2, 'ok')
        """
        rest, preprocess = self.rest(reference), self.preprocessor(face)
        scorer = self.model.scorer(self.card.longest_clip, rest.features if rest else None)
        log = FrameLog()
        for batch, features in self._features(preprocess, Path(video)):
            scorer.extend(features)
            log.extend(batch)

        refusal = self._refusal(preprocess, log.scored, rest)
        found = Scores({}, {}) if refusal else scorer.finish()
        scores = {scale.name: found.video.get(scale.name) for scale in self.model.scales}
        measured = self.card.reference_widths if rest else self.card.widths
        intervals = {
            scale.name: widths.interval(found.video[scale.name], measured[scale.name], scale)
            if scale.name in found.video and scale.name in measured
            else None
            for scale in self.model.scales
        }
        shares = judge.shares(preprocess.verdicts) * (refusal != judge.NO_FACE)
        remarks = [refusal or "ok", *shares, *self.remarks(preprocess)]
        if rest and not refusal and not measured:
            remarks.append("no interval, because none was measured with a reference in training")
        table, status = log.table(found.frames), "; ".join(remarks)
        return Prediction(scores, intervals, status, table, self._episodes(table), log.landmarks())

    def stream(self, reference: Reference = None, face: int | None = None) -> Stream:
        """Starts scoring frames that come one at a time, as from a camera.

        Args:
          reference: a recording of the same person at rest, for a model that takes one.
          face: which of several faces to follow, from 1 at the left. By default, the largest.

        Returns:
          A stream for one recording. Give each frame to its `push`.

        Example:
          >>> stream = jaxpain.load("runs/study").stream()  # doctest: +SKIP
          >>> stream.push(frame, time=0.04)  # doctest: +SKIP
          {'VAS': 0.4}
        """
        rest, preprocess = self.rest(reference), self.preprocessor(face)
        scorer = self.model.scorer(self.card.longest_clip, rest.features if rest else None)

        def remarks(preprocess: Preprocessor) -> list[str]:
            if rest and judge.is_someone_else(preprocess.looks, rest.looks, frames=1):
                raise InputError(f"Cannot go on: {WRONG_REFERENCE}. Give one of the same person.")
            return self.remarks(preprocess)

        return Stream(preprocess, self.features_of, scorer, remarks, self.card.fps)

    def preprocessor(self, face: int | None = None) -> Preprocessor:
        views = [self.model.view] if self.model.view else []
        return Preprocessor(self.card.fps, self._register, views, self.landmark_map, face=face)

    def remarks(self, preprocess: Preprocessor) -> list[str]:
        remarks = {
            "other people in view": preprocess.saw_others,
            "partial PSPI": self.card.partial_pspi,
            SYNTHETIC: self.card.synthetic,
        }
        return [remark for remark, holds in remarks.items() if holds]

    def rest(self, reference: Reference) -> Rest | None:
        """Reads a reference, so that it can serve many recordings."""
        if reference is None or isinstance(reference, Rest):
            return reference
        if not self.model.takes_reference:
            raise InputError(f"A {self.card.method} model takes no reference. Train with pooled.")
        preprocess = self.preprocessor()
        batches = (rows for _, rows in self._features(preprocess, Path(reference)))
        most = self.model.most_reference_frames
        rows = list(itertools.islice(itertools.chain.from_iterable(batches), most))
        if reason := judge.refusal(preprocess.verdicts.copy()) or (None if rows else judge.NO_FACE):
            raise InputError(f"{reference} cannot be a reference ({reason}). Give another one.")
        return Rest(np.array(rows), preprocess.looks)

    def features_of(self, batch: list[TrackedFrame]) -> np.ndarray:
        """The model's features of the usable frames, at its frame rate."""
        used, view = [tracked for tracked in batch if tracked.rows], self.model.view
        if not used:
            return np.zeros((0, 0))
        faces = np.array([tracked.faces[view] for tracked in used] if view else [])
        features = self.model.features(faces, np.array([tracked.landmarks for tracked in used]))
        return features.repeat([tracked.rows for tracked in used], axis=0)

    @functools.cached_property
    def landmark_map(self) -> LandmarkMap:
        return self._landmark_map()

    def _features(
        self, preprocess: Preprocessor, path: Path
    ) -> Iterator[tuple[list[TrackedFrame], np.ndarray]]:
        """Decoding, tracking and the backbone each run on a thread of their own."""
        frames = progress.bar(path.name, prefetch(decode.read_frames(path), FRAMES_AHEAD))
        for batch in prefetch(_in_batches(map(preprocess, frames)), BATCHES_AHEAD):
            yield batch, self.features_of(batch)

    def _refusal(self, preprocess: Preprocessor, scored: int, rest: Rest | None) -> str | None:
        if reason := judge.refusal(preprocess.verdicts):
            return reason
        if rest and judge.is_someone_else(preprocess.looks, rest.looks, scored):
            return WRONG_REFERENCE
        is_whole = preprocess.verdicts.total() == preprocess.verdicts[judge.USED]
        if not (is_whole and self.model.scores_one_frame) and scored < self.least_frames:
            return f"too few frames with a face: {scored}, and the model needs {self.least_frames}"
        return None

    def _episodes(self, frames: pd.DataFrame) -> pd.DataFrame:
        found = [
            episodes.episodes(
                frames.time.to_numpy(),
                frames[scale.name].to_numpy(),
                scale,
                scale.name in self.model.reversed_scales,
            )
            for scale in dict.fromkeys([*self.model.scales, PSPI])
            if scale.name in frames
        ]
        found = [table for table in found if len(table)]
        return (
            pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=episodes.COLUMNS)
        )


def _in_batches(frames: Iterable[TrackedFrame]) -> Iterator[list[TrackedFrame]]:
    batch: list[TrackedFrame] = []
    faces = 0
    for tracked in frames:
        batch.append(tracked)
        faces += tracked.rows > 0
        if faces == FACES_AT_ONCE or len(batch) == 8 * FACES_AT_ONCE:
            yield batch
            batch, faces = [], 0
    yield batch


def load(run: files.PathLike) -> Predictor:
    """Opens a trained model. Nothing is written to its folder.

    Args:
      run: the folder of a finished run, or its `model/` folder on its own.

    Returns:
      An object whose `predict` scores a file, and whose `stream` scores a camera.

    Example:
      >>> jaxpain.load("runs/study").predict("visit.mp4").scores  # doctest: +SKIP
      {'VAS': 3.2}
    """
    return Predictor(run)
