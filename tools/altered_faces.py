"""Makes many faces of a few photographs: other expressions, cameras and light, and covers.

Pictures are float32 RGB. Nothing here needs to look real; it needs to vary more than life does.
"""

import cv2
import numpy as np
import skimage.data

from jaxpain.face.landmarks import eye_distance

Rng = np.random.Generator
# Photographs that scikit-image ships, all CC0 or in the public domain.
TEXTURES = [
    np.dstack([getattr(skimage.data, name)()] * 3)[..., :3].astype(np.float32)
    for name in ("coffee", "chelsea", "rocket", "brick", "grass", "gravel")
]


def field(rng: Rng, shape: tuple[int, ...], cells: int) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def blend(image: np.ndarray, mask: np.ndarray, paint: np.ndarray, softness: float) -> np.ndarray:
    alpha = cv2.GaussianBlur(mask, (0, 0), softness)[..., None]
    return image + alpha * (paint - image)


def line(mask: np.ndarray, points: np.ndarray, width: float, level: float = 1) -> None:
    cv2.polylines(mask, [np.int32(points)], False, level, max(round(width), 1))


def oval(
    mask: np.ndarray, centre: np.ndarray, radii: np.ndarray, angle: float = 0, edge: int = -1
) -> None:
    cv2.ellipse(mask, (centre.tolist(), (2 * np.abs(radii)).tolist(), angle), 1, edge)


