"""An early layer of any backbone, as a grid of features that keep their place on the face.

A network's last layer mostly says who is shown. Its early layers say where the skin is creased.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxpain.face.patch import DEVIATION, MIDDLE, SIDE
from jaxpain.models.base import Backbone, average_to
from jaxpain.models.kernels.winograd import Images
from jaxpain.models.layers import prepared

CELLS = 7  # along a side
CONTRAST = 0.7  # the deviation of a patch, as the network gets it


class Grid(Backbone):
    """Takes grey patches. Gives the mean and the difference of a face's and its mirror's grid."""

    channels = 1
    is_light = True

    def __init__(self, whole: Backbone) -> None:
        whole.drop_late_layers()
        self.network = whole
        picture = jax.ShapeDtypeStruct((1, SIDE, SIDE, 3), jnp.float32)
        early = jax.eval_shape(
            lambda net, x: prepared(net, platform="any").early(x), whole, picture
        )
        self.features = 2 * CELLS * CELLS * early.shape[-1]

    def normalise(self, pixels: Array) -> Images:
        return (pixels.astype(jnp.float32) - MIDDLE) * (CONTRAST / DEVIATION)

    def trunk(self, images: Images) -> Float[Array, "n features"]:
        both = jnp.concatenate([images, images[:, :, ::-1]])
        face, mirror = jnp.split(average_to(self.network.early(both), CELLS), 2)
        # Neither part changes when left and right are swapped, and the second sees a lopsided face.
        parts = [(face + mirror) / 2, jnp.abs(face - mirror) / 2]
        return jnp.concatenate(parts, axis=-1).reshape(len(images), -1)

    def size(self, layer: str) -> int:
        return self.features
