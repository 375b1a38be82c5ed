"""DarkNet19 and DarkNet53, with the importer of the original `.weights` files."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxpain.errors import InputError
from jaxpain.models.base import Backbone, average_pool, scaled
from jaxpain.models.kernels.pooling import max_pool_2x2
from jaxpain.models.kernels.stages import in_stages
from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import Conv, Dense, Rng
from jaxpain.runtime import files


def leaky(x: Array) -> Array:
    return jnp.maximum(x, 0.1 * x)


class DarkNet(Backbone):
    """The head is a linear 1 x 1 convolution, so it can follow the average pool."""

    side = 256
    mean = (0, 0, 0)
    std = (1, 1, 1)
    EARLY_CONVS: ClassVar[int]  # in the first four stages
    convs: nnx.List[Conv]

    def stages(self) -> Iterator[Callable[[Images], Images]]:
        """A function for each size of feature map, from the largest."""
        raise NotImplementedError

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        stages, on_cpu = list(self.stages()), self.convs[0].on_cpu
        return average_pool(in_stages(images, stages[:3], stages[3:4], stages[4:], on_cpu))

    def early(self, images: Images) -> Images:
        *large, medium = itertools.islice(self.stages(), 4)
        return in_stages(images, large, [medium], [], self.convs[0].on_cpu)

    def drop_late_layers(self) -> None:
        self.convs = nnx.List(list(self.convs)[: self.EARLY_CONVS])
        del self.head

    @classmethod
    def read_weights(cls, path: Path) -> files.Arrays:
        network = cls(None)
        width, classes = network.head.kernel.shape
        sizes = [4 * conv.bias.size + conv.kernel.size for conv in network.convs]
        values = _read_floats(path, sum(sizes) + (width + 1) * classes, cls.__name__)
        *layers, head = np.split(values, np.cumsum(sizes))
        weights = {"head.bias": head[:classes], "head.kernel": head[classes:].reshape(-1, width).T}
        for number, (conv, layer) in enumerate(zip(network.convs, layers, strict=True)):
            size, _, inputs, outputs = conv.kernel.shape
            shift, scale, mean, variance = layer[: 4 * outputs].reshape(4, outputs)
            if (variance < 0).any():
                raise InputError(f"{path} holds a negative variance. Download it again.")
            gain = scale / (np.sqrt(variance) + 1e-6)  # as the original does on CPU
            kernel = layer[4 * outputs :].reshape(outputs, inputs, size, size).transpose(2, 3, 1, 0)
            parts = {"kernel": kernel, "gain": gain, "bias": shift - mean * gain}
            weights |= {f"convs.{number}.{name}": part for name, part in parts.items()}
        return weights


class DarkNet19(DarkNet):
    STAGES = ((32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 5))  # channels, layers
    EARLY_CONVS = 8

    def __init__(self, rng: Rng, width: float = 1) -> None:
        self.convs, inputs = nnx.List(), 3
        for channels, layers in self.STAGES:
            for layer in range(layers):
                outputs, size = (channels // 2, 1) if layer % 2 else (channels, 3)
                self.convs.append(Conv(inputs, scaled(outputs, width), size, rng))
                inputs = scaled(outputs, width)
        self.head = Dense(inputs, scaled(1000, width), rng, spread=1)

    def stages(self) -> Iterator[Callable[[Images], Images]]:
        convs = iter(self.convs)

        def stage(layers: int, pools: bool) -> Callable[[Images], Images]:
            *first, last = itertools.islice(convs, layers)

            def run(x: Images) -> Images:
                for conv in first:
                    x = leaky(conv(x))
                return leaky(max_pool_2x2(last(x)) if pools else last(x))

            return run

        return (stage(layers, n < 5) for n, (_, layers) in enumerate(self.STAGES))


class DarkNet53(DarkNet):
    STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # channels, residual blocks
    EARLY_CONVS = 26

    def __init__(self, rng: Rng, width: float = 1) -> None:
        inputs = scaled(32, width)
        self.convs = nnx.List([Conv(3, inputs, 3, rng)])
        for channels, blocks in self.STAGES:
            wide, narrow = scaled(channels, width), scaled(channels // 2, width)
            self.convs.append(Conv(inputs, wide, 3, rng, stride=2))
            for _ in range(blocks):
                self.convs.extend(
                    [Conv(wide, narrow, 1, rng), Conv(narrow, wide, 3, rng, gain=0.2)]
                )
            inputs = wide
        self.head = Dense(inputs, scaled(1000, width), rng, spread=1)

    def stages(self) -> Iterator[Callable[[Images], Images]]:
        convs = iter(self.convs)

        def stage(blocks: int) -> Callable[[Images], Images]:
            first, *rest = itertools.islice(convs, 1 + 2 * blocks)

            def run(x: Images) -> Images:
                x = leaky(first(x))
                for squeeze, expand in zip(rest[::2], rest[1::2], strict=True):
                    x += leaky(expand(leaky(squeeze(x))))
                return x

            return run

        return map(stage, [0, *(blocks for _, blocks in self.STAGES)])


def _read_floats(path: Path, count: int, network: str) -> np.ndarray:
    """The file has no hash and no table of contents, so its length is the only check."""
    with path.open("rb") as file:
        head = file.read(256)
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise InputError(f"{path} is an HTML page, not weights. Download it again.")
    major, minor = (int.from_bytes(head[at : at + 4], "little") for at in (0, 4))
    header = 20 if major * 10 + minor >= 2 and max(major, minor) < 1000 else 16
    size, expected = path.stat().st_size, header + 4 * count
    if size != expected:
        raise InputError(
            f"{path} is too {'short' if size < expected else 'long'} for {network}: "
            f"{size:,} bytes, not {expected:,}. Download {network.lower()}.weights again."
        )
    return np.fromfile(path, "<f4", offset=header)
