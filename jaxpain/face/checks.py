"""Reads from the mesh's own network whether a face is covered or false, and whose it is.

The mesh is drawn just as confidently on a mask or an inverted face, but this layer still shows
the difference. `tools/make_face_checks.py` makes the weights, from the London Set.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.face.landmarks import CONSTANTS, read_constants
from jaxpain.runtime import files

WEIGHTS = CONSTANTS / "checks.safetensors"
CELLS = 12
# Each cell's 3 x 3 neighbourhood, as places in the row of all cells. One more stands for outside.
_PLACES = np.pad(np.arange(CELLS**2).reshape(CELLS, CELLS), 1, constant_values=CELLS**2)
NEIGHBOURS = np.lib.stride_tricks.sliding_window_view(_PLACES, (3, 3)).ravel()
Likeness = Float[np.ndarray, " 64"]


@functools.cache
def weights() -> files.Arrays:
    return {name: array.astype(np.float32) for name, array in read_constants(WEIGHTS).items()}


def probe(params: files.Arrays, layers: Float[Any, "n 12 12 128"]) -> Float[Any, "n 12 12 2"]:
    """Logits for each cell: that it is covered, and that the face is false. Runs in JAX too."""
    xp = layers.__array_namespace__()
    flat = layers.reshape(len(layers), -1)
    x = layers / xp.sqrt(xp.vecdot(flat, flat) / flat.shape[1])[:, None, None, None]
    for place, name in enumerate(("first", "second", "third")):
        if place:  # each cell beside its eight neighbours
            cells = x.reshape(len(x), CELLS * CELLS, -1)
            cells = xp.concat([cells, 0 * cells[:, :1]], axis=1)
            x = xp.take(cells, NEIGHBOURS, axis=1).reshape(len(x), CELLS, CELLS, -1)
        x = (x.reshape(-1, x.shape[-1]) @ params[name]).reshape(*x.shape[:3], -1)
        x = xp.maximum(x + params["places"][place], 0)
    return x @ params["last"]


class Inspection(NamedTuple):
    cover: float  # the share of the brows, eyes, nose and mouth that is hidden
    doubt: float  # the logit that the mesh is not on an upright face


def inspect(layer: np.ndarray) -> Inspection:
    logits = probe(weights(), layer[None])[0]
    covered = (1 + np.tanh(logits[..., 0] / 2)) / 2
    return Inspection(float(np.vdot(covered, weights()["key_cells"])), logits[..., 1].mean())


def summary(layer: np.ndarray) -> Float[np.ndarray, " 3200"]:
    """The layer without its border, at half its size."""
    rows = layer[1:-1:2] + layer[2:-1:2]
    inner = rows[:, 1:-1:2] + rows[:, 2:-1:2]
    return inner.ravel() / (4 * np.sqrt(np.vdot(layer, layer) / layer.size))


def likeness(layer: np.ndarray) -> Likeness:
    """A direction that changes more between people than with expression, light or camera."""
    direction = (summary(layer) - weights()["centre"]) @ weights()["likeness"]
    return direction / np.linalg.norm(direction)
