"""Winograd convolution (Lavin and Gray 2016), which stands in for `lax.conv` on CPU.

A 4 x 4 tile of output needs 36 products in place of a 3 x 3 kernel's 144, and 64 in place of a
5 x 5 kernel's 400. Along one axis, output = A' ((G kernel) * (B' input)).
"""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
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
    tiles = _input_tiles(images, span, tile, padding).astype(kernel.dtype)
    n, down, across = tiles.shape[2:5]
    products = multiply(_flat(tiles), _flat(kernel)).reshape(span, span, n, down, across, -1)
    rows = jnp.stack(_mix(a, [products[:, j] for j in range(span)]), axis=4)
    result = jnp.stack(_mix(a, list(rows)), axis=2)
    height, width = (side + 2 * padding - span + tile for side in images.shape[1:3])
    return result.reshape(n, down * tile, across * tile, -1)[:, :height, :width]


def _forward(images: Images, kernel: Kernel, tile: int, padding: int) -> tuple[Images, tuple]:
    return convolve(images, kernel, tile, padding), (images, kernel)


def _backward(tile: int, padding: int, saved: tuple, grad: Images) -> tuple[Images, Kernel]:
    """The same steps transposed. Autodiff would turn each strided slice into a slow scatter."""
    images, kernel = saved
    span = len(kernel)
    a, _, b = _matrices(span, tile)
    tiles = _input_tiles(images, span, tile, padding)
    spare = [
        (0, count * tile - side)
        for count, side in zip(tiles.shape[3:5], grad.shape[1:3], strict=True)
    ]
    grad_products = _flat(_transform(jnp.pad(grad, [(0, 0), *spare, (0, 0)]), a.T, tile))
    grad_kernel = _flat(tiles).mT @ grad_products
    grad_tiles = (grad_products @ _flat(kernel).mT).reshape(tiles.shape)
    rows = _overlap_add(_mix(b.T, [grad_tiles[:, j] for j in range(span)]), tile, axis=3)
    padded = _overlap_add(_mix(b.T, list(rows)), tile, axis=1)
    height, width = images.shape[1:3]
    grad_images = padded[:, padding : padding + height, padding : padding + width]
    return grad_images, grad_kernel.reshape(kernel.shape)


convolve.defvjp(_forward, _backward)


def _input_tiles(images: Images, span: int, tile: int, padding: int) -> Array:
    ends = [padding + -(side + 2 * padding - span) % tile for side in images.shape[1:3]]
    padded = jnp.pad(images, [(0, 0), *((padding, end) for end in ends), (0, 0)])
    return _transform(padded, _matrices(span, tile)[2], tile)


def _transform(
    images: Images, matrix: np.ndarray, tile: int
) -> Float[Array, "span span n down across c"]:
    """Applies `matrix` along both axes of windows that start every `tile` pixels."""
    window = matrix.shape[1]
    last_row, last_column = (side - window + 1 for side in images.shape[1:3])
    rows = jnp.stack(_mix(matrix, [images[:, i : i + last_row : tile] for i in range(window)]))
    columns = [rows[:, :, :, j : j + last_column : tile] for j in range(window)]
    return jnp.stack(_mix(matrix, columns), axis=1)


def _mix(matrix: np.ndarray, parts: Sequence[Array]) -> list[Array]:
    """A small matrix times a list of arrays, as sums that XLA fuses into one pass."""
    return [
        functools.reduce(
            jnp.add,
            [float(weight) * part for weight, part in zip(row, parts, strict=True) if weight],
        )
        for row in matrix
    ]


def _overlap_add(parts: list[Array], tile: int, axis: int) -> Array:
    """Lays windows back along `axis`, where `parts[i]` is the i-th pixel of every window."""

    def shifted(part: Array, by: int) -> Array:
        return jnp.pad(part, [(by, 1 - by) if at == axis else (0, 0) for at in range(part.ndim)])

    phases = [shifted(part, 0) for part in parts[:tile]]
    for phase, part in enumerate(parts[tile:]):
        phases[phase] += shifted(part, 1)
    joined = jnp.stack(phases, axis=axis + 1)
    return joined.reshape(*joined.shape[:axis], -1, *joined.shape[axis + 2 :])


def _flat(tiles: Array) -> Float[Array, "positions tiles channels"]:
    return tiles.reshape(tiles.shape[0] * tiles.shape[1], -1, tiles.shape[-1])
