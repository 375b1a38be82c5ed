"""The head in three dimensions, from MediaPipe's newer mesh: its pose, and its shape from in front.

The tracker's own mesh is faster, but it barely sees the eyes close or the brows come down.
"""

import functools
import zipfile

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from jaxpain.face import crop
from jaxpain.face.crop import Image
from jaxpain.face.landmarks import Shapes, align, eye_line
from jaxpain.face.networks import Network, Region, sample
from jaxpain.runtime import downloads

WEIGHTS = "face_landmarker"
SIDE = 256
MARGIN, RISE = 1.5, 0.085  # the network's square beside a crop's, which lacks the forehead
# Vertices that no expression moves: the corners of the eyes, temples, forehead and nose's bridge.
RIGID = [33, 133, 362, 263, 127, 356, 234, 454, 162, 389, 10, 109, 338, 6, 168, 93, 323]
Head = UInt8[np.ndarray, "256 256 3"]
Mesh3d = Float[np.ndarray, "478 3"]  # x to the right, y down and z away from the camera
Rotation = Float[np.ndarray, "3 3"]


@functools.cache
def _network() -> Network:
    task = downloads.fetch(WEIGHTS) / "face_landmarker.task"
    return Network(zipfile.Path(task, "face_landmarks_detector.tflite").read_bytes())


def cut(image: Image, points: Shapes) -> Head:
    """The whole head, turned to make its eyes level."""
    image, points = crop.shrink(image, points, reach=1.5 * MARGIN)  # with its corners, at any roll
    (corner, side), (middle, across) = crop.face_box(align(points)), eye_line(points)
    centre = middle + across * (complex(*corner) + side * (0.5 + (0.5 - RISE) * 1j))
    region = Region(centre.item(), MARGIN * side * abs(across.item()), np.angle(across).item())
    return sample(image, region.to_image(SIDE), SIDE, cv2.BORDER_REPLICATE)


def mesh_3d(head: Head) -> Mesh3d:
    return _network()(head, low=0)[0].reshape(-1, 3).astype(float)


def from_the_front(mesh: Mesh3d, skull: Float[np.ndarray, "17 3"]) -> tuple[Mesh3d, Rotation]:
    """Moves, turns and scales a mesh so that its rigid vertices lie on `skull`, which is centred.

    The rotation takes the result back: `mesh` is like `result @ rotation`.
    """
    centred = mesh - mesh[RIGID].mean(axis=0)
    u, spreads, vt = np.linalg.svd(skull.T @ centred[RIGID])
    rotation = u @ vt
    return centred @ rotation.T * (np.square(skull).sum() / spreads.sum()), rotation


def yaw_and_pitch(rotation: Rotation) -> Float[np.ndarray, "2"]:
    """Where the nose points, in radians: towards the right of the picture, and upwards."""
    x, y, z = -rotation[2]
    return np.array([np.arctan2(x, -z), -np.arcsin(y)])
