"""Face registration (Erekat, section 2.1): a piecewise-affine warp to the mean shape."""

import functools
from typing import Any

import cv2
import numpy as np

from jaxpain.face.crop import SIDE, Face, Image, shrink
from jaxpain.face.landmarks import POINTS, Shapes

OUTSIDE = -16.0  # a source position that reads as black


def fit_to_square(mean_shape: Shapes) -> Shapes:
    """The mean of eye-aligned shapes, centred and as large as fits the output."""
    low, high = mean_shape.min(axis=0), mean_shape.max(axis=0)
    return (SIDE - 1) * (0.5 + (mean_shape - (low + high) / 2) / (high - low).max())


class Registration:
    """Warps faces to one shape, and blacks out what lies outside its convex hull.

    Each output pixel is a fixed blend of three landmarks. The blend is computed once, so a frame
    costs one sparse product and one resampling.
    """

    def __init__(self, mean_shape: Shapes) -> None:
        self.template = fit_to_square(mean_shape.astype(float))

    def _triangulate(self) -> Any:
        """A new one each time: SciPy fills its tables on first use, which is not thread-safe."""
        from scipy.spatial import Delaunay  # slow to import, and most models take crops

        return Delaunay(self.template)

    @property
    def triangles(self) -> np.ndarray:
        return self._triangulate().simplices

    @functools.cached_property
    def _blend(self) -> Any:
        from scipy.sparse import csc_array

        mesh, pixels = self._triangulate(), np.indices((SIDE, SIDE))[::-1].reshape(2, -1).T
        found = mesh.find_simplex(pixels)
        inside = np.flatnonzero(found >= 0)
        corners = mesh.simplices[found[inside]]
        # Barycentric weights w solve [corners; 1] w = [pixel; 1].
        with_ones = np.concatenate([self.template[corners], np.ones((len(inside), 3, 1))], axis=2)
        targets = np.column_stack([pixels[inside], np.ones(len(inside))])
        weights = np.linalg.solve(with_ones.swapaxes(1, 2), targets[..., None])
        return csc_array(
            (weights.ravel().astype(np.float32), (inside.repeat(3), corners.ravel())),
            shape=(SIDE * SIDE, POINTS),
        )

    def __call__(self, image: Image, points: Shapes) -> Face:
        image, points = shrink(image, points)
        # Weights sum to 1 inside the hull and to 0 outside, where the offset alone remains.
        x, y = (
            (self._blend @ axis + np.float32(OUTSIDE)).reshape(SIDE, SIDE)
            for axis in (points - OUTSIDE).T.astype(np.float32)
        )
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)
