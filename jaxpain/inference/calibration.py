"""The landmark map of a model that is trained on a study's own landmarks."""

import numpy as np

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.face.calibrate import LandmarkMap, fit_landmark_map
from jaxpain.face.crop import points_in_crop
from jaxpain.runtime import downloads

FRAMES = 400
WITHOUT_MODEL = "To evaluate without saving a model, add --config.eval.refit=False."


def landmark_map(data: Dataset) -> LandmarkMap | None:
    """What moves the tracker's points to where `data` has its own. None if it has none to match."""
    if not data.own_landmarks or data.synthetic or data.measures:
        return None
    try:
        downloads.fetch("face")
    except InputError as error:
        raise InputError(f"A model needs the face tracker. {error} {WITHOUT_MODEL}") from None
    rows = np.unique(np.linspace(0, len(data.frame) - 1, FRAMES).astype(int))
    shapes = map(points_in_crop, data.landmarks[rows])
    fitted = fit_landmark_map(zip(data.faces(rows, "crop"), shapes, strict=True))
    if fitted is None:
        raise InputError(
            f"The tracker finds no face in {data.folder}, so it cannot be matched to that data's "
            f"landmarks. Train from a manifest without a landmarks column. {WITHOUT_MODEL}"
        )
    return fitted
