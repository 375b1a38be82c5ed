"""Pain intensity from facial video. Names load on first use, so importing this is instant."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxpain.errors import InputError

if TYPE_CHECKING:
    from jaxpain import metrics
    from jaxpain.config_files import load_config
    from jaxpain.models.backbones import load_backbone
    from jaxpain.models.blinds_transformer import ShutterBlinds
    from jaxpain.shallow.inca import INCA
    from jaxpain.shallow.knn import KNN
    from jaxpain.shallow.nca import NCA
    from jaxpain.training.loss import consistency_loss
    from jaxpain.workflows.predictor import load
    from jaxpain.workflows.train import train

__version__ = "0.1.0"
__all__ = [
    "INCA",
    "KNN",
    "NCA",
    "InputError",
    "ShutterBlinds",
    "consistency_loss",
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
    "ShutterBlinds": "models.blinds_transformer",
    "consistency_loss": "training.loss",
    "load": "workflows.predictor",
    "load_backbone": "models.backbones",
    "load_config": "config_files",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("jaxpain.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxpain' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxpain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
