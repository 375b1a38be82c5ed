"""MediaPipe's face detectors and face mesh, run with LiteRT."""

import cmath
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from jaxpain.face import litert
from jaxpain.face.crop import Image
from jaxpain.runtime import downloads

MESH_SIDE = 192
MESH_LAYER = 113  # the last of its layers of 12 x 12 cells
MESH_EYE_CORNERS = (33, 263)
REGION_MARGIN = 1.5
SAME_FACE_OVERLAP = 0.3
# The mesh vertices nearest to the 66 points.
MESH_TO_66 = [
    *(127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356),
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),
    *(168, 197, 5, 4, 75, 97, 2, 326, 305),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181),
    *(82, 13, 312, 317, 14, 87),
]
Mesh = Float[np.ndarray, "468 2"]


@dataclass(frozen=True)
class Region:
    """A turned square around a face, in pixels, with points written as x + iy."""

    centre: complex
    side: float
    angle: float

    @classmethod
    def around(cls, low: np.ndarray, high: np.ndarray, eye_to_eye: np.ndarray) -> Region:
        side = REGION_MARGIN * float((high - low).max())
        return cls(complex(*(low + high) / 2), side, cmath.phase(complex(*eye_to_eye)))

    @classmethod
    def of_mesh(cls, mesh: Mesh) -> Region:
        left, right = MESH_EYE_CORNERS
        axes = mesh.T.copy()  # reducing along rows is several times faster
        return cls.around(axes.min(axis=1), axes.max(axis=1), mesh[right] - mesh[left])

    @classmethod
    def whole(cls, image: Image, angle: float = 0) -> Region:
        height, width = image.shape[:2]
        return cls(complex(width, height) / 2, max(height, width), angle)

    def turned(self, angle: float) -> Region:
        return Region(self.centre, self.side, self.angle + angle)

    def to_image(self, side: int) -> Float[np.ndarray, "2 3"]:
        """From the pixels of this region, as a picture of `side`, to those of the image."""
        step = cmath.rect(self.side / side, self.angle)
        corner = self.centre - step * (1 + 1j) * side / 2
        return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])

    def distance(self, other: Region) -> float:
        """Between the centres, in sides of the larger region."""
        return abs(self.centre - other.centre) / max(self.side, other.side)

    def same_face(self, other: Region) -> bool:
        return self.distance(other) < SAME_FACE_OVERLAP


class Fit(NamedTuple):
    """The mesh of one face, and what the network saw on its way there."""

    mesh: Mesh
    layer: Float[np.ndarray, "12 12 128"]


class Network:
    """An interpreter runs one call at a time and is slow to open, so idle ones are kept."""

    def __init__(self, model: bytes, layers: tuple[int, ...] = ()) -> None:
        self._open = functools.partial(litert.interpreter, model, layers)
        self._idle: list[Any] = [first := self._open()]
        (entry,) = first.get_input_details()
        self.side, self._input = int(entry["shape"][1]), entry["index"]
        self._outputs = [output["index"] for output in first.get_output_details()]

    def __call__(self, pixels: Image, low: float) -> list[np.ndarray]:
        """Runs on `pixels` scaled to [low, 1]."""
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = self._open()
        entry = interpreter.tensor(self._input)
        cv2.addWeighted(pixels, (1 - low) / 255, pixels, 0, low, entry()[0], cv2.CV_32F)
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index) for index in self._outputs]
        self._idle.append(interpreter)
        return outputs


@functools.cache
def _network(file: str, layers: tuple[int, ...] = ()) -> Network:
    return Network((downloads.fetch("face") / file).read_bytes(), layers)


class Detector:
    """BlazeFace: one box and six key points for each anchor."""

    def __init__(self, file: str, grids: list[tuple[int, int]], threshold: float) -> None:
        """`grids` has the cells along a side and the anchors in a cell, for each output layer."""
        self._file = file
        self._least_logit = np.log(threshold / (1 - threshold))
        self._anchors = np.concatenate(
            [
                (np.indices((cells, cells))[::-1].reshape(2, -1).T.repeat(each, 0) + 0.5) / cells
                for cells, each in grids
            ]
        )

    def __call__(self, image: Image, view: Region) -> list[Region]:
        """The faces that are upright in `view`, a part of `image`, surest first."""
        network = _network(self._file)
        side = network.side
        # Sampling at twice the size and averaging keeps small faces legible at a fixed cost.
        doubled = sample(image, view.to_image(2 * side), 2 * side, cv2.BORDER_CONSTANT)
        offsets, logits = network(
            cv2.resize(doubled, (side, side), interpolation=cv2.INTER_AREA), -1
        )
        logits, to_image = logits.ravel(), view.to_image(side)
        hits = np.flatnonzero(logits > self._least_logit)
        faces: list[Region] = []
        for hit in hits[np.argsort(-logits[hits])]:
            centre, size, left_eye, right_eye = offsets[0, hit, :8].reshape(4, 2)
            centre = to_image @ [*centre + self._anchors[hit] * side, 1]
            half = size * view.side / side / 2
            region = Region.around(centre - half, centre + half, right_eye - left_eye).turned(
                view.angle
            )
            if region.side > 0 and not any(region.same_face(face) for face in faces):
                faces.append(region)
        return faces


NEAR = Detector("face_detection_short_range.tflite", [(16, 2), (8, 6)], threshold=0.5)
FAR = Detector("face_detection_full_range_sparse.tflite", [(48, 1)], threshold=0.6)


def fit_mesh(image: Image, region: Region) -> Fit | None:
    """The mesh of the face in `region`, in pixels of `image`, or None if it holds no face."""
    to_image = region.to_image(MESH_SIDE)
    patch = sample(image, to_image, MESH_SIDE, cv2.BORDER_REPLICATE)
    vertices, face_logit, layer = _network("face_landmark.tflite", (MESH_LAYER,))(patch, low=0)
    if face_logit.item() < 0:
        return None
    return Fit(vertices.reshape(-1, 3)[:, :2] @ to_image[:, :2].T + to_image[:, 2], layer[0])


def sample(image: Image, to_image: np.ndarray, side: int, border: int) -> Image:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, (side, side), flags=flags, borderMode=border)
