"""Max pooling, written as slices, which XLA fuses with its neighbours."""

import functools
import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxpain.models.kernels.winograd import Images

OFFSETS = list(itertools.product(range(3), repeat=2))


def max_pool_2x2(images: Images) -> Images:
    """Stride 2. An odd side is padded at its end, as DarkNet does."""
    _, height, width, _ = images.shape
    ends = [(0, 0), (0, height % 2), (0, width % 2), (0, 0)]
    images = jnp.pad(images, ends, constant_values=-jnp.inf)
    return functools.reduce(jnp.maximum, [images[:, i::2, j::2] for i in (0, 1) for j in (0, 1)])


@jax.custom_vjp
def max_pool_3x3(images: Images) -> Images:
    """Stride 2, without padding."""
    return functools.reduce(jnp.maximum, _windows(images))


def _windows(images: Images) -> list[Images]:
    _, height, width, _ = images.shape
    return [images[:, i : height - 2 + i : 2, j : width - 2 + j : 2] for i, j in OFFSETS]


def _forward(images: Images) -> tuple[Images, tuple[Array, Array]]:
    pooled = max_pool_3x3(images)
    winner = jnp.zeros(pooled.shape, jnp.int8)
    for position, window in reversed(list(enumerate(_windows(images)))):
        winner = jnp.where(window == pooled, jnp.int8(position), winner)  # the first wins a tie
    return pooled, (winner, jnp.zeros((*images.shape[1:3], 0)))


def _backward(saved: tuple[Array, Array], grad: Images) -> tuple[Images]:
    """Each pixel gathers from the windows that it won. XLA's own gradient scatters, slowly."""
    winner, (height, width, _) = saved[0], saved[1].shape
    n, down, across, channels = grad.shape
    border = [(0, 0), (1, 1), (1, 1), (0, 0)]
    grad, winner = jax.lax.optimization_barrier((jnp.pad(grad, border), jnp.pad(winner, border)))

    def won(i: int, j: int) -> Images:
        place = jnp.s_[:, 1 - i // 2 : down + 2 - i // 2, 1 - j // 2 : across + 2 - j // 2]
        return jnp.where(winner[place] == OFFSETS.index((i, j)), grad[place], 0)

    def phase(rows: tuple[int, ...], columns: tuple[int, ...]) -> Images:
        return functools.reduce(jnp.add, [won(i, j) for i in rows for j in columns])

    even_odd = ((0, 2), (1,))
    lines = [jnp.stack([phase(rows, columns) for columns in even_odd], axis=3) for rows in even_odd]
    spread = jnp.stack(lines, axis=2).reshape(n, 2 * down + 2, 2 * across + 2, channels)
    return (spread[:, :height, :width],)


max_pool_3x3.defvjp(_forward, _backward)
