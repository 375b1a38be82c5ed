"""ResNet18 and ResNet50, under timm's and torchvision's names for the weights."""

from pathlib import Path
from typing import ClassVar

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxpain.models.base import Backbone, average_pool, scaled
from jaxpain.models.kernels.pooling import max_pool_3x3
from jaxpain.models.kernels.stages import Layers, in_stages
from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import Conv, Dense, Rng
from jaxpain.models.torch_weights import Renamer, read_state_dict
from jaxpain.runtime import files

TILES = (4, 5, 5, 4)  # for each stage's maps: 56, 28, 14 and 7 pixels, or half that for the grid


class Block(nnx.Module):
    def __init__(
        self, inputs: int, inner: int, stride: int, tile: int, bottleneck: bool, rng: Rng
    ) -> None:
        self.outputs = 4 * inner if bottleneck else inner
        convs = [Conv(inputs, inner, 1, rng)] if bottleneck else []
        convs.append(Conv(inner if bottleneck else inputs, inner, 3, rng, stride, tile=tile))
        convs.append(Conv(inner, self.outputs, 1 if bottleneck else 3, rng, gain=0.2, tile=tile))
        self.convs = nnx.List(convs)
        reshapes = stride > 1 or inputs != self.outputs
        self.shortcut = Conv(inputs, self.outputs, 1, rng, stride) if reshapes else None

    def __call__(self, images: Images) -> Images:
        *first, last = self.convs
        x = images
        for conv in first:
            x = nnx.relu(conv(x))
        return nnx.relu(last(x) + (images if self.shortcut is None else self.shortcut(images)))


class ResNet18(Backbone):
    DEPTHS: ClassVar = (2, 2, 2, 2)
    BOTTLENECK = False

    def __init__(self, rng: Rng, width: float = 1) -> None:
        inputs = scaled(64, width)
        self.stem = Conv(3, inputs, 7, rng, stride=2)
        self.blocks = nnx.List[Block]()
        for stage, index in self._places():
            stride = 2 if stage and not index else 1
            inner, tile = scaled(64 << stage, width), TILES[stage]
            block = Block(inputs, inner, stride, tile, self.BOTTLENECK, rng)
            self.blocks.append(block)
            inputs = block.outputs
        self.head = Dense(inputs, scaled(1000, width), rng, spread=1)

    @classmethod
    def _places(cls) -> list[tuple[int, int]]:
        return [(stage, index) for stage, depth in enumerate(cls.DEPTHS) for index in range(depth)]

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        late = list(self.blocks)[sum(self.DEPTHS[:2]) :]
        return average_pool(in_stages(self.early(images), [], [], late, self.stem.on_cpu))

    def early(self, images: Images) -> Images:
        blocks, first, second = list(self.blocks), self.DEPTHS[0], sum(self.DEPTHS[:2])
        large: Layers = [self._start, *blocks[:first]]
        return in_stages(images, large, blocks[first:second], [], self.stem.on_cpu)

    def drop_late_layers(self) -> None:
        self.blocks = nnx.List(list(self.blocks)[: sum(self.DEPTHS[:2])])
        del self.head

    def _start(self, images: Images) -> Images:
        # Zeros may pad the pool, since the ReLU lifts everything to zero anyway.
        return nnx.relu(max_pool_3x3(jnp.pad(self.stem(images), [(0, 0), (1, 1), (1, 1), (0, 0)])))

    @classmethod
    def read_weights(cls, path: Path) -> files.Arrays:
        names = Renamer(read_state_dict(path), path)
        names.conv("stem", "conv1", "bn1")
        for number, (block, (stage, index)) in enumerate(
            zip(cls(None).blocks, cls._places(), strict=True)
        ):
            ours, theirs = f"blocks.{number}", f"layer{stage + 1}.{index}"
            for at in range(len(block.convs)):
                names.conv(f"{ours}.convs.{at}", f"{theirs}.conv{at + 1}", f"{theirs}.bn{at + 1}")
            if block.shortcut is not None:
                names.conv(f"{ours}.shortcut", f"{theirs}.downsample.0", f"{theirs}.downsample.1")
        names.dense("head", "fc")
        return names.finish()


class ResNet50(ResNet18):
    DEPTHS = (3, 4, 6, 3)
    BOTTLENECK = True
