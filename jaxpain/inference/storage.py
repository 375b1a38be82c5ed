"""The `model/` folder: safetensors and JSON under a format version, never a pickle."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from etils import epath

import jaxpain
from jaxpain.errors import InputError
from jaxpain.face.calibrate import NO_CORRECTION, LandmarkMap
from jaxpain.inference import format_1
from jaxpain.methods import method_module
from jaxpain.methods.base import Model
from jaxpain.runtime import files
from jaxpain.scales import Scale

FORMAT = 2
DESCRIPTION, WEIGHTS, LANDMARK_MAP = "model.json", "model.safetensors", "landmark_map"
FIX = "Restore it, or repeat the training command to fit the model again."


@dataclass
class Card:
    """What training saw, which prediction must match."""

    method: str
    fps: float
    mean_shape: np.ndarray
    shortest_clip: int  # frames
    longest_clip: int
    widths: dict[str, list[float] | None]  # of the 90% intervals, for the scales that have them
    reference_widths: dict[str, list[float] | None]  # the same, when there is a reference
    synthetic: bool
    partial_pspi: bool
    notes: list[str]


@dataclass
class Training:
    """What an evaluation on other data needs to know of the training data. It names nobody."""

    recordings: list[str] = field(default_factory=list)  # hashes
    baselines: dict[str, files.Settings] = field(default_factory=dict)  # by scale
    regions: dict[str, float] = field(default_factory=dict)  # where on the face the model looks


def save_model(
    folder: epath.Path,
    model: Model,
    card: Card,
    to_points: LandmarkMap | None,
    training: Training | None = None,
) -> None:
    """`to_points` is for a model that was trained on landmarks other than the tracker's."""
    settings, arrays = model.store()
    arrays = arrays | (files.prefixed(LANDMARK_MAP, to_points._asdict()) if to_points else {})
    (folder / DESCRIPTION).unlink(missing_ok=True)  # written last, it marks the model as whole
    files.write_arrays(folder / WEIGHTS, arrays)
    description = {
        "format": FORMAT,
        "jaxpain": jaxpain.__version__,
        "scales": [dataclasses.asdict(scale) for scale in model.scales],
        "settings": settings,
        "card": dataclasses.asdict(card),
        "training": dataclasses.asdict(training or Training()),
    }
    files.write_json(folder / DESCRIPTION, description)


def read_training(folder: epath.Path) -> Training:
    """It is empty for a model that was saved before these facts were kept."""
    description = files.read_json(folder / DESCRIPTION, FIX)
    with _blaming(folder / DESCRIPTION):
        return Training(**description.get("training", {}))


def fingerprint(folder: epath.Path) -> str:
    """Changes when the model is saved again or replaced, without reading its weights."""
    stat = (folder / WEIGHTS).stat()
    return files.digest(str(folder), (folder / DESCRIPTION).read_bytes(), stat.length, stat.mtime)


class Saved(NamedTuple):
    model: Model
    card: Card
    landmark_map: Callable[[], LandmarkMap]


def load_model(folder: epath.Path) -> Saved:
    description = files.read_json(folder / DESCRIPTION, FIX)
    is_format_1 = files.require_format(folder / DESCRIPTION, description, FORMAT) == 1
    with ThreadPoolExecutor(1) as pool, _blaming(folder / DESCRIPTION):
        reading = pool.submit(files.read_arrays, folder / WEIGHTS)  # while Flax is imported
        has_own_map = is_format_1 and description["card"]["needs_landmark_map"]
        card = Card(**format_1.card(description["card"]) if is_format_1 else description["card"])
        card.mean_shape = np.array(card.mean_shape).reshape(66, 2)
        scales = [Scale(**scale) for scale in description["scales"]]
        restore = method_module(card.method).MODEL.restore
    if (arrays := reading.result()) is None:
        raise InputError(f"{folder / WEIGHTS} is missing or damaged. {FIX}")
    with _blaming(folder / DESCRIPTION):
        model = restore(scales, description["settings"], arrays)
        stored = files.under(LANDMARK_MAP, arrays)
        to_points = LandmarkMap(**stored) if stored else NO_CORRECTION
    return Saved(model, card, lambda: format_1.landmark_map(folder) if has_own_map else to_points)


@contextlib.contextmanager
def _blaming(path: epath.Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). {FIX}") from None
