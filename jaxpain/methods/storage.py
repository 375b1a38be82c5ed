"""The `model/` folder: safetensors and JSON under a format version, never a pickle."""

import contextlib
import dataclasses
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from etils import epath

import jaxpain
from jaxpain import files
from jaxpain.errors import InputError
from jaxpain.face.quality import Limits
from jaxpain.methods import method_module
from jaxpain.methods.base import Model
from jaxpain.scales import Scale

FORMAT = 1
DESCRIPTION, WEIGHTS, LANDMARK_MAP = "model.json", "model.safetensors", "landmark_map.safetensors"
FIX = "Restore it, or repeat the training command to fit the model again."


@dataclass
class Card:
    """What training saw, which prediction must match."""

    method: str
    fps: float
    mean_shape: np.ndarray
    shortest_clip: int  # frames
    longest_clip: int
    limits: Limits
    half_widths: dict[str, float | None]  # of the 90% intervals; None is the whole scale
    needs_landmark_map: bool
    synthetic: bool
    partial_pspi: bool
    notes: list[str]


def save_model(folder: epath.Path, model: Model, card: Card) -> None:
    settings, arrays = model.store()
    (folder / DESCRIPTION).unlink(missing_ok=True)  # written last, it marks the model as whole
    files.write_arrays(folder / WEIGHTS, arrays)
    description = {
        "format": FORMAT,
        "jaxpain": jaxpain.__version__,
        "scales": [dataclasses.asdict(scale) for scale in model.scales],
        "settings": settings,
        "card": dataclasses.asdict(card),
    }
    files.write_json(folder / DESCRIPTION, description)


def fingerprint(folder: epath.Path) -> str:
    """Changes when the model is saved again or replaced, without reading its weights."""
    stat = (folder / WEIGHTS).stat()
    return files.digest(str(folder), (folder / DESCRIPTION).read_bytes(), stat.length, stat.mtime)


def load_model(folder: epath.Path) -> tuple[Model, Card]:
    description = files.read_json(folder / DESCRIPTION, FIX)
    files.require_format(folder / DESCRIPTION, description, FORMAT)
    with ThreadPoolExecutor(1) as pool, _blaming(folder / DESCRIPTION):
        reading = pool.submit(files.read_arrays, folder / WEIGHTS)  # while Flax is imported
        card = Card(**description["card"])
        card.mean_shape = np.array(card.mean_shape).reshape(66, 2)
        card.limits = Limits(**description["card"]["limits"])
        scales = [Scale(**scale) for scale in description["scales"]]
        restore = method_module(card.method).MODEL.restore
    if (arrays := reading.result()) is None:
        raise InputError(f"{folder / WEIGHTS} is missing or damaged. {FIX}")
    with _blaming(folder / DESCRIPTION):
        return restore(scales, description["settings"], arrays), card


@contextlib.contextmanager
def _blaming(path: epath.Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). {FIX}") from None
