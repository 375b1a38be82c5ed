"""Writes the constants of `grimace`.

    python tools/make_grimace_constants.py LONDON_PHOTOGRAPHS ICT_FACEKIT/FaceXModel

How neutral faces differ comes from the Face Research Lab London Set (DeBruine and Jones 2017,
CC BY 4.0). How far each movement goes comes from the shapes of ICT-FaceKit (USC Institute for
Creative Technologies, MIT licence).
"""

import itertools
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from jaxpain.face import crop, decode, head
from jaxpain.face.landmarks import FROM_68, Shapes
from jaxpain.face.networks import MESH_TO_66
from jaxpain.face.track import Tracker
from jaxpain.methods import grimace_readings
from jaxpain.methods.grimace_readings import Constants, inner, pose_terms, positions
from jaxpain.runtime import files

# ICT-FaceKit's vertices for the usual 68 landmarks, from its README.
ICT_LANDMARKS = [
    *(1225, 1888, 1052, 367, 1719, 1722, 2199, 1447, 966, 3661, 4390, 3927, 3924, 2608, 3272),
    *(4088, 3443, 268, 493, 1914, 2044, 1401, 3615, 4240, 4114, 2734, 2509, 978, 4527, 4942),
    *(4857, 1140, 2075, 1147, 4269, 3360, 1507, 1542, 1537, 1528, 1518, 1511, 3742, 3751, 3756),
    *(3721, 3725, 3732, 5708, 5695, 2081, 0, 4275, 6200, 6213, 6346, 6461, 5518, 5957, 5841),
    *(5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966),
]
# The shapes that make each of `MOVEMENTS`.
SHAPES = [
    ["browDown"],
    ["eyeSquint", "cheekSquint"],
    ["noseSneer"],
    ["mouthUpperUp"],
    ["eyeBlink"],
    ["mouthSmile"],
]
TURNS = list(itertools.product((-25, -12, 0, 12, 25), (-20, -10, 0, 10, 20)))  # degrees
TURNS_OF_EACH = 5
BROWS_AND_EYES = np.r_[17:27, 36:48]  # which speech leaves alone
NOISE_OVER_THE_FACE, NOISE_AT_THE_EYES = 0.015, 0.005  # in a landmark's position


def ict_shape(path: Path) -> Shapes:
    lines = (line[2:] for line in path.read_text().splitlines() if line.startswith("v "))
    return np.loadtxt(lines)[ICT_LANDMARKS][FROM_68, :2] * (1, -1)


def ict_movements(folder: Path) -> np.ndarray:
    """How the points move in each movement, on both sides of the face."""
    rest = ict_shape(folder / "generic_neutral_mesh.obj")
    moves = [
        sum(ict_shape(folder / f"{name}_{side}.obj") - rest for name in names for side in "LR")
        for names in SHAPES
    ]
    return np.array(moves) / np.linalg.norm(rest[45] - rest[36])


def mesh_of(image: crop.Image) -> np.ndarray | None:
    if fit := Tracker()(image, 0):
        return head.mesh_3d(head.cut(image, fit.mesh[MESH_TO_66]))
    return None


