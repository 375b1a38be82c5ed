"""Erekat's model (Figure 1): a CNN on each frame, a GRU over time and a linear head."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int, UInt8

from jaxpain.models.base import Backbone
from jaxpain.models.gru import GRU, States
from jaxpain.models.kernels.chunks import map_where
from jaxpain.models.layers import Dense, Rng, dropout
from jaxpain.runtime import devices


class VideoRegressor(nnx.Module):
    """Takes faces if it has a backbone, and otherwise their features. Gives scores in [0, 1]."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        layers: int,
        scales: int,
        rng: Rng,
        backbone: Backbone | None,
    ) -> None:
        self.backbone = backbone
        # Features are mostly what all faces share, so a fit may standardise them.
        self.centre = nnx.BatchStat(np.zeros(inputs, np.float32))
        self.spread = nnx.BatchStat(np.ones(inputs, np.float32))
        self.grus = nnx.List([GRU(hidden if n else inputs, hidden, rng) for n in range(layers)])
        self.head = Dense(hidden, scales, rng, spread=1)
        self.head.bias.set_value(np.full(scales, 0.5, np.float32))

    def __call__(
        self,
        videos: Array,
        lengths: Int[Array, " videos"],
        rate: Array | float = 0,
        keys: Array | None = None,
    ) -> Float[Array, "videos scales"]:
        """The scores at each video's last real frame. `keys`, one a video, switch dropout on."""
        states = self.states(videos, lengths, rate, keys)[-1]
        return self.head(states[jnp.maximum(lengths - 1, 0), jnp.arange(len(lengths))])

    def states(
        self,
        videos: Array,
        lengths: Array,
        rate: Array | float = 0,
        keys: Array | None = None,
        initial: Sequence[Array] | None = None,
    ) -> list[States]:
        """Each GRU layer's states. The head on the last layer's gives Eq. 4, the score so far."""

        def layer_keys(layer: int) -> Array | None:
            return None if keys is None else jax.vmap(jax.random.fold_in, (0, None))(keys, layer)

        x = videos
        if self.backbone is not None:
            x = trunk_on_real_frames(self.backbone, videos, lengths)
            x = jax.vmap(self.backbone.embed, (0, None, 0))(x, rate, layer_keys(len(self.grus)))
        x, states = ((x - self.centre[...]) / self.spread[...]).swapaxes(0, 1), []
        for layer, gru in enumerate(self.grus):
            x = jax.vmap(dropout, (1, None, 0), 1)(x, rate, layer_keys(layer))
            x = gru(x, lengths.max(), None if initial is None else initial[layer])
            states.append(x)
        return states


def trunk_on_real_frames(
    backbone: Backbone, faces: UInt8[Array, "videos time 224 224 3"], lengths: Array
) -> Float[Array, "videos time features"]:
    """Runs the convolutions on a few frames at a time, and not at all on chunks of padding."""
    videos, time = faces.shape[:2]
    size = math.gcd(time, chunk_size(backbone))
    chunks = faces.reshape(-1, size, *faces.shape[2:])
    is_real = (jnp.arange(0, time, size) < lengths[:, None]).ravel()

    def run(backbone: Backbone, chunk: Array) -> Array:
        return backbone.trunk(backbone.normalise(chunk)).astype(jnp.float32)

    return map_where(run, backbone.is_light, backbone, chunks, is_real).reshape(videos, time, -1)


def chunk_size(backbone: Backbone) -> int:
    """Frames at a time: what suits a CPU's cache, or fills an accelerator."""
    return 16 if devices.on_cpu() else 64 if backbone.is_light else 32
