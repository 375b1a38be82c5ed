"""Manhattan distances in tiles, so that memory never holds rows x rows x features.

They use no matrix products, so a GPU or TPU computes them in full precision.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxpain.runtime import devices
from jaxpain.runtime.threads import parallel_map

Table = Float[Array, "n features"]


def tile_sides() -> tuple[int, int]:
    """Query rows by table rows: what fits a core's cache, or fills an accelerator."""
    return (256, 256) if devices.on_cpu() else (1024, 16384)


def map_tiles(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """A CPU tile is too small for XLA to spread over the cores, so each core takes its own."""
    wide = jax.config.jax_enable_x64  # type: ignore[attr-defined]

    def run(item: Any) -> Any:
        with jax.enable_x64(wide):  # the setting is local to a thread
            return jax.block_until_ready(function(item))

    return parallel_map(run, items) if devices.on_cpu() else map(function, items)


def precision_of(table: np.ndarray) -> contextlib.AbstractContextManager:
    """Float64 input is computed in float64, except on a TPU, which lacks it."""
    return jax.enable_x64(table.dtype == np.float64 and jax.default_backend() != "tpu")


def padded(rows: np.ndarray, most: int) -> np.ndarray:
    """`rows` repeated up to a power of two or `most`, so that few shapes are compiled."""
    size = min(most, max(8, 1 << (len(rows) - 1).bit_length()))
    return rows[np.arange(size) % len(rows)]


def manhattan(
    queries: Float[Array | np.ndarray, "q features"], table: Table, weights: Array | None = None
) -> Float[Array, "n q"]:
    """sum_r weights_r |table_jr - queries_ir|, for weights that are not negative."""
    size = min(tile_sides()[1], len(table))
    weights = jnp.ones(table.shape[1], table.dtype) if weights is None else weights
    features_first = _weighted_columns(queries, weights)
    starts = [min(start, len(table) - size) for start in range(0, len(table), size)]
    unroll = 16 if devices.on_cpu() else 64
    tile = functools.partial(_tile, features_first, table, weights, size, unroll)
    return _join(list(map_tiles(tile, starts)), len(table))


@jax.jit
def _weighted_columns(queries: Array, weights: Array) -> Float[Array, "features q"]:
    return (queries * weights).T


@functools.partial(jax.jit, static_argnums=1)
def _join(tiles: list[Array], rows: int) -> Array:
    """The last tile overlaps the one before it."""
    return jnp.concatenate([*tiles[:-1], tiles[-1][len(tiles) * len(tiles[0]) - rows :]])


@functools.partial(jax.jit, static_argnums=(3, 4))
def _tile(
    queries: Float[Array, "features q"],
    table: Table,
    weights: Array,
    size: int,
    unroll: int,
    start: Array,
) -> Float[Array, "size q"]:
    """Adds `unroll` features to the tile in each pass over it. Queries are the vector axis."""

    def add(first: Any, count: int, total: Array) -> Array:
        rows = jax.lax.dynamic_slice(table, (start, first), (size, count))
        rows *= jax.lax.dynamic_slice_in_dim(weights, first, count)
        columns = jax.lax.dynamic_slice_in_dim(queries, first, count)
        rows, columns = jax.lax.optimization_barrier((rows, columns))
        return total + sum(jnp.abs(rows[:, r, None] - columns[r]) for r in range(count))

    passes, rest = divmod(len(queries), unroll)
    total = jnp.zeros((size, queries.shape[1]), table.dtype)
    if passes:
        total = jax.lax.fori_loop(0, passes, lambda n, sums: add(n * unroll, unroll, sums), total)
    return add(passes * unroll, rest, total) if rest else total
