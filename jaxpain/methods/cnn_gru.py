"""Erekat et al. 2020: registered faces, a CNN, a GRU and the consistency loss."""

import itertools
from typing import TYPE_CHECKING, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxpain.config import Config, Rules, require_numbers
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError, require_choice
from jaxpain.features.encoder import Encoder
from jaxpain.methods.base import BACKBONE_FIELDS, DIVERGED, Job, Method, Model, face_output
from jaxpain.methods.figures import Details, Figure, Photos, model_input
from jaxpain.methods.scorers import Scores, Values
from jaxpain.methods.standardise import feature_scaling
from jaxpain.models.layers import get_weights, prepared, set_weights
from jaxpain.models.regressor import VideoRegressor
from jaxpain.runtime import devices
from jaxpain.runtime.files import Arrays, Settings, prefixed, under
from jaxpain.scales import Scale

if TYPE_CHECKING:
    from jaxpain.training.loop import Trained

FRAMES_AT_ONCE = 64

INPUT_LENGTH = 3.0  # of a frame's features; with longer ones the GRU learns who is shown
RATES = ("lr", "dropout", "l2")


class GruModel(Model):
    encoder: Encoder

    def __init__(
        self, scales: list[Scale], encoder: Encoder, shape: Settings, weights: Arrays
    ) -> None:
        self.scales, self.encoder, self._shape, self._weights = scales, encoder, shape, weights
        inputs = encoder.backbone.size("embedding")
        weights = weights | {
            "spread": np.broadcast_to(weights["spread"], inputs)
        }  # one in format 1
        network = VideoRegressor(inputs, scales=len(scales), rng=None, backbone=None, **shape)
        self._network = jax.device_put(
            prepared(set_weights(network, weights, "The model"), encoder.precision)
        )
        self._at_rest = [np.zeros((1, shape["hidden"]), np.float32)] * shape["layers"]

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        curves, _ = self._run(features, self._at_rest)
        return Scores({name: float(curve[-1]) for name, curve in curves.items()}, curves)

    def step(self, features: np.ndarray, state: Any) -> tuple[Values, Any]:
        curves, state = self._run(features[-1:] if state else features, state or self._at_rest)
        return {name: float(curve[-1]) for name, curve in curves.items()}, state

    def _run(self, features: np.ndarray, state: Any) -> tuple[dict[str, np.ndarray], Any]:
        """Eq. 4: the score that the video would get if it ended at each frame."""
        size, parts = 1 if len(features) == 1 else FRAMES_AT_ONCE, []
        for part in np.split(features, range(size, len(features), size)):
            filled = np.pad(part, [(0, size - len(part)), (0, 0)])
            scores, state = _advance(self._network, filled, len(part), state)
            parts.append(np.asarray(scores)[: len(part)])
        columns = zip(self.scales, np.concatenate(parts).astype(float).T, strict=True)
        return {scale.name: scale.clip(scale.restore(column)) for scale, column in columns}, state

    def store(self) -> tuple[Settings, Arrays]:
        settings, arrays = self.encoder.store()
        return settings | {"gru": self._shape}, arrays | prefixed("gru", self._weights)

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Self:
        return cls(scales, Encoder.restore(settings, arrays), settings["gru"], under("gru", arrays))


@jax.jit
def _advance(
    network: VideoRegressor, features: Array, length: Array, initial: list[Array]
) -> tuple[Float[Array, "time scales"], list[Array]]:
    states = network.states(features[None], jnp.asarray(length)[None], initial=initial)
    return network.head(states[-1][:, 0]), [layer[length - 1] for layer in states]


