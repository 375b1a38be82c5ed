"""The landmark map of a model that was trained on an archive's own landmarks."""

import contextlib
from collections.abc import Callable

import numpy as np
from etils import epath

from jaxpain import downloads, files
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.face.calibrate import LandmarkMap, fit_landmark_map
from jaxpain.face.crop import points_in_crop
from jaxpain.methods.storage import LANDMARK_MAP

FRAMES = 400


def landmark_map(model: epath.Path, training_data: Callable[[], Dataset]) -> LandmarkMap:
    """The map in the folder `model`. If training had no face models, it is fitted now."""
    if (saved := files.read_arrays(model / LANDMARK_MAP)) is not None:
        return LandmarkMap(**saved)
    downloads.fetch("face")
    data = training_data()
    rows = np.unique(np.linspace(0, len(data.frame) - 1, FRAMES).astype(int))
    shapes = map(points_in_crop, data.landmarks[rows])
    fitted = fit_landmark_map(zip(data.faces(rows, "crop"), shapes, strict=True))
    if fitted is None:
        raise InputError(
            f"The tracker finds no face in {data.folder}, so it cannot be matched to that data's "
            "landmarks. Train from a manifest without a landmarks column."
        )
    with contextlib.suppress(OSError):  # a read-only model still predicts
        files.write_arrays(model / LANDMARK_MAP, fitted._asdict())
    return fitted


def training_data(model: epath.Path) -> Dataset:
    """The data set of the run that `model` is in."""
    fix = (
        f"{model} lacks its landmark map, which is fitted on the training data. "
        "Repeat the training command, which now only adds the map."
    )
    facts = files.read_json(model.parent / "config.json", fix)["data"]
    if epath.Path(facts["folder"]).exists():
        data = Dataset(facts["folder"])
        if data.fingerprint == facts["fingerprint"]:
            return data
    raise InputError(fix)
