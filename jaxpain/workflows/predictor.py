"""`jaxpain.load(run)`: scores recordings, or frames as they come, the way training saw them."""

import collections
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from jaxpain import files, progress
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.face.crop import Image, crop
from jaxpain.face.decode import Frame
from jaxpain.face.register import Registration
from jaxpain.face.track import FRAMES_AHEAD
from jaxpain.face.watch import Sighting, Watcher, in_batches
from jaxpain.methods import storage
from jaxpain.threads import prefetch
from jaxpain.workflows.windows import Windows

MOST_REFERENCE_FRAMES = 1000
BATCHES_AHEAD = 4  # so that tracking goes on while the backbone compiles
NO_FACE = np.full((66, 2), np.nan, np.float16)
Reference = files.PathLike | np.ndarray | None  # a recording, or its `reference_features`
SYNTHETIC = "synthetic model: this score says nothing about pain"


@dataclass
class Prediction:
    scores: dict[str, float | None]  # None, never 0, where there is no score
    intervals: dict[str, tuple[float, float] | None]  # 90%
    status: str  # starts with "ok" if there are scores, and otherwise says why not
    frames: pd.DataFrame  # frame, time, face, and a column for each curve
    landmarks: np.ndarray = field(repr=False)  # [frames, 66, 2]; NaN without a face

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
        self.model, self.card = storage.load_model(self.folder)
        self._register = Registration(self.card.mean_shape)
        # A second of face, unless the model learned from less.
        usual = min(self.card.shortest_clip, math.ceil(self.card.fps))
        self.least_frames = 1 if self.model.scores_one_frame else usual

    def predict(self, video: files.PathLike, reference: Reference = None) -> Prediction:
        """Scores a video or image. `reference` is a recording of the same person without pain."""
        rest = self.reference_features(reference)
        windows, watcher = Windows(self.model, self.card, rest), self.watcher()
        times, shapes, last_scored = [], [], []
        objections: collections.Counter[str | None] = collections.Counter()
        scored, fresh = 0, False
        for sightings, features in self._features(watcher, Path(video)):
            windows.extend(features)
            for seen in sightings:
                scored += seen.ticks * seen.is_usable
                fresh = seen.is_usable and (fresh or seen.ticks > 0)
                last_scored.append(scored - 1 if fresh else -1)
                times.append(seen.time)
                shapes.append(NO_FACE if seen.points is None else seen.points.astype(np.float16))
                objections.update([] if seen.points is None else [seen.objection])
        landmarks = np.array(shapes)
        has_face = ~np.isnan(landmarks[:, 0, 0])
        table = pd.DataFrame(
            {"frame": range(len(times)), "time": times, "face": has_face.astype(int)}
        )

        refusal = self._refusal(objections, scored)
        scores: dict[str, float | None] = dict.fromkeys(scale.name for scale in self.model.scales)
        if refusal is None:
            summary = windows.finish()
            scores |= summary.video
            for name, curve in summary.frames.items():
                table[name] = np.append(curve, np.nan)[last_scored]
        remarks = [refusal or "ok", *self.remarks(watcher)]
        if refusal is None and (unfit := objections.total() - objections[None]):
            remarks.append(f"{unfit} frames left out as unlike the training data")
        return Prediction(scores, self._intervals(scores), "; ".join(remarks), table, landmarks)

    def stream(self, reference: Reference = None) -> "Stream":
        """For frames that come one at a time, as from a camera."""
        return Stream(self, self.reference_features(reference))

    def watcher(self) -> Watcher:
        views = {"registered": self._register, "crop": crop, None: None}
        return Watcher(self.card.fps, self.landmark_map, self.card.limits, views[self.model.view])

    def remarks(self, watcher: Watcher) -> list[str]:
        remarks = {
            "other people in view": watcher.tracker.saw_others,
            "partial PSPI": self.card.partial_pspi,
            SYNTHETIC: self.card.synthetic,
        }
        return [remark for remark, holds in remarks.items() if holds]

    def reference_features(self, reference: Reference) -> np.ndarray | None:
        if reference is None or isinstance(reference, np.ndarray):
            return reference
        if not self.model.takes_reference:
            raise InputError(f"A {self.card.method} model takes no reference. Train with pooled.")
        batches = (rows for _, rows in self._features(self.watcher(), Path(reference)))
        rows = list(itertools.islice(itertools.chain.from_iterable(batches), MOST_REFERENCE_FRAMES))
        if not rows:
            raise InputError(f"{reference} shows no usable face. Give another reference.")
        return np.array(rows)

    def features_of(self, sightings: list[Sighting]) -> np.ndarray:
        """A row for each tick of the clock that has a usable face."""
        used = [seen for seen in sightings if seen.is_usable and seen.ticks]
        if not used:
            return np.zeros((0, 0))
        faces, points = (
            np.array([seen.face for seen in used]),
            np.array([seen.points for seen in used]),
        )
        return self.model.features(faces, points).repeat([seen.ticks for seen in used], axis=0)

    @functools.cached_property
    def landmark_map(self) -> LandmarkMap:
        if not self.card.needs_landmark_map:
            return NO_CORRECTION
        from jaxpain.workflows.calibration import landmark_map, training_data

        return landmark_map(self.folder, lambda: training_data(self.folder))

    def _features(
        self, watcher: Watcher, path: Path
    ) -> Iterator[tuple[list[Sighting], np.ndarray]]:
        """Decoding, tracking and the backbone each run on a thread of their own."""
        frames = progress.bar(path.name, prefetch(decode.read_frames(path), FRAMES_AHEAD))
        for sightings in prefetch(in_batches(map(watcher.look, frames)), BATCHES_AHEAD):
            yield sightings, self.features_of(sightings)

    def _refusal(self, objections: collections.Counter, scored: int) -> str | None:
        if not objections:
            return "no face found"
        if objections[None] < objections.total() / 2:
            return next(reason for reason, _ in objections.most_common() if reason)
        if scored < self.least_frames:
            return f"too few frames with a face: {scored}, and the model needs {self.least_frames}"
        return None

    def _intervals(self, scores: dict[str, float | None]) -> dict[str, tuple[float, float] | None]:
        intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(scores)
        for scale in self.model.scales:
            if (score := scores[scale.name]) is not None and scale.name in self.card.half_widths:
                width = self.card.half_widths[scale.name]
                width = math.inf if width is None else width
                intervals[scale.name] = (
                    float(scale.clip(score - width)),
                    float(scale.clip(score + width)),
                )
        return intervals