def grimacing(image: np.ndarray, points: np.ndarray, rng: Rng) -> np.ndarray:
    """Opens the mouth, shuts the eyes, adds creases, a beard or glasses, and pulls the skin."""
    unit, shape = eye_distance(points), image.shape[:2]
    skin = image[tuple(np.int32(points[[29, 31, 35]].mean(axis=0))[::-1])]
    mouth = points[48:60].mean(axis=0)
    if rng.random() < 0.5:  # the set's own background is always white
        oval(
            head := np.zeros(shape, np.float32),
            points[28],
            unit * rng.uniform((1.15, 1.75), (1.5, 2.2)),
        )
        scene = cv2.resize(TEXTURES[rng.integers(len(TEXTURES))], shape[::-1])
        image = blend(image, 1 - head, scene * rng.uniform(0.1, 1), 2)
    if rng.random() < 0.25:
        beard = np.zeros(shape, np.float32)
        cv2.fillPoly(beard, [np.int32([*points[3:14], points[33]])], rng.uniform(0.3, 0.8))
        cv2.fillPoly(beard, [np.int32(points[48:60])], 0)
        hair = rng.uniform(10, 170) * (1 + 0.3 * field(rng, shape, 150)[..., None])
        image = blend(image, beard * (1 + 0.3 * field(rng, shape, 12)), hair, 2)
    if rng.random() < 0.3:
        radii = unit * rng.uniform((0.2, 0.1), (0.42, 0.4))
        centre = mouth + np.array([0, 0.6 * radii[1]])
        lips = 0.9 * image[tuple(np.int32(points[[57, 64]].mean(axis=0))[::-1])]
        parts = [
            (centre, radii + 0.09 * unit, lips),
            (centre, radii, skin * rng.uniform(0.05, 0.4)),
        ]
        parts += [(centre - radii * (0, 0.7), radii * (0.65, 0.28), skin.max())] * (
            rng.random() < 0.7
        )
        for where, size, colour in parts:
            oval(part := np.zeros(shape, np.float32), where, size)
            image = blend(image, part, colour, 1)
    creases = np.zeros(shape, np.float32)
    if rng.random() < 0.35:
        lids = np.zeros(shape, np.float32)
        for eye in (points[36:42], points[42:48]):
            oval(lids, eye.mean(axis=0), unit * np.array([0.24, 0.11]))
            line(creases, eye[[0, 5, 4, 3]], 0.05 * unit, rng.uniform(0.5, 0.9))
        image = blend(image, lids, skin * rng.uniform(0.65, 0.95), 1.5)
    for _ in range(rng.integers(0, 25) * (rng.random() < 0.6)):
        start = points[rng.choice([21, 22, 27, 28, 31, 35, 36, 41, 45, 46, 48, 54, 57])]
        steps = rng.normal(0, 0.1, 2) + rng.normal(0, 0.05, (4, 2))
        line(creases, start + unit * steps.cumsum(axis=0), 0.03 * unit, rng.uniform(0.1, 0.5))
    image = blend(image, creases, 0.2 * skin, 0.9)
    if rng.random() < 0.25:
        frame, radii = np.zeros(shape, np.float32), unit * rng.uniform((0.36, 0.2), (0.46, 0.36))
        for eye in (points[36:42], points[42:48]):
            oval(frame, eye.mean(axis=0), radii, edge=int(rng.integers(1, 4)))
        line(frame, points[[39, 27, 42]] - (0, 0.1 * unit), 2)
        image = blend(image, frame, rng.uniform(0, 120, 3), 0.6)
    y, x = np.indices(shape, np.float32)
    pulls = [unit * (0.025 * field(rng, shape, 18) + 0.07 * field(rng, shape, 6)) for _ in "xy"]
    bulge = np.exp(-(np.hypot(x - points[30, 0], y - points[30, 1]) ** 2) / (1.3 * unit**2))
    turn = rng.normal(0, 0.14, 2) * unit  # the nose moves most when a head turns or nods
    maps = [
        np.float32(at + pull * rng.random() + bulge * by)
        for at, pull, by in zip((x, y), pulls, turn, strict=True)
    ]
    return cv2.remap(np.float32(image), *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def covered(
    image: np.ndarray, points: np.ndarray, other: np.ndarray, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    """The face behind a hand, a mask, sunglasses or a thing, and where that is."""
    unit, shape = eye_distance(points), image.shape[:2]
    mask, shade = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    centre = points[rng.integers(17, 66)] + rng.normal(0, 0.35 * unit, 2)
    skin = image[tuple(np.int32(points[[2, 31, 41]].mean(axis=0))[::-1])] * rng.uniform(0.8, 1.2)
    kind = rng.choice(["hand", "mask", "sunglasses", "thing"], p=[0.45, 0.17, 0.1, 0.28])
    texture = other if rng.random() < 0.3 else TEXTURES[rng.integers(len(TEXTURES))]
    corner = rng.integers(0, 150, 2)
    texture = cv2.resize(texture[corner[0] :, corner[1] :][:200, :200], shape[::-1])
    paints = [
        skin,
        skin * (texture / texture.mean(axis=(0, 1))) ** 0.3,
        texture,
        rng.uniform(0, 255) + rng.normal(0, 30, 3),
    ]
    paint = paints[
        rng.choice(4, p=[0.55, 0.25, 0.05, 0.15] if kind == "hand" else [0.15, 0.1, 0.4, 0.35])
    ]
    if kind == "hand":
        heading = rng.normal(-np.pi / 2, 0.9)
        along, across = (
            unit * np.array([np.cos(a), np.sin(a)]) for a in (heading, heading + np.pi / 2)
        )
        spread = rng.uniform(0, 0.12)
        oval(mask, centre - 1.1 * along, unit * np.array([0.8, 0.58]), np.degrees(heading))
        for finger in (-1.5, -0.5, 0.5, 1.5):
            root = centre - 0.7 * along + 0.27 * finger * across
            ends = np.array([root, root + rng.uniform(0.9, 1.4) * along + spread * finger * across])
            line(shade, ends, 0.32 * unit)
            line(shade, ends, 0.24 * unit, 0)
            line(mask, ends, 0.28 * unit)
    elif kind == "mask":
        top = points[rng.choice([28, 29, 30, 33])]
        side = rng.integers(1, 4)
        cv2.fillPoly(mask, [np.int32([*points[side : 17 - side], top])], 1)
    elif kind == "sunglasses":
        radii = unit * rng.uniform((0.38, 0.25), (0.5, 0.42))
        for eye in (points[36:42], points[42:48]):
            oval(mask, eye.mean(axis=0), radii)
        paint = paint * rng.uniform(0, 0.3) + rng.uniform(0, 0.12) * image
    elif rng.random() < 0.5:
        oval(mask, centre, unit * rng.uniform(0.3, 1.1, 2), rng.uniform(0, 180))
    else:
        box = (
            centre.tolist(),
            (unit * rng.uniform(0.6, 2.2, 2)).tolist(),
            rng.choice([0, rng.uniform(0, 90)]),
        )
        cv2.fillPoly(mask, [np.int32(cv2.boxPoints(box))], 1)
    relief = rng.choice([0, 0.06, 0.12]) * (field(rng, shape, 12) + 0.4 * field(rng, shape, 50))
    paint = paint * (1 + relief[..., None])
    shadow = rng.uniform(0, 0.3) * (kind == "hand") * cv2.GaussianBlur(mask, (0, 0), 3)[..., None]
    image = blend(image * (1 - shadow), mask, paint, rng.uniform(0.4, 1.5))
    return blend(image, shade * rng.uniform(0, 0.6), 0.25 * skin, 1.2), mask


def filmed(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Another light and camera. The result is uint8."""
    shape = image.shape[:2]
    image = 255 * (np.float32(image).clip(0, 255) / 255) ** float(np.exp(rng.normal(0, 0.25)))
    light = np.exp(rng.uniform(0, 0.35) * field(rng, shape, 4))[..., None]
    image = image * light * np.float32(np.exp(rng.normal(-0.3, 0.3) + rng.normal(0, 0.07, 3)))
    if rng.random() < 0.2:
        image = np.repeat((image @ np.float32(rng.dirichlet([1, 1, 1])))[..., None], 3, axis=2)
    if rng.random() < 0.25:
        image = rng.uniform(20, 80) + rng.uniform(0.45, 0.8) * image
    small = cv2.resize(
        image, None, fx=(f := rng.uniform(0.4, 1)), fy=f, interpolation=cv2.INTER_AREA
    )
    small += rng.uniform(0, 5) * rng.standard_normal((*small.shape[:2], 1), np.float32)
    jpeg = cv2.imencode(".jpg", np.uint8(small.clip(0, 255)), [1, int(rng.uniform(15, 95))])[1]
    return cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), shape[::-1])
