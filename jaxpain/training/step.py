"""One step of training, written for one device, and its form for a whole mesh."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax.sharding import Mesh
from jaxtyping import Array, Float

from jaxpain.data.loader import Batch
from jaxpain.models.layers import prepared
from jaxpain.models.regressor import VideoRegressor
from jaxpain.runtime.devices import AXIS, SPLIT, WHOLE
from jaxpain.training.loss import total_loss

ADAM = optax.scale_by_adam()


class State(NamedTuple):
    params: Any
    adam: Any


class Rates(NamedTuple):
    """A point of the grid. These are traced, so one program serves every point."""

    lr: Any
    dropout: Any
    l2: Any


@dataclass(frozen=True)
class Recipe:
    """All that a compiled step depends on, apart from shapes."""

    graph: Any
    alpha: float = 0.7
    consistency: str = "variance"
    precision: str = "float32"
    platform: str | None = None

    def model(self, params: Any, frozen: Any) -> VideoRegressor:
        return prepared(nnx.merge(self.graph, params, frozen), self.precision, self.platform)


def split(model: VideoRegressor) -> tuple[Any, ...]:
    """The graph, the trained weights, and the rest: batch norm and ImageNet's classifier."""

    def is_trained(path: tuple, variable: Any) -> bool:
        return isinstance(variable, nnx.Param) and path[:2] != ("backbone", "head")

    return nnx.split(model, is_trained, ...)


def train_step(
    recipe: Recipe, state: State, rates: Rates, frozen: Any, batch: Batch, seed: Array
) -> tuple[State, Float[Array, ""]]:
    """Updates `state` on this device's share of a batch. Runs under `shard_map` or `pmap`."""
    everyone = functools.partial(jax.lax.all_gather, axis_name=AXIS, tiled=True)
    # A video's dropout depends on the step and its place in the batch, not on its device.
    places = jax.lax.axis_index(AXIS) * len(batch.lengths) + jnp.arange(len(batch.lengths))
    step_key = jax.random.fold_in(jax.random.key(seed), state.adam.count)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, places)

    def loss_of(params: Any) -> Array:
        scores = recipe.model(params, frozen)(batch.videos, batch.lengths, rates.dropout, keys)
        kernels = [leaf for leaf in jax.tree.leaves(params) if leaf.ndim > 1]
        return total_loss(
            everyone(scores),
            everyone(batch.targets),
            kernels,
            recipe.alpha,
            rates.l2,
            recipe.consistency,
            is_real=everyone(batch.lengths) > 0,
        )

    loss, grads = jax.value_and_grad(loss_of)(state.params)
    if jax.lax.axis_size(AXIS) > 1:
        grads = jax.lax.pmean(grads, AXIS)
    directions, adam = ADAM.update(grads, state.adam)
    params = jax.tree.map(lambda weight, move: weight - rates.lr * move, state.params, directions)
    return State(params, adam), loss


def predict_step(recipe: Recipe, params: Any, frozen: Any, batch: Batch) -> Array:
    scores = recipe.model(params, frozen)(batch.videos, batch.lengths)
    return jax.lax.all_gather(scores, AXIS, tiled=True)


@functools.cache
def compiled_steps(recipe: Recipe, mesh: Mesh, side_by_side: bool) -> tuple[Callable, Callable]:
    """Both steps over `mesh`. Side by side, states and rates have a leading axis of grid points."""
    train: Callable = functools.partial(train_step, recipe)
    predict: Callable = functools.partial(predict_step, recipe)
    if side_by_side:
        train = jax.vmap(train, (0, 0, None, None, None))
        predict = jax.vmap(predict, (0, None, None))
    on_mesh = functools.partial(jax.shard_map, mesh=mesh, out_specs=WHOLE, check_vma=False)
    return (
        jax.jit(on_mesh(train, in_specs=(WHOLE, WHOLE, WHOLE, SPLIT, WHOLE)), donate_argnums=0),
        jax.jit(on_mesh(predict, in_specs=(WHOLE, WHOLE, SPLIT))),
    )
