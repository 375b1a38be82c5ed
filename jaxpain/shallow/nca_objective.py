"""The objective of neighbourhood component feature selection, and its gradient.

    d_ij = sum_r w_r^2 |x_ir - x_jr|         p_ij = softmax_j(-d_ij),  p_ii = 0
    p_i = sum_j p_ij [y_i = y_j]             F = -mean_i p_i + lambda sum_r w_r^2
    dF/dw_r = 2 w_r (lambda + mean_i sum_j c_ij |x_ir - x_jr|),  c_ij = p_ij ([y_i = y_j] - p_i)

On wide data nearly every c_ij is zero, so the gradient visits a list of pairs, not all of them.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxpain.runtime import devices
from jaxpain.shallow.distances import Table, manhattan, map_tiles, padded, tile_sides

SAMPLED_PAIRS = 32  # for each row of a mini-batch


def objective(
    weights: Float[np.ndarray, " features"],
    table: Table,
    labels: Int[np.ndarray, " n"],
    regularization: float,
    rows: np.ndarray | None = None,
    rng: np.random.Generator | None = None,
) -> tuple[float, Float[np.ndarray, " features"]]:
    """F and its gradient over `rows`, by default all. The neighbours are always all rows.

    With `rng` the gradient is an unbiased estimate from a bounded sample of the pairs.
    """
    rows = np.arange(len(table)) if rows is None else rows
    squares = jnp.asarray(np.square(weights), table.dtype)
    most = tile_sides()[0]
    hits, pull = 0.0, np.zeros(len(weights))
    for block in np.split(rows, range(most, len(rows), most)):
        queries = padded(block, most)
        distances = manhattan(_rows(table, queries), table, squares)
        right, pairs = map(np.asarray, _softmax_terms(distances, labels, queries))
        hits += right[: len(block)].sum(dtype=float)
        j, i, strengths = _pairs_that_matter(pairs[:, : len(block)], rng)
        pull += _pair_sums(table, block[i], j, strengths)
    value = regularization * np.square(weights).sum() - hits / len(rows)
    return float(value), 2 * weights * (regularization + pull / len(rows))


def best_common_weight(
    table: Table, labels: np.ndarray, regularization: float, rows: np.ndarray
) -> float:
    """The c for which w = c gives the least F on `rows`, among those that leave a gradient."""
    distances = np.asarray(manhattan(_rows(table, rows), table))
    spread = float(distances.std(axis=0).mean()) or 1.0
    squares = 2.0 ** np.arange(-1, 6) / spread
    hits = [
        np.mean(_softmax_terms(distances * square, labels, rows)[0]) for square in squares.tolist()
    ]
    return float(np.sqrt(squares[np.argmin(regularization * table.shape[1] * squares - hits)]))


@jax.jit
def _rows(table: Table, rows: Array) -> Table:
    return table[rows]


@jax.jit
def _softmax_terms(
    distances: Float[Array, "n q"], labels: Array, queries: Array
) -> tuple[Float[Array, " q"], Float[Array, "n q"]]:
    """p_i and c_ij."""
    itself = jnp.arange(len(labels))[:, None] == queries
    chances = jax.nn.softmax(jnp.where(itself, -jnp.inf, -distances), axis=0)
    same = labels[:, None] == labels[queries]
    right = jnp.sum(chances * same, axis=0)
    return right, chances * (same - right)


def _pairs_that_matter(
    pairs: np.ndarray, rng: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drops the pairs that together are below rounding error, then samples if asked to."""
    flat = pairs.ravel()
    sizes = np.abs(flat)
    kept = np.flatnonzero(sizes > np.finfo(pairs.dtype).eps / len(pairs))
    strengths = flat[kept]
    if rng is not None:
        shares = sizes[kept] * (SAMPLED_PAIRS * pairs.shape[1]) / sizes[kept].sum(dtype=float)
        factors = _sampling_factors(shares, rng.random(len(flat), np.float32)[kept])
        kept, strengths = kept[factors > 0], (strengths * factors)[factors > 0]
    rows, columns = np.divmod(kept, pairs.shape[1])
    return rows, columns, strengths.astype(pairs.dtype)


def _sampling_factors(shares: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Factors with a mean of 1 over uniform draws, and 0 where a draw is above its share.

    A pair fades in as its share passes its draw. If it jumped in, a rounding error could change
    the sample, and each step's difference would change more of the next one's.
    """
    reach = np.minimum(shares, 1)
    return np.maximum(shares - draws, 0) / (reach * (shares - reach / 2))


def _pair_sums(table: Table, i: np.ndarray, j: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """sum over pairs of strength |x_i - x_j|, for each feature."""
    values = 2**23 if devices.on_cpu() else 2**28
    size = min(1 << max(4, (values // table.shape[1]).bit_length() - 1), 16384)
    columns = [
        np.pad(column, (0, -len(i) % size)).reshape(-1, size) for column in (i, j, strengths)
    ]
    sums = map_tiles(lambda chunk: _chunk_sums(table, *chunk), zip(*columns, strict=True))
    return sum((np.asarray(part, float) for part in sums), np.zeros(table.shape[1]))


@jax.jit
def _chunk_sums(table: Table, i: Array, j: Array, strengths: Array) -> Float[Array, " features"]:
    if not devices.on_cpu():
        return (strengths[:, None] * jnp.abs(table[i] - table[j])).sum(axis=0)

    # A CPU vectorises sums of rows, but not a gather inside a reduction.
    def add(total: Array, pairs: tuple[Array, ...]) -> tuple[Array, None]:
        terms = (c * jnp.abs(table[i] - table[j]) for i, j, c in zip(*pairs, strict=True))
        return total + sum(terms), None

    groups = tuple(column.reshape(-1, 8) for column in (i, j, strengths))
    return jax.lax.scan(add, jnp.zeros(table.shape[1], table.dtype), groups)[0]
