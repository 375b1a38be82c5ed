"""Scores each frame by ridge regression on its features, and a recording by its highest moment."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.features.cache import FeatureCache
from jaxpain.features.encoder import Encoder
from jaxpain.methods.base import Job, Method, Model, face_output, frozen_backbone_fields
from jaxpain.methods.figures import Details, Figure, Photos, model_input
from jaxpain.methods.pooled_readout import Readout, smoothed, smoothing_frames
from jaxpain.methods.pooled_tables import TableEncoder, TableFeatures
from jaxpain.methods.scorers import FrameByFrame, Scorer, Scores
from jaxpain.methods.standardise import as_float32, feature_scaling
from jaxpain.runtime import downloads
from jaxpain.runtime.files import Arrays, Settings, prefixed, under
from jaxpain.scales import PSPI, Scale

STREAM_MEMORY = 240  # smoothing windows, or about a minute, in which a stream looks for rest

BYTES_HELD = 2**28  # of features that stay in memory, since each fit reads them seven times


class Curve(NamedTuple):
    scale: Scale
    readout: Readout


class PooledModel(Model):
    scores_one_frame = takes_reference = True

    def __init__(
        self,
        scales: list[Scale],
        encoder: Encoder | TableEncoder,
        smoothing: int,
        curves: list[Curve],
    ) -> None:
        """`curves` has one for each of `scales`, and last one for PSPI if frames were labelled."""
        self.scales, self._encode, self._smoothing, self._curves = (
            scales,
            encoder,
            smoothing,
            curves,
        )
        if isinstance(encoder, TableEncoder):
            self.measures = encoder.measures
        else:
            self.encoder = encoder
        self._weights = np.column_stack([curve.readout.weights for curve in curves])
        self.reversed_scales = {scale.name for scale, readout in curves if readout.is_reversed}

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        encode = self._encode
        return encode(faces) if isinstance(encode, TableEncoder) else encode(faces, landmarks)

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        return self._pool(self._rest(reference), self._read(features))

    def scorer(self, longest_clip: int, reference: np.ndarray | None) -> Scorer:
        pool = functools.partial(self._pool, self._rest(reference))
        return FrameByFrame(self._read, pool, STREAM_MEMORY * self._smoothing)

    def _read(self, features: np.ndarray) -> Float[np.ndarray, "frames curves"]:
        return (as_float32(features) @ self._weights).astype(float)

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
        settings, arrays = self._encode.store()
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
        kind = TableEncoder if "measures" in settings else Encoder
        return cls(scales, kind.restore(settings, arrays), settings["smoothing"], curves)


class Pooled(Method):
    takes_tables = True

    def __init__(self, config: Config, data: Dataset) -> None:
        super().__init__(config, data)
        self._held, self._room = dict[int, np.ndarray](), BYTES_HELD
        self._encode: Encoder | TableEncoder
        if data.measures is None:
            output = face_output(config.model.features or "grid")
            self._encode = self.encoder = Encoder.of(
                config.model, output, config.precision, config.seed
            )
        elif config.report.photos:
            raise InputError("A study of face tables has no photographs. Leave out report.photos.")
        else:
            self._encode = TableEncoder.of(data.measures)

    @classmethod
    def require_weights(cls, config: Config) -> None:
        from jaxpain.data.store import holds_tables

        model = config.model
        would_download = (
            model.weights == "pretrained"
            and model.backbone in downloads.WEIGHTS
            and not downloads.is_present(model.backbone)
        )
        if not (would_download and holds_tables(config.data)):
            super().require_weights(config)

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
        has_backbone = details.get("features", "unrecorded") is not None
        return [model_input(details, photos)] if has_backbone else []

    def prepare(self) -> None:
        encode, data, rests = self._encode, self.data, self.data.references
        self._cache: FeatureCache | TableFeatures
        self._poor: FeatureCache | TableFeatures
        self._rests: FeatureCache | TableFeatures | None
        if isinstance(encode, TableEncoder):
            self._cache = self._poor = TableFeatures(encode, data)  # it has no picture to degrade
            self._rests = TableFeatures(encode, rests) if rests else None
            return
        root = self.config.data.folder()
        self._cache = encode.cache(data, root)
        sampled = np.concatenate([*map(self._sampled, range(len(data.videos)))])
        self._poor = encode.cache(data, root, sampled, poor=True)
        self._rests = encode.cache(rests, root) if rests else None

    def _sampled(self, video: int) -> np.ndarray:
        return self.data.rows(video)[:: smoothing_frames(self.data.fps)]

    def video_features(self, model: Model | None, video: int) -> np.ndarray:
        if video in self._held:
            return self._held[video]
        features = self._cache.video(video)
        if features.nbytes <= self._room:
            self._held[video], self._room = features, self._room - features.nbytes
        return features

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
                functools.partial(self.video_features, None, video),
                functools.partial(self.reference_features, video),
                functools.partial(self._poor.__getitem__, self._sampled(video)),
                PSPI.normalise(data.pspi[data.rows(video)]),
            )
            for video in self.units.index[train]
        ]
        scores = [scale.normalise(self.truth[train, n]) for n, scale in enumerate(self.scales)]
        encode = self._encode
        scaling = encode.scaling if isinstance(encode, TableEncoder) else feature_scaling
        readouts = pooled_fit.fit(clips, np.column_stack(scores), smoothing, scaling)
        curves = [*map(Curve, [*self.scales, PSPI], readouts, strict=False)]
        return PooledModel(self.scales, encode, smoothing, curves), {}


METHOD, MODEL = Pooled, PooledModel
