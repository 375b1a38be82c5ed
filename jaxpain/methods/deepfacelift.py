"""DeepFaceLIFT (Liu et al. 2017) without personal features, as Erekat et al. compare with it.

A dense network gives each frame its video's scores from landmarks, and a Gaussian process maps
statistics of those outputs to each scale.
"""

import itertools
import warnings
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.spatial
import scipy.stats
from flax import nnx
from jaxtyping import Array, Float
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from jaxpain.config import Config, require_numbers
from jaxpain.errors import InputError
from jaxpain.face.landmarks import POINTS, Shapes, eye_distance
from jaxpain.methods.base import DIVERGED, Job, Method, Model
from jaxpain.methods.scorers import Scores
from jaxpain.methods.standardise import moments
from jaxpain.models.layers import Dense, Rng, get_weights, set_weights
from jaxpain.runtime.files import Arrays, Settings, prefixed, under
from jaxpain.scales import Scale

WIDTHS = (2 * POINTS, 300, 100, 10, 100)
BATCH = 300
STEPS_AT_ONCE = 16
MOST_FOR_KERNEL = 500  # videos that the kernel's settings are fitted on; that cost is cubic
ADAM = optax.scale_by_adam()


class FrameNetwork(nnx.Module):
    def __init__(self, outputs: int, rng: Rng) -> None:
        self.hidden = nnx.List([Dense(*sizes, rng) for sizes in itertools.pairwise(WIDTHS)])
        self.head = Dense(WIDTHS[-1], outputs, rng, spread=1)

    def __call__(self, x: Float[Array, "frames 132"]) -> Float[Array, "frames scales"]:
        for layer in self.hidden:
            x = nnx.relu(layer(x))
        return self.head(x)


def geometry(shapes: Shapes) -> Float[np.ndarray, "frames 132"]:
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    return (
        (centred / eye_distance(shapes)[:, None, None]).reshape(len(shapes), -1).astype(np.float32)
    )


def statistics(outputs: Float[np.ndarray, "frames scales"]) -> np.ndarray:
    deviations = outputs - outputs.mean(axis=0)
    plain = [
        f(outputs, axis=0) for f in (np.mean, np.median, np.min, np.max, np.sum, scipy.stats.iqr)
    ]
    return np.concatenate([*plain, *(np.mean(deviations**power, axis=0) for power in (2, 3, 4, 5))])


class LiftModel(Model):
    def __init__(self, scales: list[Scale], arrays: Arrays) -> None:
        self.scales, self._arrays = scales, arrays
        network = FrameNetwork(len(scales), None)
        self._network = set_weights(network, under("network", arrays), "The model")

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        return geometry(landmarks)

    def outputs(self, features: np.ndarray) -> Float[np.ndarray, "frames scales"]:
        inputs = (features - self._arrays["input_mean"]) / self._arrays["input_std"]
        chunks = np.pad(inputs, [(0, -len(inputs) % BATCH), (0, 0)]).reshape(-1, BATCH, WIDTHS[0])
        outputs = np.concatenate([_apply(self._network, chunk) for chunk in chunks])
        return outputs[: len(features)].astype(float)

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        outputs = self.outputs(features)
        video, frames = {}, {}
        for number, scale in enumerate(self.scales):
            process = under(f"process{number}", self._arrays)
            point = (statistics(outputs) - process["mean"]) / process["length"]
            squares = scipy.spatial.distance.cdist([point], process["points"], "sqeuclidean")[0]
            score = process["offset"] + np.exp(-squares / 2) @ process["weights"]
            video[scale.name] = float(scale.clip(scale.restore(score)))
            frames[scale.name] = scale.clip(scale.restore(outputs[:, number]))
        return Scores(video, frames)

    def store(self) -> tuple[Settings, Arrays]:
        return {}, self._arrays

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Self:
        return cls(scales, arrays)