class CnnGru(Method):
    encoder: Encoder

    def __init__(self, config: Config, data: Dataset) -> None:
        super().__init__(config, data)
        self._batch_size = config.train.batch_size or self.defaults()["train.batch_size"]
        if config.train.consistency == "correlation" and self._batch_size < 3:
            raise InputError(
                "A correlation needs several videos in a batch. Set train.batch_size to 3 or more."
            )
        is_erekats = config.model.train_backbone and config.model.backbone == "alexnet"
        output = face_output(config.model.features or ("embedding" if is_erekats else "grid"))
        self._standardises = output == "grid" or not config.model.train_backbone
        self.encoder = Encoder.of(config.model, output, config.precision, config.seed)
        self._shape = {"hidden": config.model.hidden, "layers": config.model.layers}

    @classmethod
    def fields(cls, config: Config) -> list[str]:
        rates = "eval.grid" if config.eval.search else "train"
        return [
            *super().fields(config),
            *BACKBONE_FIELDS,
            "model.features",
            *("scales", "eval.search", "model.train_backbone", "model.hidden", "model.layers"),
            *(
                f"train.{name}"
                for name in ["epochs", "alpha", "consistency", "balance", "batch_size"]
            ),
            *(f"{rates}.{name}" for name in RATES),
        ]

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        require_choice("train.consistency", config.train.consistency, ("variance", "correlation"))
        rules: Rules = {
            "at least 0": (lambda x: x >= 0, "train.l2 eval.grid.l2"),
            "above 0": (lambda x: x > 0, "train.lr eval.grid.lr"),
            "at least 1": (
                lambda x: x >= 1,
                "model.hidden model.layers train.epochs train.batch_size",
            ),
            "at least 0 and below 1": (lambda x: 0 <= x < 1, "train.dropout eval.grid.dropout"),
            "from 0 to 1": (lambda x: 0 <= x <= 1, "train.alpha train.balance"),
        }
        require_numbers(config, rules)

    @classmethod
    def defaults(cls) -> Settings:
        return {"train.batch_size": jax.device_count()}

    @classmethod
    def input_figures(cls, details: Details, photos: Photos) -> list[Figure]:
        return [model_input(details, photos)]

    def prepare(self) -> None:
        from jaxpain.data.loader import Loader  # Optax would slow down `predict`
        from jaxpain.training.loop import Trainer, batching

        config, data, videos = self.config, self.data, self.units.index.to_numpy()
        backbone = self.encoder.backbone if config.model.train_backbone else None
        if self._standardises:
            self._cache = self._features = self.encoder.cache(data, config.data.folder())
        if backbone:
            self._cache = self.encoder.picture_cache(data, config.data.folder())
        targets = [scale.normalise(self.truth[:, n]) for n, scale in enumerate(self.scales)]
        self._targets = np.column_stack(targets)
        frames = int(data.lengths[videos].sum()) * config.train.epochs * config.eval.folds
        loader = Loader(
            lambda unit: self._cache[data.rows(videos[unit])],
            data.lengths[videos],
            self._targets,
            batching(self._batch_size, backbone, config.eval.search, frames),
            devices.mesh_of(jax.devices()),
        )
        start = VideoRegressor(
            self.encoder.backbone.size("embedding"),
            scales=len(self.scales),
            rng=np.random.default_rng([config.seed, 1]),
            backbone=backbone,
            **self._shape,
        )
        self._trainer = Trainer(start, loader, self.scales[0].level(self.truth[:, 0]), config)

    def candidates(self) -> list[Settings]:
        source = self.config.eval.grid if self.config.eval.search else self.config.train
        axes = {name: np.atleast_1d(getattr(source, name)).tolist() for name in RATES}
        return [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]

    def validate(
        self, train: np.ndarray, held_out: np.ndarray, candidates: list[Settings], job: Job
    ) -> Arrays:
        trained = self._train(train, held_out, candidates, self.config.train.epochs, job)
        scores = [scale.restore(trained.scores[..., n]) for n, scale in enumerate(self.scales)]
        return {"scores": np.stack(scores, axis=-1), "losses": trained.losses}

    def candidates_at_once(self, count: int) -> int:
        return self._trainer.points_at_once(count)

    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        trained = self._train(train, train[:0], [settings], settings["epochs"], job)
        weights = get_weights(trained.model)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(DIVERGED)
        tuned = under("backbone", weights)
        encoder = self.encoder.with_weights(tuned) if tuned else self.encoder
        temporal = {
            name: array for name, array in weights.items() if not name.startswith("backbone.")
        }
        return GruModel(self.scales, encoder, self._shape, temporal), {"losses": trained.losses[0]}

    def video_features(self, model: Model, video: int) -> np.ndarray:
        assert model.encoder
        cached = self._cache.video(video)
        return model.encoder.extract(cached) if self.config.model.train_backbone else cached

    def _train(
        self, train: np.ndarray, held_out: np.ndarray, points: list[Settings], epochs: int, job: Job
    ) -> Trained:
        trainer = self._trainer
        if self._standardises:
            centre, spread = feature_scaling(map(self._features.video, self.units.index[train]))
            usual = np.ma.median(np.ma.masked_invalid(self._targets[train]), axis=0).filled(0.5)
            trainer = trainer.standardised(centre, spread / INPUT_LENGTH, usual)
        rates = [(point["lr"], point["dropout"], point["l2"]) for point in points]
        return trainer.train(train, held_out, rates, epochs, job.folder, job.advance)


METHOD, MODEL = CnnGru, GruModel
