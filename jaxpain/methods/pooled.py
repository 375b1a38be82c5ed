"""Scores each frame by ridge regression on grid features, and a recording by its highest moment."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.features.encoder import Encoder
from jaxpain.methods.base import Job, Method, Model, face_output, frozen_backbone_fields
from jaxpain.methods.figures import Details, Figure, Photos, model_input
from jaxpain.methods.pooled_readout import Readout, smoothed, smoothing_frames
from jaxpain.methods.scorers import FrameByFrame, Scorer, Scores
from jaxpain.runtime.files import Arrays, Settings, prefixed, under
from jaxpain.scales import PSPI, Scale

STREAM_MEMORY = 240  # smoothing windows, or about a minute, in which a stream looks for rest


class Curve(NamedTuple):
    scale: Scale
    readout: Readout


class PooledModel(Model):
    scores_one_frame = takes_reference = True
    encoder: Encoder

    def __init__(self, scales: list[Scale], encoder: Encoder, smoothing: int, curves: list[Curve]):
        """`curves` has one for each of `scales`, and last one for PSPI if frames were labelled."""
        self.scales, self.encoder, self._smoothing, self._curves = (
            scales,
            encoder,
            smoothing,
            curves,
        )
        self._weights = np.column_stack([curve.readout.weights for curve in curves])
        self.reversed_scales = {scale.name for scale, readout in curves if readout.is_reversed}

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        return self._pool(self._rest(reference), self._read(features))

    def scorer(self, longest_clip: int, reference: np.ndarray | None) -> Scorer:
        pool = functools.partial(self._pool, self._rest(reference))
        return FrameByFrame(self._read, pool, STREAM_MEMORY * self._smoothing)

    def _read(self, features: np.ndarray) -> Float[np.ndarray, "frames curves"]:
        return (features.astype(np.float32) @ self._weights).astype(float)

    def _rest(self, reference: np.ndarray | None) -> list[float | None]:
        if reference is None:
            return [None] * len(self._curves)
        return np.median(self._read(reference), axis=0).tolist()

    def _pool(self, rests: list[float | None], readings: np.ndarray) -> Scores:
        scores = Scores({}, {})
        columns = smoothed(readings, self._smoothing).T
        for (scale, readout), column, rest in zip(self._curves, columns, rests, strict=True):
            curve = scores.frames[scale.name] = scale.clip(scale.restore(readout(column, rest)))
            if scale in self.scales:
                scores.video[scale.name] = float(curve[column.argmax()])
        return scores

    def store(self) -> tuple[Settings, Arrays]:
        settings, arrays = self.encoder.store()
        for number, (_, readout) in enumerate(self._curves):
            arrays |= prefixed(f"readout{number}", readout._asdict())
        curves = [vars(scale) for scale, _ in self._curves]
        return settings | {"smoothing": self._smoothing, "curves": curves}, arrays

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Model:
        if "curves" not in settings:
            from jaxpain.methods.pooled_format_1 import Format1Model

            return Format1Model.restore(scales, settings, arrays)
        curves = [
            Curve(Scale(**scale), Readout(**under(f"readout{number}", arrays)))
            for number, scale in enumerate(settings["curves"])
        ]
        return cls(scales, Encoder.restore(settings, arrays), settings["smoothing"], curves)


class Pooled(Method):
    encoder: Encoder

    def __init__(self, config: Config, data: Dataset) -> None:
        super().__init__(config, data)
        output = face_output(config.model.features or "grid")
        self.encoder = Encoder.of(config.model, output, config.precision, config.seed)

    @classmethod
    def fields(cls, config: Config) -> list[str]:
        return [
            *super().fields(config),
            *frozen_backbone_fields(config),
            "model.features",
            "scales",
        ]

    @classmethod
    def input_figures(cls, details: Details, photos: Photos) -> list[Figure]:
        return [model_input(details, photos)]

    def prepare(self) -> None:
        root, rests = self.config.data.folder(), self.data.references
        self._cache = self.encoder.cache(self.data, root)
        sampled = np.concatenate([*map(self._sampled, range(len(self.data.videos)))])
        self._poor = self.encoder.cache(self.data, root, sampled, poor=True)
        self._rests = self.encoder.cache(rests, root) if rests else None

    def _sampled(self, video: int) -> np.ndarray:
        return self.data.rows(video)[:: smoothing_frames(self.data.fps)]

    def video_features(self, model: Model | None, video: int) -> np.ndarray:
        return self._cache.video(video)

    def reference_features(self, video: int) -> np.ndarray | None:
        place = self.data.videos[video].reference
        if self._rests is None or place is None:
            return None
        return self._rests.video(place)[: Model.most_reference_frames]

    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        from jaxpain.methods import pooled_fit  # scikit-learn would slow down `predict`

        data, smoothing = self.data, smoothing_frames(self.data.fps)
        clips = [
            pooled_fit.Clip(
                data.subjects[video],
                functools.partial(self._cache.video, video),
                functools.partial(self.reference_features, video),
                functools.partial(self._poor.__getitem__, self._sampled(video)),
                PSPI.normalise(data.pspi[data.rows(video)]),
            )
            for video in self.units.index[train]
        ]
        scores = [scale.normalise(self.truth[train, n]) for n, scale in enumerate(self.scales)]
        readouts = pooled_fit.fit(clips, np.column_stack(scores), smoothing)
        curves = [*map(Curve, [*self.scales, PSPI], readouts, strict=False)]
        return PooledModel(self.scales, self.encoder, smoothing, curves), {}


METHOD, MODEL = Pooled, PooledModel
