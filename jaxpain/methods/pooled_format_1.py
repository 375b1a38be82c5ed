"""Scores with a `pooled` model of format 1, which reads the last layer and how far the face moves.

A frame's score is its relative score above the clip's calmest moments, plus the pain in those.
Statistics of that curve, and of the movement, give the clip's scores.
"""

from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from jaxpain.face.landmarks import POINTS, align
from jaxpain.features.encoder import Encoder
from jaxpain.methods.base import Model
from jaxpain.methods.scorers import Scorer, Scores, Values
from jaxpain.runtime.files import Arrays, Settings, under
from jaxpain.scales import Scale

CALM = 0.1  # the quantile of a clip that stands for its calmest moments
UNSHRINK = RELAXED = 2
QUANTILES = (0.5, 0.75, 0.9, 1.0)
GEOMETRY = 2 * POINTS  # the last columns of a clip
Curves = Float[np.ndarray, "frames targets"]


class Format1Model(Model):
    takes_reference = True
    encoder: Encoder

    def __init__(self, scales: list[Scale], encoder: Encoder, curve: Scale, arrays: Arrays) -> None:
        self.scales, self.encoder, self._curve, self._arrays = scales, encoder, curve, arrays
        self._frames = under("frames", arrays)

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        appearance, projection = self.encoder(faces, landmarks), self._arrays["projection"]
        appearance = appearance @ projection if projection.size else appearance
        return np.hstack([appearance, align(landmarks).reshape(len(landmarks), -1)], dtype="f")

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        readings = self.read(features)
        rise, at_rest = self.split(readings, reference)
        return Scores(self.video(features, rise + at_rest), self.curves(rise + at_rest))

    def scorer(self, longest_clip: int, reference: np.ndarray | None) -> Scorer:
        return _WholeRecording(self, longest_clip, reference)

    def read(self, features: np.ndarray) -> Float[np.ndarray, "frames 2 targets"]:
        """Each frame's relative and absolute scores."""
        weights = (self._frames["relative"], self._frames["absolute"])
        clip = self._standardised(features)
        return np.stack([w[0] + clip @ w[1:].astype(clip.dtype) for w in weights], axis=1)

    def split(
        self, readings: np.ndarray, reference: np.ndarray | None
    ) -> tuple[Curves, np.ndarray]:
        """How far each frame is above the calmest ones, and the pain in those."""
        relative = self._smooth(readings[:, 0])
        level = np.quantile(relative, CALM, axis=0)
        rise = relative - level
        if reference is not None:
            rest = np.quantile(self._smooth(self.read(reference)[:, 0]), CALM, axis=0)
            return rise, np.maximum(level - rest, 0)
        estimate = readings[:, 1].mean(axis=0) - rise.mean(axis=0)
        believed = estimate - self._frames["noise"] ** 2 / np.maximum(estimate, 1e-9)
        return rise, UNSHRINK * np.maximum(believed - RELAXED * rise.max(axis=0), 0)

    def curves(self, scores: Curves) -> dict[str, np.ndarray]:
        return {self._curve.name: self._curve.clip(self._curve.restore(scores[:, 0]))}

    def video(self, features: np.ndarray, scores: Curves) -> Values:
        arrays, lead = self._arrays, scores[:, 0]
        smooth = self._smooth(self._standardised(features))
        squares = np.square(smooth - smooth[lead <= np.quantile(lead, 2 * CALM)].mean(axis=0))
        movement = np.sqrt([part.mean(axis=1) for part in np.hsplit(squares, [-GEOMETRY])]).T
        movement += max(np.quantile(lead, CALM), 0) * self._frames["movement_per_score"]
        curves = np.column_stack([lead, movement])
        pooled = [curves.mean(axis=0), np.quantile(curves, QUANTILES, axis=0), scores[:, 1:].max(0)]
        statistics = np.concatenate(pooled, axis=None).clip(min=0)
        totals = arrays["bias"] + np.log(statistics + arrays["knee"]) @ arrays["weights"]
        return {s.name: float(s.clip(total)) for s, total in zip(self.scales, totals, strict=True)}

    def store(self) -> tuple[Settings, Arrays]:
        raise NotImplementedError("Format 1 is only read.")

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Self:
        return cls(scales, Encoder.restore(settings, arrays), Scale(**settings["curve"]), arrays)

    def _standardised(self, features: np.ndarray) -> np.ndarray:
        return (features - self._arrays["mean"]) / self._arrays["std"]

    def _smooth(self, values: np.ndarray) -> np.ndarray:
        return uniform_filter1d(values, int(self._frames["smoothing"]), axis=0, mode="nearest")


class _WholeRecording(Scorer):
    """Measures every frame from the calmest moments of the whole recording, not of its window.

    The score is that of the one stretch, of a training clip's length, that is highest on average.
    If chance alone would give so high a stretch, it is lowered to the recording's usual level.
    """

    def __init__(self, model: Format1Model, size: int, reference: np.ndarray | None) -> None:
        self._model, self._size, self._reference = model, size, reference
        self._readings: list[np.ndarray] = []
        self._recent: list[np.ndarray] = []
        self._best: tuple[float, int, list[np.ndarray]] = (-np.inf, 0, [])

    def extend(self, features: np.ndarray) -> None:
        for row, reading in zip(
            features, self._model.read(features) if len(features) else [], strict=True
        ):
            self._readings.append(reading)
            self._recent = [*self._recent[-2 * self._size :], row]
            height = np.mean([one[0, 0] for one in self._readings[-self._size :]])
            if len(self._readings) >= self._size and height > self._best[0]:
                self._best = (height, len(self._readings), self._recent[-self._size :])

    def finish(self) -> Scores:
        if len(self._readings) <= 1.5 * self._size:
            return self._model.score(np.array(self._recent), self._reference)
        scores = np.add(*self._model.split(np.array(self._readings), self._reference))
        _, end, rows = self._best
        stretch = scores[end - len(rows) : end]
        means = uniform_filter1d(scores, self._size, axis=0)
        usual, low = np.quantile(means, (0.5, 0.16), axis=0)  # a deviation apart, if it is noise
        excess = stretch.mean(axis=0) - usual
        by_chance = (usual - low) * np.sqrt(2 * np.log(len(scores)))
        video = self._model.video(np.array(rows), stretch - excess * (excess < by_chance))
        return Scores(video, self._model.curves(scores))

    def follow(self, row: np.ndarray) -> Values:
        self._readings = [*self._readings[-100 * self._size :], *self._model.read(row[None])]
        scores = np.add(*self._model.split(np.array(self._readings), self._reference))
        return {name: float(curve[0]) for name, curve in self._model.curves(scores[-1:]).items()}
