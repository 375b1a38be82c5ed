"""The square face crop that the shutter blinds are cut from."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from jaxpain.face.landmarks import Shapes, eye_line, to_complex, to_points

SIDE = 224
MARGIN = 1.2  # the crop's side over the longer side of the landmarks' box
POOR_SIDE, POOR_QUALITY = 48, 60
Image = UInt8[np.ndarray, "height width 3"]
Face = UInt8[np.ndarray, "224 224 3"]


def face_box(points: Shapes) -> tuple[Float[np.ndarray, "2"], float]:
    """The top left corner and the side of the crop."""
    low, high = points.min(axis=0), points.max(axis=0)
    side = MARGIN * float((high - low).max())
    return (low + high - side) / 2, side


def quarter_turns(points: Shapes) -> int:
    """How often a crop is turned to the left to stand it up, as when a patient lies down."""
    return round(float(np.angle(eye_line(points)[1][0])) / (np.pi / 2)) % 4


def points_in_crop(points: Shapes) -> Shapes:
    corner, side = face_box(points)
    middle = (SIDE - 1) / 2 * (1 + 1j)
    placed = to_complex((points - corner) * (SIDE / side))
    return to_points((placed - middle) * (-1j) ** quarter_turns(points) + middle)


def shrink(image: Image, points: Shapes, reach: float = 1) -> tuple[Image, Shapes]:
    """Averages a large face down to about the output's size, which sampling alone would alias.

    It keeps a square of `reach` times the crop's side.
    """
    corner, side = face_box(points)
    factor = round(side / SIDE)
    if factor < 2:
        return image, points
    corner, side = corner - side * (reach - 1) / 2, side * reach
    start = np.maximum(corner.astype(int) - factor, 0)
    stop = np.minimum((corner + side).astype(int) + 2 * factor, image.shape[1::-1])
    width, height = (stop - start) // factor
    if min(width, height) < 1:
        return image, points
    region = image[start[1] :, start[0] :][: height * factor, : width * factor]
    small = cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA)
    return small, (points - start + 0.5) / factor - 0.5


def crop(image: Image, points: Shapes) -> Face:
    image, points = shrink(image, points)
    corner, side = face_box(points)
    to_source = np.column_stack([np.eye(2) * side / SIDE, corner])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    face = cv2.warpAffine(
        image, to_source, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return np.ascontiguousarray(np.rot90(face, quarter_turns(points)))


def degraded(face: Face) -> Face:
    """The face as a poor camera would give it: soft and heavily compressed."""
    small = cv2.resize(face, (POOR_SIDE, POOR_SIDE), interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, POOR_QUALITY])[1]
    return cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), (SIDE, SIDE))
