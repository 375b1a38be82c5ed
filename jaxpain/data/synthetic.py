"""Draws the demo's archive: cartoon faces that wince with a pain score, in the UNBC layout."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from jaxpain import scales
from jaxpain.data.readers.unbc import SCALE_FOLDERS, SYNTHETIC_MARKER
from jaxpain.face.landmarks import Shapes, to_complex, to_points
from jaxpain.runtime import files, locks, progress

NAME = "synthetic"  # as `data.source`
SIZE = (200, 160)
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Person:
    skin: np.ndarray
    hair: np.ndarray
    proportions: np.ndarray  # width and height

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Person:
        skin = np.array([150, 175, 220]) * rng.uniform(0.75, 1.1) + rng.normal(0, 5, 3)
        return cls(skin, rng.uniform(20, 60, 3), rng.uniform(0.93, 1.07, 2))


def archive() -> Path:
    """The demo's archive, drawn on first use."""
    folder = files.home() / "synthetic-1"
    if not folder.exists():
        with locks.exclusive(files.absolute(folder.parent), wait=True):
            if not folder.exists():
                scratch = folder.with_suffix(files.PARTIAL)
                shutil.rmtree(scratch, ignore_errors=True)
                write_archive(scratch)
                scratch.rename(folder)
    return folder


def write_archive(
    root: Path, people: int = 15, clips: int = 6, frames: int = 12, seed: int = 0
) -> None:
    rng = np.random.default_rng(seed)
    files.write(
        root / SYNTHETIC_MARKER, "These faces were drawn by jaxpain. They are not people.\n"
    )
    for number in progress.bar("Drawing synthetic faces", range(1, people + 1)):
        person = Person.draw(rng)
        for take in range(clips):
            place = Path(f"synthetic-{number:02d}", f"synthetic{number:02d}take{take}x")
            peak = (take + rng.uniform()) / clips
            for folder, scale in SCALE_FOLDERS.items():
                score = scale.round(scale.restore(peak + rng.normal(0, 0.04)))
                _write_numbers(root / "Sequence_Labels" / folder / f"{place}.txt", [[score]])
            time = np.linspace(0, 1, max(1, round(frames * rng.uniform(0.7, 1.3))))
            winces = peak * np.exp(-(((time - rng.uniform(0.5, 0.8)) / 0.4) ** 2))
            for frame, wince in enumerate(winces, 1):
                _write_frame(root, place / f"{place.name}{frame:03d}", person, wince, rng)


def _write_frame(
    root: Path, stem: Path, person: Person, wince: float, rng: np.random.Generator
) -> None:
    pose = 42 * rng.uniform(0.95, 1.05) * np.exp(1j * rng.normal(0, 0.05))
    centre = complex(SIZE[0] / 2, 0.36 * SIZE[1]) + complex(*rng.normal(0, 2, 2))
    points = to_points(centre + pose * to_complex(shape(wince) * person.proportions))
    levels = {4: 4 * wince, 6: 5 * wince - 1, 9: 5 * wince - 2, 25: 3 * wince, 43: wince + 0.1}
    units = {unit: int(level) for unit, level in levels.items() if level >= 1}
    image = root / "Images" / f"{stem}.png"
    image.parent.mkdir(parents=True, exist_ok=True)
    image.write_bytes(cv2.imencode(".png", paint(points, person, wince))[1].tobytes())
    _write_numbers(root / "AAM_landmarks" / f"{stem}_aam.txt", points.tolist())
    facs = [[unit, level, 0, 0] for unit, level in units.items()]
    _write_numbers(root / "Frame_Labels" / "FACS" / f"{stem}_facs.txt", facs)
    _write_numbers(root / "Frame_Labels" / "PSPI" / f"{stem}_facs.txt", [[scales.pspi(units)]])


def shape(wince: float) -> Shapes:
    """66 points with the eyes one unit apart: brows drop, eyes narrow and the mouth opens."""

    def ring(degrees: list[int] | np.ndarray, centre: complex, size: complex) -> np.ndarray:
        angles = np.radians(degrees)
        return centre + size.real * np.cos(angles) - 1j * size.imag * np.sin(angles)

    along = np.linspace(0, 1, 5)
    across = -0.85 + (0.65 + 0.06 * wince) * along
    brow = across + 1j * (-0.36 - 0.08 * np.sin(np.pi * along) + 0.2 * wince * along)
    eye, lips = [180, 120, 60, 0, -60, -120], np.arange(180, -180, -30)
    eye_size, mouth = complex(0.21, 0.11 - 0.08 * wince), 1.15j
    parts = [
        ring(np.linspace(180, 360, 17), 0, 1.1 + 1.85j),
        brow,
        -brow[::-1].conj(),
        1j * np.linspace(0, 0.55, 4),
        ring([200, 235, 270, 305, 340], 0.66j - 0.04j * wince, 0.22 + 0.1j),
        ring(eye, -0.5, eye_size),
        ring(eye, 0.5, eye_size),
        ring(lips, mouth, complex(0.4 + 0.12 * wince, 0.13 + 0.13 * wince)),
        ring([130, 90, 50, -50, -90, -130], mouth, complex(0.34, 0.02 + 0.14 * wince)),
    ]
    return to_points(np.concatenate(parts))


def paint(points: Shapes, person: Person, wince: float) -> np.ndarray:
    """A BGR picture. Registration undoes shape, so the wince also shows as creases and teeth."""
    image = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)

    def fixed(outline: np.ndarray) -> list[np.ndarray]:
        return [np.rint(outline * 2**SUBPIXEL_BITS).astype(np.int32)]

    def fill(outline: np.ndarray, colour: np.ndarray) -> None:
        cv2.fillPoly(image, fixed(outline), colour.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def stroke(line: np.ndarray, colour: np.ndarray, width: int) -> None:
        cv2.polylines(image, fixed(line), False, colour.tolist(), width, cv2.LINE_AA, SUBPIXEL_BITS)

    ears = (points[0] + points[16]) / 2
    forehead = ears - (points[:17] - ears) * [1, 0.6]
    fill(np.concatenate([points[:17], forehead]), person.skin)
    crease = person.skin * (1 - 0.8 * wince)
    for ends in ([31, 48], [35, 54], [21, 27], [22, 27]):
        stroke(points[ends], crease, 3)
    for eye, brow in ((points[36:42], points[17:22]), (points[42:48], points[22:27])):
        stroke(eye[[3, 4, 5, 0]] + [0, 6], crease, 2)
        fill(eye, np.full(3, 240))
        fill(eye[[1, 2, 4, 5]], person.hair)
        stroke(brow, person.hair, 3)
    stroke(points[27:31], 0.8 * person.skin, 1)
    stroke(points[31:36], 0.6 * person.skin, 2)
    fill(points[48:60], person.skin * [0.6, 0.5, 0.85])
    fill(points[[48, 60, 61, 62, 54, 63, 64, 65]], np.full(3, 40 + 210 * wince))
    return image


def _write_numbers(path: Path, rows: list[list]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(f"{value:.7e}" for value in row) + "\n" for row in rows))
