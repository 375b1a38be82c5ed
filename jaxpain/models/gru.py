"""A GRU with PyTorch's and cuDNN's equations, scanned over time.

    r = sigmoid(W_ir x + U_r h + b_r)       z = sigmoid(W_iz x + U_z h + b_z)
    n = tanh(W_in x + b_in + r (U_n h + b_hn))       h' = (1 - z) n + z h

Only U h is sequential. The input's product comes before the loop, and the gradient of U is one
product after it, where autodiff would add a full matrix at every step.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxpain.models.kernels.products import matmul, matmul_in_loop, outer_sum, transposed
from jaxpain.models.layers import Layer, Rng, Use, uniform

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
        self.input_kernel = nnx.Param(use.cast(self.input_kernel[...]))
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


def cell(projected: Sequence[Array], recurrent: Array, bias: Array, state: Array) -> Array:
    # Each input is split before any arithmetic. Otherwise XLA would not vectorise this.
    x_reset, x_update, x_new = projected
    h_reset, h_update, h_new = map(jnp.add, _by_gate(recurrent), _by_gate(bias), strict=True)
    reset = jax.nn.sigmoid(x_reset + h_reset)
    update = jax.nn.sigmoid(x_update + h_update)
    new = jnp.tanh(x_new + reset * h_new)
    return new + update * (state - new)


def _by_gate(values: Array) -> list[Array]:
    return jnp.split(values, 3, axis=-1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def scan(
    unroll: int, projected: Gates, kernel: Array, bias: Array, initial: Array, steps: Array
) -> States:
    return _forward(unroll, projected, kernel, bias, initial, steps)[0]


def _forward(
    unroll: int, projected: Gates, kernel: Array, bias: Array, initial: Array, steps: Array
) -> tuple[States, tuple]:
    def step(state: Array, frame: list[Array]) -> tuple[Array, tuple[Array, Array]]:
        recurrent = matmul_in_loop(state, kernel)
        state = cell(frame, recurrent, bias, state)
        return state, (state, recurrent)

    frames = _by_gate(projected)
    states, recurrents = _scan_first(steps, step, initial, frames, unroll, reverse=False)[1]
    return states, (frames, recurrents, states, kernel, bias, initial, steps)


def _backward(unroll: int, saved: tuple, grad_states: States) -> tuple:
    frames, recurrents, states, kernel, bias, initial, steps = saved
    before = jnp.concatenate([initial[None], states[:-1]])
    # The cell treats each unit alone, so its slopes at all frames come before the loop.
    pullback = jax.vjp(cell, frames, recurrents, bias, before)[1]
    by_projected, by_recurrent, _, by_state = pullback(jnp.ones_like(states))
    flipped = transposed(kernel)

    def step(grad: Array, frame: tuple[Array, ...]) -> tuple[Array, Array]:
        grad_output, by_recurrent, by_state = frame
        grad += grad_output
        return grad * by_state + matmul_in_loop(jnp.tile(grad, 3) * by_recurrent, flipped), grad

    grad_initial, grads = _scan_first(
        steps, step, jnp.zeros_like(initial), (grad_states, by_recurrent, by_state), unroll, True
    )
    grad_projected = jnp.concatenate([grads * slope for slope in by_projected], axis=-1)
    flat = (jnp.tile(grads, 3) * by_recurrent).reshape(-1, len(kernel))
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