class Stream:
    """Scores one recording a frame at a time."""

    def __init__(self, predictor: Predictor, reference: np.ndarray | None) -> None:
        self._predictor, self._watcher = predictor, predictor.watcher()
        self._windows = Windows(predictor.model, predictor.card, reference)
        self._count = 0
        self._latest: dict[str, float] | None = None
        self.status = "no face found"

    def push(self, image: Image, time: float | None = None) -> dict[str, float] | None:
        """The curves at this frame, uint8 RGB at `time` seconds, or None; `status` says why.

        Without times, frames are taken to come at the training rate.
        """
        image = np.ascontiguousarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"Got a {image.dtype} frame of shape {image.shape}. Give uint8 RGB.")
        time = self._count / self._predictor.card.fps if time is None else time
        seen = self._watcher.look(Frame(self._count, time, image))
        self._count += 1
        if not seen.is_usable:
            self._latest = None
        for row in self._predictor.features_of([seen]):
            self._latest = self._windows.follow(row)
        found = "ok" if self._latest else "face found between two ticks of the training rate"
        state = "no face found" if seen.points is None else seen.objection or found
        self.status = "; ".join([state, *self._predictor.remarks(self._watcher)])
        return self._latest


def load(run: files.PathLike) -> Predictor:
    """The model of a run, or a `model/` folder on its own."""
    return Predictor(run)
