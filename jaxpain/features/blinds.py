"""Barua's shutter blinds: 21 horizontal strips and the whole face, each through a backbone."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from jaxpain.errors import InputError
from jaxpain.face.crop import SIDE
from jaxpain.features.extract import Features, layer_of
from jaxpain.models.base import Backbone

CUTS = (2, 4, 7, 8, 1)  # strips that the face is cut into; the last is the whole face
STRIPS = [(n * SIDE // cut, (n + 1) * SIDE // cut) for cut in CUTS for n in range(cut)]


def blind_features(
    backbone: Backbone, faces: UInt8[Array, "n 224 224 3"], stretch: bool
) -> Float[Array, "n features"]:
    """The logits of each of `STRIPS` in turn: 22 x 1000 features."""
    if stretch:
        wide = _resize(faces.astype(jnp.float32), axis=2, size=backbone.side)
        strips = [_resize(_cut(wide, cut), axis=2, size=backbone.side) for cut in CUTS]
        groups = [jnp.concatenate(strips, axis=1).clip(0, 255)]
    else:
        groups = [_cut(faces, cut) for cut in CUTS]
    logits = (layer_of(backbone, jax.lax.collapse(group, 0, 2), "logits") for group in groups)
    return jnp.concatenate([part.reshape(len(faces), -1) for part in logits], axis=1)


def blinds_extractor(backbone: Backbone, stretch: bool, precision: str) -> Features:
    if not stretch and backbone.least_side > SIDE // max(CUTS):
        raise InputError(
            f"{type(backbone).__name__} cannot take strips as thin as {SIDE // max(CUTS)} pixels. "
            "Stretch them, or choose another backbone."
        )
    return Features(backbone, stretch, precision, blind_features, len(STRIPS) if stretch else 1)


def _cut(faces: Array, count: int) -> Float[Array, "n strips height width 3"]:
    return faces.reshape(len(faces), count, -1, *faces.shape[2:])


def _resize(images: Array, axis: int, size: int) -> Array:
    """Bicubic, as MATLAB's `imresize` is by default."""
    shape = (*images.shape[:axis], size, *images.shape[axis + 1 :])
    return jax.image.resize(images, shape, "cubic")
