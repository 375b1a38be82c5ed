"""A saved model on a recording, by the path that its training videos took."""

import functools
import itertools
import math
from collections import Counter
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
from jaxpain.inference.stream import Stream
from jaxpain.runtime import files, progress
from jaxpain.runtime.threads import prefetch
from jaxpain.scales import PSPI

FACES_AT_ONCE = 32
BATCHES_AHEAD = 4  # so that tracking goes on while the backbone compiles
NO_LANDMARKS = np.full((66, 2), np.nan, np.float16)
Reference = files.PathLike | np.ndarray | None  # a recording, or its `reference_features`
SYNTHETIC = "synthetic model: this score says nothing about pain"


@dataclass
class Prediction:
    """What a model made of one recording.

    Attributes:
      scores: the score on each scale. It is None, never 0, where there is no score.
      intervals: the 90% interval of each score, or None where none was measured.
      status: starts with "ok" if there are scores, and otherwise says why not.
      frames: a row for each frame, with `frame`, `time`, `face` and a column for each curve.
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
        usual = min(self.card.shortest_clip, math.ceil(self.card.fps))
        self.least_frames = 1 if self.model.scores_one_frame else usual

    def predict(self, video: files.PathLike, reference: Reference = None) -> Prediction:
        """Scores a video or a photograph.

        Args:
          video: the file to score.
          reference: a recording of the same person at rest, for a model that takes one.

        Returns:
          The scores, their intervals, a status and the curves over time.

        Raises:
          InputError: if a file is missing or damaged, or the reference shows no usable face.

        Example:
          >>> result = jaxpain.load("runs/study").predict("visit.mp4")  # doctest: +SKIP
          >>> result.scores["VAS"], result.status  # doctest: +SKIP
          (3.2, 'ok')
        """
        rest = self.reference_features(reference)
        scorer, preprocess = self.model.scorer(self.card.longest_clip, rest), self.preprocessor()
        times, shapes, last_scored = [], [], []
        scored, fresh = 0, False
        for batch, features in self._features(preprocess, Path(video)):
            scorer.extend(features)
            for tracked in batch:
                scored += tracked.rows
                fresh = tracked.verdict == judge.USED and (fresh or tracked.rows > 0)
                last_scored.append(scored - 1 if fresh else -1)
                times.append(tracked.time)
                points = tracked.landmarks
                shapes.append(NO_LANDMARKS if points is None else points.astype(np.float16))
        landmarks = np.array(shapes)
        has_face = ~np.isnan(landmarks[:, 0, 0])
        table = pd.DataFrame(
            {"frame": range(len(times)), "time": times, "face": has_face.astype(int)}
        )

        refusal = self._refusal(preprocess.verdicts, scored)
        scores: dict[str, float | None] = dict.fromkeys(scale.name for scale in self.model.scales)
        if refusal is None:
            summary = scorer.finish()
            scores |= summary.video
            for name, curve in summary.frames.items():
                table[name] = np.append(curve, np.nan)[last_scored]
        remarks = [refusal or "ok", *self.remarks(preprocess)]
        if refusal is None and (unfit := has_face.sum() - preprocess.verdicts[judge.USED]):
            remarks.append(f"{unfit} frames left out")
        measured = self.card.widths if rest is None else self.card.reference_widths
        intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(scores)
        for scale in self.model.scales:
            if (score := scores[scale.name]) is not None and scale.name in measured:
                intervals[scale.name] = widths.interval(score, measured[scale.name], scale)
        if refusal is None and rest is not None and not measured:
            remarks.append("no interval, because the model's study had no references")
        status = "; ".join(remarks)
        return Prediction(scores, intervals, status, table, self._episodes(table), landmarks)

    def stream(self, reference: Reference = None) -> Stream:
        """Starts scoring frames that come one at a time, as from a camera.

        Args:
          reference: a recording of the same person at rest, for a model that takes one.

        Returns:
          A stream for one recording. Give each frame to its `push`.

        Example:
          >>> stream = jaxpain.load("runs/study").stream()  # doctest: +SKIP
          >>> stream.push(frame, time=0.04)  # doctest: +SKIP
          {'VAS': 0.4}
        """
        scorer = self.model.scorer(self.card.longest_clip, self.reference_features(reference))
        return Stream(self.preprocessor(), self.features_of, scorer, self.remarks, self.card.fps)

    def preprocessor(self) -> Preprocessor:
        views = [self.model.view] if self.model.view else []
        return Preprocessor(self.card.fps, self._register, views, self.landmark_map)

    def remarks(self, preprocess: Preprocessor) -> list[str]:
        remarks = {
            "other people in view": preprocess.saw_others,
            "partial PSPI": self.card.partial_pspi,
            SYNTHETIC: self.card.synthetic,
        }
        return [remark for remark, holds in remarks.items() if holds]

    def reference_features(self, reference: Reference) -> np.ndarray | None:
        if reference is None or isinstance(reference, np.ndarray):
            return reference
        if not self.model.takes_reference:
            raise InputError(f"A {self.card.method} model takes no reference. Train with pooled.")
        batches = (rows for _, rows in self._features(self.preprocessor(), Path(reference)))
        rows = list(
            itertools.islice(
                itertools.chain.from_iterable(batches), self.model.most_reference_frames
            )
        )
        if not rows:
            raise InputError(f"{reference} shows no usable face. Give another reference.")
        return np.array(rows)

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

    def _refusal(self, verdicts: Counter[str], scored: int) -> str | None:
        if reason := judge.refusal(verdicts):
            return reason
        if scored < self.least_frames:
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