def turned(image: crop.Image, yaw: float, pitch: float) -> crop.Image:
    """The photograph, laid on its own mesh and seen from another side."""
    fit = Tracker()(image, 0)
    assert fit
    flat = fit.mesh
    mesh = head.mesh_3d(head.cut(image, flat[MESH_TO_66]))[: len(flat)]
    depth = mesh[:, 2] * flat.std(axis=0).sum() / mesh[:, :2].std(axis=0).sum()
    points = np.column_stack([flat, depth])
    rotation, centre = Rotation.from_euler("yx", [yaw, pitch], degrees=True), points.mean(axis=0)
    moved = rotation.apply(points - centre) + centre
    height, width = image.shape[:2]
    corners = np.array(list(itertools.product((0, width), (0, height))))
    before = np.vstack([flat, corners])
    after = np.vstack([moved, np.column_stack([corners, np.full(4, width)])])
    triangles = Delaunay(before).simplices
    # Each triangle's affine map, painted from the back to the front.
    shown = np.zeros((height, width), np.int32)
    for number in np.argsort(-after[triangles, 2].mean(axis=1)):
        cv2.fillConvexPoly(
            shown, after[triangles[number], :2].round().astype(np.int32), int(number)
        )
    after[:, 2] = 1
    maps = np.linalg.solve(after[triangles], before[triangles])
    pixels = np.dstack([*np.indices(shown.shape)[::-1], np.ones(shown.shape)])
    where = np.einsum("yxi,yxij->yxj", pixels, maps[shown]).astype(np.float32)
    return cv2.remap(image, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def mean_skull(meshes: list[np.ndarray]) -> np.ndarray:
    """The meshes come with level eyes, and in mirrored pairs, so their mean faces forwards."""
    skulls = np.array(meshes)[:, head.RIGID]
    skull = (skulls - skulls.mean(axis=1, keepdims=True)).mean(axis=0)
    return skull / np.linalg.norm(skull[3] - skull[0])


def precision(rows: np.ndarray, noise: float) -> np.ndarray:
    return np.linalg.inv(np.cov(rows.T) + noise**2 * np.eye(rows.shape[1]))


def discriminant(shapes: Shapes, move: Shapes) -> Shapes:
    """Fisher's weights to tell `move` from how `shapes` differ, in their standard deviations."""
    rows, weights = shapes[:, BROWS_AND_EYES].reshape(len(shapes), -1), np.zeros_like(move)
    found = precision(rows, NOISE_AT_THE_EYES) @ move[BROWS_AND_EYES].ravel()
    weights[BROWS_AND_EYES] = found.reshape(-1, 2) / (rows @ found).std()
    return weights


def main(london: Path, ict: Path) -> None:
    photographs = [decode.read_image(path) for path in sorted(london.glob("*_neutral.jpg"))]
    photographs += [np.ascontiguousarray(image[:, ::-1]) for image in photographs]
    meshes = [mesh for mesh in map(mesh_of, photographs) if mesh is not None]
    assert len(meshes) == len(photographs)
    skull = mean_skull(meshes)

    def seen(mesh: np.ndarray) -> tuple[Shapes, np.ndarray]:
        front, rotation = head.from_the_front(mesh, skull)
        return front[MESH_TO_66, :2], pose_terms(*head.yaw_and_pitch(rotation))

    shapes, terms = map(np.array, zip(*map(seen, meshes), strict=True))
    rng, errors, changes = np.random.default_rng(0), [], []
    for image, shape, term in zip(photographs, shapes, terms, strict=True):
        for yaw, pitch in rng.choice(TURNS, TURNS_OF_EACH, replace=False):
            if (mesh := mesh_of(turned(image, yaw, pitch))) is not None:
                other_shape, other_term = seen(mesh)
                errors.append((other_shape - shape).ravel())
                changes.append(other_term - term)
    by_pose = np.linalg.lstsq(np.array(changes), np.array(errors))[0].reshape(-1, 66, 2)
    shapes -= np.tensordot(terms, by_pose, 1)

    moves = ict_movements(ict)
    constants = Constants(
        skull=skull,
        neutral=shapes.mean(axis=0),
        spread=positions(shapes).std(axis=0),
        full=positions(moves).diagonal(),
        by_pose=by_pose,
        whitening=np.linalg.cholesky(precision(inner(shapes), NOISE_OVER_THE_FACE)),
        frown=discriminant(shapes, moves[0] + moves[1]),
    )
    arrays = {
        name: np.array(array, np.float32, order="C") for name, array in constants._asdict().items()
    }
    files.write_arrays(files.absolute(grimace_readings.FILE), arrays)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
