"""AlexNet, as torchvision has it. Erekat's 4096 features are fc7 after its ReLU."""

from pathlib import Path

import jax
from flax import nnx
from jaxtyping import Array, Float

from jaxpain.models.base import Backbone, average_to, scaled
from jaxpain.models.kernels.pooling import max_pool_3x3
from jaxpain.models.kernels.stages import Layers, in_stages
from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import Conv, Dense, Rng, dropout
from jaxpain.models.torch_weights import Renamer, read_state_dict
from jaxpain.runtime import files

GRID = 6  # the side of the last feature map


class AlexNet(Backbone):
    least_side = 63
    paper_layer = "embedding"
    is_light = True

    def __init__(self, rng: Rng, width: float = 1) -> None:
        c1, c2, c3, c4, hidden, classes = (
            scaled(n, width) for n in (64, 192, 384, 256, 4096, 1000)
        )
        self.conv1 = Conv(3, c1, 11, rng, stride=4, padding=2)
        self.conv2 = Conv(c1, c2, 5, rng)
        self.conv3 = Conv(c2, c3, 3, rng, tile=5)
        self.conv4 = Conv(c3, c4, 3, rng, tile=5)
        self.conv5 = Conv(c4, c4, 3, rng, tile=5)
        self.fc6 = Dense(c4 * GRID * GRID, hidden, rng)
        self.fc7 = Dense(hidden, hidden, rng)
        self.head = Dense(hidden, classes, rng, spread=1)

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        # ReLU and max pooling commute, and pooling first leaves a quarter of the values.
        pool: Layers = [max_pool_3x3, nnx.relu]
        rest: Layers = [self.conv2, *pool, self.conv3, nnx.relu, self.conv4, nnx.relu, self.conv5]
        x = in_stages(images, [self.conv1, *pool], [], [*rest, *pool], self.conv1.on_cpu)
        x = x if x.shape[1:3] == (GRID, GRID) else average_to(x, GRID)
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)  # PyTorch's order

    def early(self, images: Images) -> Images:
        large: Layers = [self.conv1, max_pool_3x3, nnx.relu]
        return in_stages(images, large, [self.conv2, nnx.relu], [], self.conv1.on_cpu)

    def drop_late_layers(self) -> None:
        del self.conv3, self.conv4, self.conv5, self.fc6, self.fc7, self.head

    def embed(self, features: Array, rate: Array | float = 0, key: Array | None = None) -> Array:
        keys = (None, None) if key is None else jax.random.split(key)
        x = nnx.relu(self.fc6(dropout(features, rate, keys[0])))
        return nnx.relu(self.fc7(dropout(x, rate, keys[1])))

    @classmethod
    def read_weights(cls, path: Path) -> files.Arrays:
        names = Renamer(read_state_dict(path), path)
        for number, index in enumerate((0, 3, 6, 8, 10), 1):
            names.conv(f"conv{number}", f"features.{index}")
        for ours, index in (("fc6", 1), ("fc7", 4), ("head", 6)):
            names.dense(ours, f"classifier.{index}")
        return names.finish()
