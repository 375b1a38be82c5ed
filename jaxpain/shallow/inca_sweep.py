"""The 1-NN error for every number of leading columns, in one pass over the columns.

Distances grow by a column at a time, and after each only the nearest row of each class is kept.
A minimum is many times faster than an argmin, which is needed only where two classes tie.
"""

import math
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxpain.runtime import devices, progress
from jaxpain.shallow.distances import map_tiles, padded, precision_of

Split = tuple[np.ndarray, np.ndarray]
TIES_AT_ONCE = 16
LANES = 32  # queries come in whole vectors


def sweep(
    ranked: Float[np.ndarray, "n k"], labels: Int[np.ndarray, " n"], splits: Iterable[Split]
) -> Float[np.ndarray, " k"]:
    """The error on the first 1, 2, ... k columns, averaged over (train, test) splits."""
    # A CPU's tile of distances fits its first cache. An accelerator takes many tiles at once.
    most, side, group = (256, 32, 1) if devices.on_cpu() else (2048, 256, 64)
    side = len(padded(np.arange(np.bincount(labels).max()), side))
    splits, columns = list(splits), np.ascontiguousarray(ranked.T)
    # Every split gets as many tiles as the largest needs, so that all share one program.
    count = max(int((-(-np.bincount(labels[train]) // side)).sum()) for train, _ in splits)
    shape = (-(-count // group), min(group, count), side)
    longest = max(len(test) for _, test in splits)
    width = LANES * math.ceil(longest / math.ceil(longest / most) / LANES)

    def errors(job: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
        tiles, train, test = job
        queries = np.resize(test, width)
        is_own = labels[tiles[..., :1]] == labels[queries]
        wrong, tied = (np.array(a)[:, : len(test)] for a in _compare(table, queries, tiles, is_own))
        for some in _blocks(np.flatnonzero(tied.any(axis=0)), TIES_AT_ONCE):
            at = np.flatnonzero(tied[:, some].any(axis=1))
            nearest = _first_nearest(columns, test[some], train, at)
            wrong[np.ix_(at, some)] = labels[nearest] != labels[test[some]]
        return wrong.sum(axis=1)

    def jobs() -> Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for train, test in splits:
            tiles = np.resize(_tiles_by_class(train, labels, side), shape)
            yield from ((tiles, train, block) for block in _blocks(test, width))

    with precision_of(ranked):
        table = jax.device_put(ranked)
        sizes = [len(test) for _, test in splits for _ in _blocks(test, width)]
        counts = progress.bar("INCA", map_tiles(errors, jobs()), len(sizes))
        return np.sum([*map(np.divide, counts, sizes, strict=True)], axis=0) / len(splits)


def _blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def _tiles_by_class(rows: np.ndarray, labels: np.ndarray, side: int) -> Int[np.ndarray, "n side"]:
    """Repeating a row fills a class's last tile and changes no minimum."""
    by_class = (rows[labels[rows] == label] for label in np.unique(labels[rows]))
    return np.concatenate([np.resize(own, (-(-len(own) // side), side)) for own in by_class])


@devices.wide_jit
def _compare(
    table: Float[Array, "n k"],
    queries: Int[Array, " q"],
    tiles: Int[Array, "steps group side"],
    is_own: Bool[Array, "steps group q"],
) -> tuple[Bool[Array, "k q"], Bool[Array, "k q"]]:
    """After each column, whether another class is nearer than a query's own, or as near."""
    # Floats that are not negative order as their bits do, and a CPU's integer minimum is faster.
    bits = jnp.dtype(f"int{8 * table.dtype.itemsize}")
    far, columns = jnp.iinfo(bits).max, table[queries].T

    def add_column(distances: Array, column: tuple[Array, Array]) -> tuple[Array, Array]:
        distances += jnp.abs(column[1][..., None] - column[0])
        return distances, jax.lax.bitcast_convert_type(distances, bits).min(axis=1)

    def add_tiles(least: tuple[Array, ...], step: tuple[Array, Array]) -> tuple[tuple, None]:
        rows, is_own = step
        zeros = jnp.zeros((*rows.shape, len(queries)), table.dtype)
        pairs, unroll = (columns, jnp.moveaxis(table[rows], -1, 0)), 1 if devices.on_cpu() else 8
        nearest = jax.lax.scan(add_column, zeros, pairs, unroll=unroll)[1]
        found = (jnp.where(kind, nearest, far).min(axis=1) for kind in (is_own, ~is_own))
        return tuple(map(jnp.minimum, least, found, strict=True)), None

    none_yet = jnp.full(columns.shape, far, bits)
    (own, other), _ = jax.lax.scan(add_tiles, (none_yet, none_yet), (tiles, is_own))
    return other < own, other == own


def _first_nearest(
    columns: Float[np.ndarray, "k n"], queries: np.ndarray, rows: np.ndarray, at: np.ndarray
) -> Int[np.ndarray, "at q"]:
    """The first of `rows` that is nearest to each query, after each of the columns `at`."""
    distances, gaps = np.zeros((2, len(queries), columns.shape[1]), columns.dtype)
    nearest = []
    for stretch in np.split(columns, at + 1)[:-1]:
        for column in stretch:
            distances += np.abs(np.subtract(column[queries, None], column, out=gaps), out=gaps)
        nearest.append(rows[distances.take(rows, axis=1).argmin(axis=1)])
    return np.array(nearest)
