"""Runs a frozen backbone over images, in chunks of one shape, on all of this host's devices."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from jaxpain.errors import InputError, require_choice
from jaxpain.models.backbones import build_backbone
from jaxpain.models.base import Backbone
from jaxpain.models.kernels.stages import FACE
from jaxpain.models.layers import prepared
from jaxpain.runtime import devices, files
from jaxpain.runtime.threads import parallel_map

PIXELS_AT_ONCE = {"cpu": 16 * FACE, "other": 128 * FACE}  # on one device
Forward = Callable[[Backbone, Array, Any], Array]


def layer_of(backbone: Backbone, images: Array, layer: str) -> Array:
    return backbone.top(backbone.trunk(backbone.normalise(images)), layer)


@functools.partial(devices.wide_jit, static_argnums=(2, 3, 4))
def _sharded(backbone: Backbone, images: Array, forward: Forward, option: Any, mesh: Any) -> Array:
    specs: dict[str, Any] = {"in_specs": (devices.WHOLE, devices.SPLIT), "out_specs": devices.SPLIT}
    run = jax.shard_map(lambda b, x: forward(b, x, option), mesh=mesh, check_vma=False, **specs)
    return run(backbone, images)


class Features:
    """Maps images to `forward(backbone, images, option)`, by default the layer named `option`."""

    def __init__(
        self,
        backbone: Backbone,
        option: Any,
        precision: str = "float32",
        forward: Forward = layer_of,
        views: int = 1,
    ) -> None:
        """`views` is how many pictures, of an image's size, `forward` holds at once for each."""
        require_choice("precision", precision, ("float32", "bfloat16"))
        self._mesh = devices.mesh_of(jax.local_devices())
        self._backbone = devices.replicate(prepared(backbone, precision, frozen=True), self._mesh)
        self._forward, self._option, self._views = forward, option, views

    def __call__(self, images: UInt8[np.ndarray, "n h w 3"]) -> Float[np.ndarray, "n features"]:
        images = np.asarray(images)
        least, channels = self._backbone.least_side, (self._backbone.channels,)
        if (
            images.dtype != np.uint8
            or images.shape[3:] != channels
            or min(images.shape[1:3]) < least
        ):
            raise InputError(
                f"Got {images.dtype} images of shape {images.shape}. Give uint8 RGB as "
                f"[n, height, width, 3], with sides of at least {least}."
            )
        size = self._chunk_size(len(images), math.prod(images.shape[1:3]))
        chunks = np.split(images, range(size, len(images), size))
        # Two at once: one chunk's copying and serial stretches overlap the other's arithmetic.
        return np.concatenate(list(parallel_map(functools.partial(self._run, size), chunks, 2)))

    def at_once(self, pixels: int) -> int:
        """How many images of this size all the devices together work on at a time."""
        each = PIXELS_AT_ONCE["cpu" if devices.on_cpu() else "other"] // (self._views * pixels)
        return self._mesh.size * min(max(each, 1), 256)

    def _chunk_size(self, count: int, pixels: int) -> int:
        """Each size is a program to compile, so there are few, and on one device only two."""
        shares, size = self._mesh.size, self.at_once(pixels)
        if count <= shares:
            return shares
        while shares > 1 and size % (4 * shares) == 0 and size >= 4 * count:
            size //= 4
        return size

    def _run(self, size: int, images: np.ndarray) -> np.ndarray:
        # Images are dealt to the devices in turn, so that any padding is shared out too.
        places = np.arange(size).reshape(self._mesh.size, -1).T.ravel()[: len(images)]
        chunk = np.zeros((size, *images.shape[1:]), np.uint8)
        chunk[places] = images
        result = _sharded(self._backbone, chunk, self._forward, self._option, self._mesh)
        return np.asarray(result)[places]


def load_backbone(
    name: str,
    weights: files.PathLike = "pretrained",
    layer: str | None = None,
    precision: str = "float32",
) -> Features:
    """Loads an ImageNet network as a function from images to features.

    Args:
      name: "alexnet", "darknet19", "darknet53", "resnet18", "resnet50" or "mobilenetv2".
      weights: "pretrained", "random" or a file.
      layer: "embedding" or "logits". By default it is the one that the papers use: AlexNet's fc7
        after its ReLU, and the 1000 logits of the others, which are DarkNet19's average pool.
      precision: "float32" or "bfloat16".

    Returns:
      A function from uint8 RGB images [n, height, width, 3] to [n, features]. It does not resize.

    Example:
      >>> import jaxpain, numpy as np
      >>> jaxpain.load_backbone("alexnet", "random")(np.zeros((1, 224, 224, 3), np.uint8)).shape
      (1, 4096)
    """
    backbone = build_backbone(name, weights)
    layer = layer or backbone.paper_layer
    require_choice("layer", layer, ("embedding", "logits"))
    return Features(backbone, layer, precision)