class DeepFaceLift(Method):
    @classmethod
    def fields(cls, config: Config) -> list[str]:
        return [*super().fields(config), "scales", "train.epochs", "train.lr"]

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        require_numbers(config, {"above 0": (lambda x: x > 0, "train.lr train.epochs")})

    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        rng = np.random.default_rng(self.config.seed)
        clips = [geometry(self.data.landmarks[self.data.rows(v)]) for v in self.units.index[train]]
        targets = np.column_stack(
            [s.normalise(self.truth[train, n]) for n, s in enumerate(self.scales)]
        )
        inputs = np.concatenate(clips)
        mean, std = moments(inputs)
        frame_targets = targets.repeat([len(clip) for clip in clips], axis=0).astype(np.float32)
        network, losses = self._fit_network((inputs - mean) / std, frame_targets, rng, job)
        arrays = {"input_mean": mean, "input_std": std, **prefixed("network", get_weights(network))}
        first_stage = LiftModel(self.scales, arrays)
        table = np.array([statistics(first_stage.outputs(clip)) for clip in clips])
        if not np.isfinite(table).all():
            raise InputError(DIVERGED)
        for number, column in enumerate(targets.T):
            known = ~np.isnan(column)
            arrays |= prefixed(f"process{number}", _fit_process(table[known], column[known], rng))
        return LiftModel(self.scales, arrays), {"losses": losses}

    def _fit_network(
        self, inputs: np.ndarray, targets: np.ndarray, rng: np.random.Generator, job: Job
    ) -> tuple[FrameNetwork, np.ndarray]:
        graph, params = nnx.split(FrameNetwork(len(self.scales), rng))
        state, epochs, losses = (params, ADAM.init(params)), self.config.train.epochs, []
        for _ in range(epochs):
            order = rng.permutation(len(inputs))
            steps = -(-len(order) // BATCH)
            groups = np.resize(order, (-(-steps // STEPS_AT_ONCE), STEPS_AT_ONCE, BATCH))
            total = 0.0
            for number, rows in enumerate(groups):
                count = min(STEPS_AT_ONCE, steps - number * STEPS_AT_ONCE)
                state, loss = _steps(
                    graph, state, inputs[rows], targets[rows], count, self.config.train.lr
                )
                total += float(loss)
            losses.append(total / steps)
            job.advance(1 / epochs)
        return nnx.merge(graph, state[0]), np.array(losses)


@jax.jit
def _apply(network: FrameNetwork, inputs: Array) -> Array:
    return network(inputs)


@jax.jit
def _steps(
    graph: Any, state: tuple, inputs: Array, targets: Array, count: Array, lr: Array
) -> tuple:
    """Adam on the first `count` batches. Returns the new state and the summed loss."""

    def step(at: Array, carry: tuple) -> tuple:
        (params, adam), total = carry

        def squared_error(params: Any) -> Array:
            known = ~jnp.isnan(targets[at])
            errors = nnx.merge(graph, params)(inputs[at]) - jnp.where(known, targets[at], 0)
            return jnp.square(errors).mean(where=known)

        loss, grads = jax.value_and_grad(squared_error)(params)
        directions, adam = ADAM.update(grads, adam)
        params = jax.tree.map(lambda weight, move: weight - lr * move, params, directions)
        return (params, adam), total + loss

    return jax.lax.fori_loop(0, count, step, (state, jnp.zeros(())))


def _fit_process(table: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> Arrays:
    """A Gaussian process with a length for each statistic, fitted by marginal likelihood."""
    mean, std = moments(table)
    table, offset = (table - mean) / std, scores.mean()
    lengths = np.full(table.shape[1], np.sqrt(table.shape[1]))
    kernel = ConstantKernel(0.1) * RBF(lengths, (1e-1, 1e3)) + WhiteKernel(0.01, (1e-4, 1))
    some = rng.permutation(len(table))[:MOST_FOR_KERNEL]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        kernel = GaussianProcessRegressor(kernel).fit(table[some], scores[some] - offset).kernel_
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(table, scores - offset)
    variance, lengths = kernel.k1.k1.constant_value, kernel.k1.k2.length_scale
    return {
        "mean": mean,
        "length": std * lengths,
        "points": table / lengths,
        "weights": variance * process.alpha_,
        "offset": offset,
    }


METHOD, MODEL = DeepFaceLift, LiftModel
