"""What every backbone offers."""

from pathlib import Path
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import Dense, Rng
from jaxpain.runtime import files


class Backbone(nnx.Module):
    """An ImageNet network: `trunk` on each image, `embed` to its last hidden layer, `head`."""

    side: ClassVar[int] = 224  # the input size that it was trained at
    least_side: ClassVar[int] = 1
    channels: ClassVar[int] = 3
    mean: ClassVar = (0.485, 0.456, 0.406)
    std: ClassVar = (0.229, 0.224, 0.225)
    paper_layer: ClassVar[str] = "logits"
    # Whether a whole video's activations fit in memory. If not, training computes them twice.
    is_light: ClassVar[bool] = False
    head: Dense

    def __init__(self, rng: Rng, width: float = 1) -> None:
        """`width` scales the number of channels. Published weights need 1."""
        raise NotImplementedError

    @classmethod
    def read_weights(cls, path: Path) -> files.Arrays:
        """A published file, under the names of this module's variables."""
        raise NotImplementedError

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        """The convolutions, on normalised images."""
        raise NotImplementedError

    def early(self, images: Images) -> Images:
        """The feature map at about an eighth of the images' size."""
        raise NotImplementedError

    def drop_late_layers(self) -> None:
        """Deletes the weights that `early` does not use."""
        raise NotImplementedError

    def embed(self, features: Array, rate: Array | float = 0, key: Array | None = None) -> Array:
        return features

    def normalise(self, pixels: Array) -> Images:
        """RGB from 0 to 255, as the network expects it."""
        scale = 1 / (255 * np.array(self.std, np.float32))
        return (pixels.astype(jnp.float32) - 255 * np.array(self.mean, np.float32)) * scale

    def top(self, features: Array, layer: str) -> Float[Array, "n features"]:
        """From the trunk's output to `layer`: "embedding" or "logits"."""
        embedding = self.embed(features)
        return self.head(embedding) if layer == "logits" else embedding

    def size(self, layer: str) -> int:
        return self.head.kernel.shape[layer == "logits"]


def scaled(channels: int, width: float) -> int:
    return max(4, round(channels * width))


def average_pool(images: Images) -> Float[Array, "n channels"]:
    return images.mean(axis=(1, 2), dtype=jnp.float32)


def average_to(images: Images, cells: int) -> Images:
    """Averages to `cells` along each side, as PyTorch's adaptive pooling does."""
    n, height, width, channels = images.shape
    if height % cells == width % cells == 0:
        blocks = images.reshape(n, cells, height // cells, cells, width // cells, channels)
        return blocks.mean(axis=(2, 4), dtype=jnp.float32)

    def windows(side: int) -> np.ndarray:
        cell, pixel = np.ogrid[:cells, :side]
        inside = (pixel >= cell * side // cells) & (pixel * cells < (cell + 1) * side)
        return inside / inside.sum(axis=1, keepdims=True)

    return jnp.einsum("ih,jw,nhwc->nijc", windows(height), windows(width), images)
