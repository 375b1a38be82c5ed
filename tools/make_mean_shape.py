"""Writes the fixed mean shape, from the tracker's landmarks on the London Set.

    python tools/make_mean_shape.py FOLDER_OF_PHOTOGRAPHS

The photographs are the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0).
"""

import sys
from pathlib import Path

import numpy as np

from jaxpain.face import decode, landmarks
from jaxpain.face.networks import MESH_TO_66
from jaxpain.face.track import Tracker


def main(folder: Path) -> None:
    photographs = [decode.read_image(path) for path in sorted(folder.glob("*.jpg"))]
    mirrored = [np.ascontiguousarray(image[:, ::-1]) for image in photographs]
    fits = [Tracker()(image, 0) for image in photographs + mirrored]
    shapes = np.array([fit.mesh[MESH_TO_66] for fit in fits if fit])
    credit = "The mean face of the London Set (DeBruine and Jones 2017, CC BY 4.0), as x,y."
    mean = landmarks.align(shapes).mean(axis=0)
    np.savetxt(landmarks.CONSTANTS / "mean_shape.csv", mean, "%.4f", ",", header=credit)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
