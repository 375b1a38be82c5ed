"""Maps the tracker's mesh to the points that a data set's own landmarks would be at.

Trackers place "the same" 66 points differently, and registration turns that into another picture.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.face.crop import Image
from jaxpain.face.landmarks import POINTS, Shapes, align, eye_line, to_complex, to_points
from jaxpain.face.networks import MESH_TO_66, Mesh, Region, fit_mesh

PENALTY = 1e-3  # per frame, on coordinates in eye distances


class LandmarkMap(NamedTuple):
    """A linear correction to the mesh's nearest vertices, in the frame of the eyes."""

    weights: Float[np.ndarray, "132 132"]
    bias: Float[np.ndarray, "132"]

    def __call__(self, mesh: Mesh) -> Shapes:
        points = mesh[MESH_TO_66]
        if self is NO_CORRECTION:
            return points
        correction = align(points).ravel() @ self.weights + self.bias
        return points + to_points(to_complex(correction.reshape(POINTS, 2)) * eye_line(points)[1])


NO_CORRECTION = LandmarkMap(np.zeros((2 * POINTS, 2 * POINTS)), np.zeros(2 * POINTS))


def fit_landmark_map(examples: Iterable[tuple[Image, Shapes]]) -> LandmarkMap | None:
    """Ridge regression on the pictures in which the mesh finds a face. None if there are none."""
    found, wanted = [], []
    for image, points in examples:
        region = Region.around(points.min(axis=0), points.max(axis=0), points[45] - points[36])
        fit = fit_mesh(image, region)
        for _ in range(2):  # settle on the region that tracking would
            fit = fit and fit_mesh(image, Region.of_mesh(fit.mesh))
        if fit:
            found.append(fit.mesh[MESH_TO_66])
            wanted.append(points)
    if not found:
        return None
    ours, theirs = np.array(found), np.array(wanted)
    inputs = align(ours).reshape(len(ours), -1)
    gaps = to_points(to_complex(theirs - ours) / eye_line(ours)[1]).reshape(len(ours), -1)
    centred = inputs - inputs.mean(axis=0)
    gram = centred.T @ centred + PENALTY * len(ours) * np.eye(2 * POINTS)
    weights = np.linalg.solve(gram, centred.T @ gaps)
    return LandmarkMap(weights, gaps.mean(axis=0) - inputs.mean(axis=0) @ weights)
