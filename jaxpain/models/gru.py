"""A GRU with PyTorch's and cuDNN's equations, scanned over time.

    r = sigmoid(W_ir x + U_r h + b_r)       z = sigmoid(W_iz x + U_z h + b_z)
    n = tanh(W_in x + b_in + r (U_n h + b_hn))       h' = (1 - z) n + z h

Only U h is sequential. The input's product comes before the loop, and the gradient of U is one
product after it, where autodiff would add a full matrix at every step.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxpain.models.layers import Layer, Rng, Use, uniform
from jaxpain.models.products import matmul, multiplier, outer_sum, transposed

MEMORY = 100  # frames
BLOCK = 8  # lengths are padded to a multiple of this
States = Float[Array, "time videos hidden"]
Gates = Float[Array, "time videos 3*hidden"]


class GRU(Layer):
    def __init__(self, inputs: int, hidden: int, rng: Rng) -> None:
        bound = 1 / math.sqrt(hidden)
        self.input_kernel = uniform(rng, (inputs, 3 * hidden), 1 / math.sqrt(max(inputs, hidden)))
        self.hidden_kernel = uniform(rng, (3 * hidden, hidden), bound)
        self.input_bias = uniform(rng, (3 * hidden,), bound)
        self.hidden_bias = uniform(rng, (3 * hidden,), bound)
        self.unroll = 1
        if rng:
            # Chrono initialisation (Tallec and Ollivier 2018): units start with memories of up to
            # a video's length. With a bias near 0 they would halve at each frame, and the last
            # state would know nothing of a peak in the middle.
            self.input_bias.get_value()[hidden : 2 * hidden] = np.log(
                rng.uniform(1, MEMORY, hidden)
            )

    def prepare(self, use: Use) -> None:
        self.input_kernel = nnx.Param(self.input_kernel[...].astype(use.dtype))
        # A turn of a loop is cheap on a CPU, and a round trip to the host on a GPU.
        self.unroll = 1 if use.on_cpu else BLOCK

    def __call__(
        self,
        inputs: Float[Array, "time videos features"],
        steps: Int[Array, ""],
        initial: Float[Array, "videos hidden"] | None = None,
    ) -> States:
        """The state after each of the first `steps` frames. Later rows mean nothing."""
        time, videos, _ = inputs.shape
        projected = matmul(inputs, self.input_kernel[...]) + self.input_bias[...]
        kernel, bias = self.hidden_kernel[...], self.hidden_bias[...]
        if initial is None:
            initial = jnp.zeros((videos, kernel.shape[1]))
        unroll = math.gcd(self.unroll, time)
        return scan(unroll, projected, kernel, bias, initial, steps)


def cell(projected: Array, recurrent: Array, state: Array) -> Array:
    x_reset, x_update, x_new = jnp.split(projected, 3, axis=-1)
    h_reset, h_update, h_new = jnp.split(recurrent, 3, axis=-1)
    reset = jax.nn.sigmoid(x_reset + h_reset)
    update = jax.nn.sigmoid(x_update + h_update)
    new = jnp.tanh(x_new + reset * h_new)
    return new + update * (state - new)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def scan(
    unroll: int, projected: Gates, kernel: Array, bias: Array, initial: Array, steps: Array
) -> States:
    return _forward(unroll, projected, kernel, bias, initial, steps)[0]


def _forward(
    unroll: int, projected: Gates, kernel: Array, bias: Array, initial: Array, steps: Array
) -> tuple[States, tuple]:
    times_kernel = multiplier(kernel, len(initial))

    def step(state: Array, frame: Array) -> tuple[Array, tuple[Array, Array]]:
        recurrent = times_kernel(state) + bias
        state = cell(frame, recurrent, state)
        return state, (state, recurrent)

    _, (states, recurrents) = _scan_first(steps, step, initial, projected, unroll, reverse=False)
    return states, (projected, recurrents, states, kernel, initial, steps)


def _backward(unroll: int, saved: tuple, grad_states: States) -> tuple:
    projected, recurrents, states, kernel, initial, steps = saved
    before = jnp.concatenate([initial[None], states[:-1]])
    times_kernel = multiplier(transposed(kernel), len(initial))

    def step(grad: Array, frame: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
        *cell_inputs, grad_output = frame
        grad_projected, grad_recurrent, grad = jax.vjp(cell, *cell_inputs)[1](grad + grad_output)
        return grad + times_kernel(grad_recurrent), (grad_projected, grad_recurrent)

    frames = (projected, recurrents, before, grad_states)
    grad_initial, (grad_projected, grad_recurrents) = _scan_first(
        steps, step, jnp.zeros_like(initial), frames, unroll, reverse=True
    )
    flat = grad_recurrents.reshape(-1, len(kernel))
    grad_kernel = outer_sum(flat, before.reshape(len(flat), -1))
    return grad_projected, grad_kernel, flat.sum(axis=0), grad_initial, None


scan.defvjp(_forward, _backward)


def _scan_first(
    steps: Array, step: Callable, carry: Array, frames: Any, unroll: int, reverse: bool
) -> tuple[Array, Any]:
    """`lax.scan` over the first `steps` frames, a traced count, so that padding costs nothing."""
    turns = -(-steps // unroll)

    def turn(count: Array, state: tuple[Array, Any]) -> tuple[Array, Any]:
        start = unroll * (turns - 1 - count if reverse else count)
        block = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, unroll), frames)
        carry, results = jax.lax.scan(step, state[0], block, reverse=reverse, unroll=True)
        store = functools.partial(jax.lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
        return carry, jax.tree.map(store, state[1], results)

    shapes = jax.eval_shape(lambda: jax.lax.scan(step, carry, frames)[1])
    return jax.lax.fori_loop(0, turns, turn, (carry, jax.tree.map(jnp.zeros_like, shapes)))
