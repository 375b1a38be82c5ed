"""MobileNetV2, under timm's names for the weights."""

from pathlib import Path

from flax import nnx
from jaxtyping import Array, Float

from jaxpain.models.base import Backbone, average_pool, scaled
from jaxpain.models.kernels.stages import Layers, in_stages
from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import Conv, Dense, Rng
from jaxpain.models.torch_weights import Renamer, read_state_dict
from jaxpain.runtime import files

# Channels, blocks and the first block's stride.
STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
EARLY_BLOCKS = 6
PLACES = [(stage, index) for stage, (_, count, _) in enumerate(STAGES) for index in range(count)]


class InvertedResidual(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expands: bool, rng: Rng) -> None:
        inner = 6 * inputs if expands else inputs
        convs = [Conv(inputs, inner, 1, rng)] if expands else []
        convs += [Conv(inner, inner, 3, rng, stride, depthwise=True), Conv(inner, outputs, 1, rng)]
        self.convs = nnx.List(convs)
        self.adds_input = stride == 1 and inputs == outputs

    def __call__(self, images: Images) -> Images:
        *first, project = self.convs
        x = images
        for conv in first:
            x = nnx.relu6(conv(x))
        return project(x) + images if self.adds_input else project(x)


class MobileNetV2(Backbone):
    def __init__(self, rng: Rng, width: float = 1) -> None:
        inputs = scaled(32, width)
        self.stem = Conv(3, inputs, 3, rng, stride=2)
        self.blocks = nnx.List[InvertedResidual]()
        for stage, index in PLACES:
            channels, _, stride = STAGES[stage]
            outputs = scaled(channels, width)
            self.blocks.append(
                InvertedResidual(inputs, outputs, 1 if index else stride, stage > 0, rng)
            )
            inputs = outputs
        self.last = Conv(inputs, scaled(1280, width), 1, rng)
        self.head = Dense(scaled(1280, width), scaled(1000, width), rng, spread=1)

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        blocks = list(self.blocks)
        large: Layers = [self.stem, nnx.relu6, *blocks[:4]]
        small: Layers = [*blocks[7:], self.last, nnx.relu6]
        return average_pool(in_stages(images, large, blocks[4:7], small, self.stem.on_cpu))

    def early(self, images: Images) -> Images:
        blocks = list(self.blocks)
        large: Layers = [self.stem, nnx.relu6, *blocks[:4]]
        return in_stages(images, large, blocks[4:EARLY_BLOCKS], [], self.stem.on_cpu)

    def drop_late_layers(self) -> None:
        self.blocks = nnx.List(list(self.blocks)[:EARLY_BLOCKS])
        del self.last, self.head

    @classmethod
    def read_weights(cls, path: Path) -> files.Arrays:
        names = Renamer(read_state_dict(path), path)
        names.conv("stem", "conv_stem", "bn1")
        for number, (stage, index) in enumerate(PLACES):
            ours, theirs = f"blocks.{number}.convs", f"blocks.{stage}.{index}"
            for at, kind in enumerate(("pw", "dw", "pwl") if stage else ("dw", "pw")):
                names.conv(f"{ours}.{at}", f"{theirs}.conv_{kind}", f"{theirs}.bn{at + 1}")
        names.conv("last", "conv_head", "bn2")
        names.dense("head", "classifier")
        return names.finish()
