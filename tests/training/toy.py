"""A small training problem. Run as a script, it checks the step on four CPU devices."""

import functools
import sys

import jax
import numpy as np

from jaxpain.data.loader import Batch
from jaxpain.models.backbones import build_backbone
from jaxpain.models.regressor import VideoRegressor
from jaxpain.runtime import devices
from jaxpain.training.step import ADAM, Rates, Recipe, State, compiled_steps, split, train_step

RATES = Rates(*np.float32([1e-2, 0.3, 1e-3]))


def problem(lengths, time, faces=False, **recipe):
    rng = np.random.default_rng(0)
    backbone = build_backbone("alexnet", "random", 0.02) if faces else None
    graph, params, frozen = split(VideoRegressor(82 if faces else 5, 6, 2, 3, rng, backbone))
    targets = np.where(
        np.array(lengths)[:, None] > 0, rng.random((len(lengths), 3), np.float32), np.nan
    )
    videos = np.full(
        (len(lengths), time, *((64, 64, 3) if faces else (5,))), time, np.uint8 if faces else "f"
    )
    for video, length in zip(videos, lengths, strict=True):
        video[:length] = rng.random(video[:length].shape) * (255 if faces else 1)
    state = jax.tree.map(np.array, State(params, ADAM.init(params)))
    return Recipe(graph, **recipe), (
        state,
        RATES,
        frozen,
        Batch(videos, np.int32(lengths), targets),
        np.uint32(0),
    )


def loss_and_gradients(recipe, inputs, count=1):
    """After one step, Adam's first moment is a tenth of the gradient."""
    state, loss = compiled_steps(recipe, devices.mesh_of(jax.devices()[:count]), False)[0](*inputs)
    return jax.tree.leaves((loss, state.adam.mu))


def assert_same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-4 * np.abs(other).max())


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    for consistency in ("variance", "correlation"):
        recipe, inputs = problem([7, 3, 0, 5], 8, consistency=consistency)
        alone = loss_and_gradients(recipe, inputs)
        assert_same(loss_and_gradients(recipe, inputs, 4), alone)
        step = jax.pmap(
            functools.partial(train_step, recipe), devices.AXIS, in_axes=(None, None, None, 0, None)
        )
        state, loss = step(*inputs[:3], jax.tree.map(lambda x: x[:, None], inputs[3]), inputs[4])
        assert_same([np.asarray(leaf)[0] for leaf in jax.tree.leaves((loss, state.adam.mu))], alone)
    sys.stdout.write("equal\n")
