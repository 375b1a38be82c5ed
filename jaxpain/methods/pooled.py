"""Scores each frame with linear models, pools over time, and maps the result to every scale."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from jaxtyping import Float
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.face.landmarks import align
from jaxpain.features.encoder import Encoder
from jaxpain.methods.base import Job, Method, Model, Scores, frozen_backbone_fields
from jaxpain.methods.figures import Details, Figure, Photos, registration
from jaxpain.methods.frame_stage import GEOMETRY, Clip, FrameScorer, FrameStage
from jaxpain.methods.standardise import moments
from jaxpain.runtime.files import Arrays, Settings, prefixed, under
from jaxpain.scales import ACTION_UNITS, PSPI, PSPI_TERMS, Scale

MOST_FEATURES = 512  # wider embeddings are projected at random to this many
FRAMES_IN_MEMORY = 50_000  # 130 MB; the rest are read from the cache at each pass
INNER_FOLDS = 5
SMOOTHING_SECONDS = 0.2
QUANTILES = (0.5, 0.75, 0.9, 1.0)
KNEE = 0.25  # of a statistic's mean: below it, the logarithm is nearly linear
STATISTICS_PENALTY = 0.05  # per video


def statistics(scores: Float[np.ndarray, "frames targets"], movement: np.ndarray) -> np.ndarray:
    """Means and upper quantiles, which holding an expression can only raise."""
    curves = np.column_stack([scores[:, 0], movement])
    pooled = [
        curves.mean(axis=0),
        np.quantile(curves, QUANTILES, axis=0),
        scores[:, 1:].max(axis=0),
    ]
    return np.concatenate(pooled, axis=None).clip(min=0)


class PooledModel(Model):
    takes_reference = True
    encoder: Encoder

    def __init__(self, scales: list[Scale], encoder: Encoder, curve: Scale, arrays: Arrays) -> None:
        self.scales, self.encoder, self._curve, self._arrays = scales, encoder, curve, arrays
        self._scorer = FrameScorer(**under("frames", arrays))

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        return describe(self.encoder(faces, landmarks), landmarks, self._arrays["projection"])

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        arrays = self._arrays
        rest = None if reference is None else (reference - arrays["mean"]) / arrays["std"]
        curves, movement = self._scorer((features - arrays["mean"]) / arrays["std"], rest)
        scores = (
            arrays["bias"]
            + np.log(statistics(curves, movement) + arrays["knee"]) @ arrays["weights"]
        )
        video = {s.name: float(s.clip(score)) for s, score in zip(self.scales, scores, strict=True)}
        return Scores(
            video, {self._curve.name: self._curve.clip(self._curve.restore(curves[:, 0]))}
        )

    def store(self) -> tuple[Settings, Arrays]:
        settings, arrays = self.encoder.store()
        return settings | {"curve": vars(self._curve)}, arrays | self._arrays

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Self:
        return cls(scales, Encoder.restore(settings, arrays), Scale(**settings["curve"]), arrays)


def describe(embeddings: np.ndarray, landmarks: np.ndarray, projection: np.ndarray) -> Clip:
    appearance = embeddings @ projection if projection.size else embeddings
    return np.column_stack([appearance, align(landmarks).reshape(len(landmarks), -1)]).astype(
        np.float32
    )


class Pooled(Method):
    encoder: Encoder

    def __init__(self, config: Config, data: Dataset) -> None:
        super().__init__(config, data)
        self.encoder = Encoder.of(config.model, "embedding", config.precision, config.seed)
        size = self.encoder.backbone.size("embedding")
        shape = (size, MOST_FEATURES if size > MOST_FEATURES else 0)
        self._projection = np.random.default_rng(config.seed).standard_normal(shape, np.float32)

    @classmethod
    def fields(cls, config: Config) -> list[str]:
        return [*super().fields(config), *frozen_backbone_fields(config), "scales"]

    @classmethod
    def input_figures(cls, details: Details, photos: Photos) -> list[Figure]:
        return [registration(details, photos)]

    def prepare(self) -> None:
        self._cache = self.encoder.cache(self.data, self.config.data.folder())
        videos = self.units.index.to_numpy()
        held = videos[np.cumsum(self.data.lengths[videos]) <= FRAMES_IN_MEMORY]
        self._held = {video: self._read(video) for video in held}

    def video_features(self, model: Model, video: int) -> np.ndarray:
        return self._clip(video)

    def _clip(self, video: int) -> Clip:
        return self._held[video] if video in self._held else self._read(video)

    def _read(self, video: int) -> Clip:
        rows = self.data.rows(video)
        return describe(self._cache[rows], self.data.landmarks[rows], self._projection)

    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        videos = self.units.index[train].to_numpy()
        mean, std = moments(map(self._clip, videos))
        # A feature that is nearly silent in training must not shout on a new face.
        std[:-GEOMETRY] = np.hypot(std[:-GEOMETRY], np.median(std[:-GEOMETRY]))
        # Landmarks share a unit. Scaled one by one, those that barely move would be mostly noise.
        std[-GEOMETRY:] = np.median(std[-GEOMETRY:])

        def clips() -> Iterator[Clip]:
            return ((self._clip(video) - mean) / std for video in videos)

        folds = _inner_folds(self.data.subjects[videos])
        smoothing = 1 + 2 * round(SMOOTHING_SECONDS * self.data.fps / 2 - 0.01)
        stage = FrameStage(clips, folds, smoothing)
        if (labels := self._frame_labels(videos)) is not None:
            scorers, curve = stage.from_frame_labels(labels), PSPI
        else:
            curve = self.scales[0]
            scores = curve.normalise(self.truth[train, 0])
            scorers = stage.from_video_scores(scores, self.data.subjects[videos])
        # Each video is described by a frame stage that has not seen its subject.
        table = np.array(
            [statistics(*scorers[f](clip, None)) for f, clip in zip(folds, clips(), strict=True)]
        )
        # People differ in expressiveness by a factor, so the statistics enter as logarithms.
        knee = KNEE * table.mean(axis=0) + 1e-6
        fits = [_monotone_ridge(np.log(table + knee), column) for column in self.truth[train].T]
        bias, weights = zip(*fits, strict=True)
        arrays = {"mean": mean, "std": std, "projection": self._projection, "knee": knee}
        arrays |= {"bias": np.array(bias), "weights": np.column_stack(weights)}
        arrays |= prefixed("frames", vars(scorers[-1]))
        return PooledModel(self.scales, self.encoder, curve, arrays), {}

    def _frame_labels(self, videos: np.ndarray) -> list[np.ndarray] | None:
        """PSPI and its action units in [0, 1], if at least half of the videos have them."""
        rows = [self.data.rows(video) for video in videos]
        if np.mean([np.isfinite(self.data.pspi[r]).sum() > 1 for r in rows]) < 0.5:
            return None
        columns = [ACTION_UNITS.index(unit) for term in PSPI_TERMS for unit in term]
        labels = np.column_stack(
            [PSPI.normalise(self.data.pspi), self.data.action_units[:, columns] / 5]
        )
        seen = labels[np.concatenate(rows)]
        complete = np.isfinite(seen[np.isfinite(seen[:, 0])]).all(axis=0)
        return [labels[r][:, complete] for r in rows]


def _inner_folds(subjects: np.ndarray) -> np.ndarray:
    people = len(np.unique(subjects))
    if people < 2:
        raise InputError(
            "pooled cross-fits by subject, so each fold needs two to train on. Add subjects, or "
            "raise eval.folds."
        )
    folds = np.zeros(len(subjects), int)
    for fold, (_, members) in enumerate(
        GroupKFold(min(INNER_FOLDS, people)).split(subjects, groups=subjects)
    ):
        folds[members] = fold
    return folds


def _monotone_ridge(table: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    known = ~np.isnan(scores)
    mean, std = moments([table[known]])
    ridge = Ridge(STATISTICS_PENALTY * known.sum(), positive=True)
    weights = ridge.fit((table[known] - mean) / std, scores[known]).coef_ / std
    # The median residual, because the error that counts is absolute.
    return float(np.median(scores[known] - table[known] @ weights)), weights


METHOD, MODEL = Pooled, PooledModel
