"""Winograd convolution (Lavin and Gray 2016), which stands in for `lax.conv` on CPU.

A 4 x 4 tile of output needs 36 products in place of a 3 x 3 kernel's 144, and 64 in place of a
5 x 5 kernel's 400. Along one axis, output = A' ((G kernel) * (B' input)).
"""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as settled  # or XLA would repeat a step for each reader
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxpain.models.kernels.products import product, product_by_output

SIZES = (3, 5)
# Where the polynomials are evaluated, by the span of a tile's input. These keep float32's error
# low. Longer spans would save more products, but a span of 9 has ten times the error.
POINTS = {
    6: (0, 0.625, -0.625, 1.5, -1.5),
    7: (0.3125, -0.3125, 0.875, -0.875, 1.6875, -1.6875),
    8: (0, 1, -1, 0.5, -0.5, 2, -2),
}
NARROW_SPAN = 7  # the longest for bfloat16, whose rounding a span of 8 would multiply by 19
Images = Float[Array, "n height width channels"]
Kernel = Float[Array, "span span inputs outputs"]
Tiles = Float[Array, "span span n down across channels"]


@functools.cache
def _matrices(span: int, tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A', G and B' of the Toom-Cook construction, with infinity as the last point."""

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[span], terms, increasing=True), np.eye(terms)[-1]])

    interpolate = np.linalg.inv(evaluate(span)).T
    scale = np.abs(interpolate).max(axis=1, keepdims=True)
    return evaluate(tile).T, evaluate(span - tile + 1) * scale, np.round(interpolate / scale, 12)


def transform_kernel(kernel: Float[Array, "size size inputs outputs"], tile: int) -> Kernel:
    size, _, *channels = kernel.shape
    span = tile + size - 1
    g = _matrices(span, tile)[1]
    flat = np.kron(g, g).astype(kernel.dtype) @ kernel.reshape(size * size, -1)
    return flat.reshape(span, span, *channels)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def convolve(images: Images, kernel: Kernel, tile: int, padding: int) -> Images:
    """A stride-1 convolution with a kernel from `transform_kernel`.

    The products are in the kernel's precision, and the transforms in that of the images.
    """
    return _convolve(product, images, kernel, tile, padding)


def convolve_by_output(
    images: Images, kernel: Float[Array, "span span outputs inputs"], tile: int, padding: int
) -> Images:
    """The same, but faster where the kernel outweighs the images."""
    return _convolve(product_by_output, images, kernel, tile, padding)


def _convolve(multiply: Callable, images: Images, kernel: Array, tile: int, padding: int) -> Images:
    span = len(kernel)
    a, _, _ = _matrices(span, tile)
    tiles = _input_tiles(images, span, tile, padding, kernel.dtype)
    n, down, across = tiles.shape[2:5]
    products = multiply(_flat(tiles), _flat(kernel)).reshape(span, span, n, down, across, -1)
    rows = settled(_mix(a, [products[:, j] for j in range(span)], axis=4))
    result = _mix(a, list(rows), axis=2)
    height, width = (side + 2 * padding - span + tile for side in images.shape[1:3])
    return result.reshape(n, down * tile, across * tile, -1)[:, :height, :width]


def _forward(images: Images, kernel: Kernel, tile: int, padding: int) -> tuple[Images, tuple]:
    return convolve(images, kernel, tile, padding), (images, kernel)


def _backward(tile: int, padding: int, saved: tuple, grad: Images) -> tuple[Images, Kernel]:
    """The same steps transposed. Autodiff would turn each strided slice into a slow scatter."""
    images, kernel = saved
    span = len(kernel)
    a, _, b = _matrices(span, tile)
    tiles = _input_tiles(images, span, tile, padding, kernel.dtype)
    spare = [
        (0, count * tile - side)
        for count, side in zip(tiles.shape[3:5], grad.shape[1:3], strict=True)
    ]
    grad_products = _flat(_transform(grad, spare, a.T, tile, kernel.dtype))
    grad_kernel = _flat(tiles).mT @ grad_products
    grad_tiles = (grad_products @ _flat(kernel).mT).reshape(tiles.shape)
    rows = _overlap_add(b.T, [grad_tiles[:, j] for j in range(span)], tile, axis=3)
    padded = _overlap_add(b.T, list(settled(rows)), tile, axis=1)
    height, width = images.shape[1:3]
    grad_images = padded[:, padding : padding + height, padding : padding + width]
    return grad_images, grad_kernel.reshape(kernel.shape)


convolve.defvjp(_forward, _backward)


def _input_tiles(images: Images, span: int, tile: int, padding: int, dtype: DTypeLike) -> Tiles:
    edges = [(padding, padding + -(side + 2 * padding - span) % tile) for side in images.shape[1:3]]
    return _transform(images, edges, _matrices(span, tile)[2], tile, dtype)


def _transform(
    images: Images, edges: list[tuple[int, int]], matrix: np.ndarray, tile: int, dtype: DTypeLike
) -> Tiles:
    """Pads, and applies `matrix` along both axes of windows that start every `tile` pixels."""
    images, window = settled(jnp.pad(images, [(0, 0), *edges, (0, 0)])), matrix.shape[1]
    last_row, last_column = (side - window + 1 for side in images.shape[1:3])
    rows = _mix(matrix, [images[:, i : i + last_row : tile] for i in range(window)], axis=2)
    rows = jnp.moveaxis(settled(rows), 2, 0)
    columns = [rows[:, :, :, j : j + last_column : tile] for j in range(window)]
    return settled(_mix(matrix, columns, axis=1).astype(dtype))


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int) -> Array:
    """A small matrix times a list of arrays, with its rows along a new `axis`.

    As one sum of broadcast terms this is one loop, which compiles far faster than a loop a row.
    """
    columns = matrix.T.astype(np.float32).reshape(len(parts), -1, *[1] * (parts[0].ndim - axis))
    terms = (
        jnp.expand_dims(part, axis) * column for part, column in zip(parts, columns, strict=True)
    )
    return functools.reduce(jnp.add, terms)


def _overlap_add(matrix: np.ndarray, parts: list[Array], tile: int, axis: int) -> Array:
    """Mixes `parts` into windows, and lays those along `axis`, one every `tile` pixels."""
    windows = settled(_mix(matrix, parts, axis + 1))

    def placed(part: Array, by: int) -> Array:
        edges = [(0, 0)] * part.ndim
        edges[axis : axis + 2] = (by, 1 - by), (0, tile - part.shape[axis + 1])
        return jnp.pad(part, edges)

    own, overhang = jnp.split(windows, [tile], axis + 1)
    return jax.lax.collapse(placed(own, 0) + placed(overhang, 1), axis, axis + 2)


def _flat(tiles: Array) -> Float[Array, "positions tiles channels"]:
    return tiles.reshape(tiles.shape[0] * tiles.shape[1], -1, tiles.shape[-1])
