"""Pain intensity from facial video. Names load on first use, so importing this is instant."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxpain.errors import InputError

if TYPE_CHECKING:
    from jaxpain import metrics
    from jaxpain.commands.configs import load_config
    from jaxpain.commands.evaluate import evaluate
    from jaxpain.commands.train import train
    from jaxpain.features.extract import load_backbone
    from jaxpain.features.shutter_blinds import ShutterBlinds
    from jaxpain.inference.predictor import load
    from jaxpain.shallow.inca import INCA
    from jaxpain.shallow.knn import KNN
    from jaxpain.shallow.nca import NCA
    from jaxpain.training.loss import consistency_loss

__version__ = "0.1.0"
__all__ = [
    "INCA",
    "KNN",
    "NCA",
    "InputError",
    "ShutterBlinds",
    "consistency_loss",
    "evaluate",
    "load",
    "load_backbone",
    "load_config",
    "metrics",
    "train",
]

_HOMES = {
    "INCA": "shallow.inca",
    "KNN": "shallow.knn",
    "NCA": "shallow.nca",
    "ShutterBlinds": "features.shutter_blinds",
    "consistency_loss": "training.loss",
    "evaluate": "commands.evaluate",
    "load": "inference.predictor",
    "load_backbone": "features.extract",
    "load_config": "commands.configs",
    "train": "commands.train",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("jaxpain.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxpain' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxpain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
