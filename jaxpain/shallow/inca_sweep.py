"""The 1-NN error for every number of leading columns, in one pass over the columns.

Distances grow by a column at a time, and after each only the nearest row of each class is kept.
A minimum is many times faster than an argmin, which is needed only where two classes tie.
"""

import functools
from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxpain.runtime import devices, progress
from jaxpain.shallow.distances import map_tiles, padded, precision_of

Split = tuple[np.ndarray, np.ndarray]


def sweep(
    ranked: Float[np.ndarray, "n k"], labels: Int[np.ndarray, " n"], splits: Iterable[Split]
) -> Float[np.ndarray, " k"]:
    """The error on the first 1, 2, ... k columns, averaged over (train, test) splits."""
    largest_class = int(np.bincount(labels).max())
    side = min(256, max(8, 1 << (largest_class - 1).bit_length()))
    errors = []
    with precision_of(ranked):
        table = jax.device_put(ranked)
        for train, test in progress.bar("INCA", list(splits)):
            by_class = [train[labels[train] == label] for label in np.unique(labels[train])]
            tiles = np.concatenate([_tiled(rows, side) for rows in by_class])
            most = 256 if devices.on_cpu() else 2048
            blocks = np.split(test, range(most, len(test), most))
            count = functools.partial(_count_errors, table, labels, tiles, train, most)
            errors.append(sum(map_tiles(count, blocks)) / len(test))
    return np.mean(errors, axis=0)


def _tiled(rows: np.ndarray, side: int) -> Int[np.ndarray, "tiles side"]:
    """Repeating a row fills the last tile and changes no minimum."""
    return np.resize(rows, (-(-len(rows) // side), side))


def _count_errors(
    table: Array,
    labels: np.ndarray,
    tiles: np.ndarray,
    train: np.ndarray,
    most: int,
    test: np.ndarray,
) -> Int[np.ndarray, " k"]:
    queries = padded(test, most)
    group = 1 if devices.on_cpu() else 64
    own = other = jnp.full((table.shape[1], len(queries)), np.inf, table.dtype)
    for some in _tiled(np.arange(len(tiles)), group):
        is_own = labels[tiles[some, :1]] == labels[queries]
        own, other = _update_nearest(table, queries, tiles[some], is_own, own, other)
    to_own, to_other = (np.asarray(nearest)[:, : len(test)] for nearest in (own, other))
    wrong = to_other < to_own
    tied = np.flatnonzero((to_own == to_other).any(axis=0))
    for some in np.split(tied, range(32, len(tied), 32)) if len(tied) else []:
        first = np.asarray(
            _first_nearest(table, np.resize(test[some], 32), _tiled(train, 2048).ravel())
        )
        wrong[:, some] = labels[first[:, : len(some)]] != labels[test[some]]
    return wrong.sum(axis=1)


def _after_each_column(table: Array, queries: Array, rows: Array, reduce: Callable) -> Array:
    """`reduce` of the distances [*rows.shape[:-1], queries, rows], stacked over columns."""

    def add(distances: Array, column: tuple[Array, Array]) -> tuple[Array, Array]:
        distances += jnp.abs(column[0][:, None] - column[1][..., None, :])
        return distances, reduce(distances)

    zeros = jnp.zeros((*rows.shape[:-1], len(queries), rows.shape[-1]), table.dtype)
    columns = (table[queries].T, jnp.moveaxis(table[rows], -1, 0))
    return jax.lax.scan(add, zeros, columns, unroll=1 if devices.on_cpu() else 8)[1]


@jax.jit
def _update_nearest(
    table: Array, queries: Array, tiles: Array, is_own: Array, own: Array, other: Array
) -> tuple[Float[Array, "k q"], Float[Array, "k q"]]:
    nearest = _after_each_column(table, queries, tiles, lambda distances: distances.min(axis=-1))
    return (
        jnp.minimum(own, jnp.where(is_own, nearest, jnp.inf).min(axis=1)),
        jnp.minimum(other, jnp.where(is_own, jnp.inf, nearest).min(axis=1)),
    )


@jax.jit
def _first_nearest(table: Array, queries: Array, rows: Array) -> Int[Array, "k q"]:
    return rows[_after_each_column(table, queries, rows, lambda distances: distances.argmin(-1))]
