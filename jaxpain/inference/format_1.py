"""Opens what is particular to a model of format 1."""

import contextlib

from etils import epath

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.inference import calibration
from jaxpain.runtime import files
from jaxpain.runtime.files import Settings

LANDMARK_MAP = "landmark_map.safetensors"


def card(stored: Settings) -> Settings:
    """The card as today's format has it."""
    kept = stored.keys() - {"limits", "needs_landmark_map", "half_widths"}
    widths = {s: None if w is None else [w, 0, w] for s, w in stored["half_widths"].items()}
    return {name: stored[name] for name in kept} | {"widths": widths, "reference_widths": {}}


def landmark_map(model: epath.Path) -> LandmarkMap:
    """Such a model lacks its map if training had no face models. It is then fitted now, once."""
    cached = files.home() / "landmark_maps" / files.digest((model / "model.json").read_bytes())
    for path in (model / LANDMARK_MAP, cached):
        if (saved := files.read_arrays(path)) is not None:
            return LandmarkMap(**saved)
    fitted = calibration.landmark_map(_training_data(model)) or NO_CORRECTION
    with contextlib.suppress(OSError):  # a read-only home only costs time
        files.write_arrays(cached, fitted._asdict())
    return fitted


def _training_data(model: epath.Path) -> Dataset:
    fix = (
        f"{model} lacks its landmark map, which is fitted on the data set that it was trained on. "
        "Put the model back in its run and that data set back in its place, or train again."
    )
    facts = files.read_json(model.parent / "config.json", fix)["data"]
    if files.as_path(facts["folder"]).exists():
        data = Dataset(facts["folder"])
        if data.fingerprint == facts["fingerprint"]:
            return data
    raise InputError(fix)
