"""Runs a network's layers in an order that suits a CPU's cache."""

import functools
from collections.abc import Callable, Sequence

import jax

from jaxpain.models.kernels.winograd import Images

Layers = Sequence[Callable[[Images], Images]]
FACE = 224 * 224  # pixels


def in_stages(images: Images, large: Layers, medium: Layers, small: Layers, on_cpu: bool) -> Images:
    """Applies the layers whose feature maps are of each size in turn. Medium is an eighth's side.

    On a CPU, large maps go a face at a time, to stay in the cache. Small ones go together, to
    share each read of their large kernels.
    """
    if not on_cpu:
        return _apply([*large, *medium, *small], images)
    pixels = images.shape[1] * images.shape[2]
    images = _in_groups(large, images, FACE // pixels)
    images = _in_groups(medium, images, 4 * FACE // pixels)
    return _apply(small, images)


def _in_groups(layers: Layers, images: Images, most: int) -> Images:
    size = max(size for size in range(1, max(most, 1) + 1) if len(images) % size == 0)
    if size == len(images) or not layers:
        return _apply(layers, images)
    groups = images.reshape(-1, size, *images.shape[1:])
    results = jax.lax.map(functools.partial(_apply, layers), groups)
    return results.reshape(len(images), *results.shape[2:])


def _apply(layers: Layers, images: Images) -> Images:
    for layer in layers:
        images = layer(images)
    return images
