"""Trains the checks for a covered face, false landmarks and another person.

    python tools/make_face_checks.py FOLDER_OF_PHOTOGRAPHS

The photographs are the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0), with
each person's number before an underscore. No other face is used.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import altered_faces
import cv2
import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.utils.extmath import randomized_svd

from jaxpain.face import checks, decode, networks
from jaxpain.face.networks import MESH_TO_66, Region
from jaxpain.runtime import files
from jaxpain.runtime.threads import parallel_map

SAMPLES, STEPS, BATCH, WIDTH = 24_000, 6000, 64, 32
COMPONENTS, DISCRIMINANTS, SHRINKAGE = 600, 64, 0.3
SIDE = 256  # of the square around a face that is altered
KEY_POINTS = [*range(18, 26), *range(28, 66)]  # whose being covered is counted


class Photograph(NamedTuple):
    person: str
    image: np.ndarray
    points: np.ndarray


class Sample(NamedTuple):
    person: str
    layer: np.ndarray
    cells: np.ndarray  # the share of each that is covered
    key_cells: np.ndarray  # the share of the key points in each
    is_false: bool


def photograph(path: Path) -> Photograph:
    image = decode.read_image(path)
    region = networks.NEAR(image, Region.whole(image))[0]
    for _ in range(2):
        region = Region.of_mesh(networks.fit_mesh(image, region).mesh)
    view = Region(region.centre, 1.25 * region.side, region.angle)
    square = networks.sample(image, view.to_image(SIDE), SIDE, cv2.BORDER_REPLICATE)
    mesh = networks.fit_mesh(square, Region(complex(SIDE, SIDE) / 2, SIDE / 1.25, 0)).mesh
    return Photograph(path.name.partition("_")[0], np.float32(square), mesh[MESH_TO_66])


def sample(photographs: list[Photograph], seed: int) -> Sample | None:
    rng = np.random.default_rng(seed)
    (person, image, points), other = (
        photographs[n] for n in rng.integers(len(photographs), size=2)
    )
    image, mask = altered_faces.grimacing(image, points, rng), np.zeros((SIDE, SIDE), np.float32)
    is_false = rng.random() < 0.15
    if rng.random() < (0.2 if is_false else 0.55):
        image, mask = altered_faces.covered(image, points, other.image[::-1], rng)
    image = altered_faces.filmed(image, rng)
    centre = complex(*SIDE / 2 + rng.normal(0, 5, 2))
    region = Region(centre, SIDE / 1.25 * rng.normal(1, 0.07), rng.normal(0, 0.1))
    if is_false:
        region = region.turned(rng.normal(np.pi, 0.6))
    if rng.random() < 0.5 and (fit := networks.fit_mesh(image, region)):  # as tracking settles
        region = Region.of_mesh(fit.mesh)
    if not (fit := networks.fit_mesh(image, region)) or is_false != (np.cos(region.angle) < 0.3):
        return None
    cells = networks.sample(mask, region.to_image(96), 96, cv2.BORDER_REPLICATE)
    cells = cv2.resize(cells, (checks.CELLS,) * 2, interpolation=cv2.INTER_AREA)
    to_cells = cv2.invertAffineTransform(region.to_image(checks.CELLS))
    x, y = (points[KEY_POINTS] @ to_cells[:, :2].T + to_cells[:, 2]).T
    key_cells = np.histogram2d(y, x, checks.CELLS, [(0, checks.CELLS)] * 2)[0] / len(x)
    return Sample(person, np.float16(fit.layer), cells, key_cells, is_false)


def train_probe(samples: list[Sample]) -> files.Arrays:
    _, layers, cells, key_cells, is_false = map(np.array, zip(*samples, strict=True))
    rng = np.random.default_rng(0)
    shapes = {
        "first": (128, WIDTH),
        "second": (9 * WIDTH, WIDTH),
        "third": (9 * WIDTH, WIDTH),
        "last": (WIDTH, 2),
    }
    params = {n: np.float32(rng.normal(0, s[0] ** -0.5, s)) for n, s in shapes.items()}
    params["places"] = np.zeros((3, checks.CELLS, checks.CELLS, WIDTH), np.float32)
    optimiser = optax.adamw(optax.cosine_decay_schedule(3e-3, STEPS), weight_decay=0.05)

    def loss(params: dict, layer: jax.Array, cells: jax.Array, is_false: jax.Array) -> jax.Array:
        logits = checks.probe(params, layer.astype(jnp.float32))
        cover = optax.sigmoid_binary_cross_entropy(logits[..., 0], cells).mean(axis=(1, 2))
        false = optax.sigmoid_binary_cross_entropy(logits[..., 1].mean(axis=(1, 2)), is_false)
        return jnp.mean(cover * ~is_false + 0.2 * false)

    @jax.jit
    def step(params: dict, state: optax.OptState, *batch: jax.Array) -> tuple:
        updates, state = optimiser.update(jax.grad(loss)(params, *batch), state, params)
        return optax.apply_updates(params, updates), state

    state = optimiser.init(params)
    for rows in rng.integers(len(samples), size=(STEPS, BATCH)):
        params, state = step(params, state, layers[rows], cells[rows], is_false[rows])
    return {**params, "key_cells": np.float32(key_cells[~is_false].mean(axis=0))}


def fit_likeness(samples: list[Sample]) -> files.Arrays:
    """Linear discriminants: what differs between people, and not between pictures of one."""
    clear = [s for s in samples if not s.is_false and np.vdot(s.cells, s.key_cells) < 0.08]
    table = np.array([checks.summary(np.float32(s.layer)) for s in clear])
    people = np.unique([s.person for s in clear], return_inverse=True)[1]
    centre = table.mean(axis=0)
    basis = randomized_svd(table - centre, COMPONENTS, n_iter=2, random_state=0)[2].T
    reduced = (table - centre) @ basis
    means = np.array([reduced[people == person].mean(axis=0) for person in np.unique(people)])
    variances, axes = np.linalg.eigh(np.cov((reduced - means[people]).T))
    whiten = axes / np.sqrt(variances + SHRINKAGE * variances.mean())
    between = np.linalg.svd(means @ whiten, full_matrices=False)[2][:DISCRIMINANTS].T
    projection = basis @ whiten @ between
    return {"centre": centre, "likeness": np.float16(projection / np.abs(projection).max())}


def main(folder: Path) -> None:
    photographs = [photograph(path) for path in sorted(folder.glob("*.jpg"))]
    made = parallel_map(lambda seed: sample(photographs, seed), range(SAMPLES))
    samples = [one for one in made if one]
    files.write_arrays(checks.WEIGHTS, train_probe(samples) | fit_likeness(samples))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
