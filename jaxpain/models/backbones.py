"""The table of backbones, and loading one with its weights."""

from pathlib import Path

import numpy as np

from jaxpain.errors import InputError, require_choice
from jaxpain.models.alexnet import AlexNet
from jaxpain.models.base import Backbone
from jaxpain.models.darknet import DarkNet19, DarkNet53
from jaxpain.models.layers import set_weights
from jaxpain.models.mobilenet import MobileNetV2
from jaxpain.models.resnet import ResNet18, ResNet50
from jaxpain.runtime import downloads, files

BACKBONES: dict[str, type[Backbone]] = {
    "alexnet": AlexNet,
    "darknet19": DarkNet19,
    "darknet53": DarkNet53,
    "resnet18": ResNet18,
    "resnet50": ResNet50,
    "mobilenetv2": MobileNetV2,
}


def require_weights(name: str, weights: files.PathLike) -> Path | None:
    """The file to load, downloaded if need be, or None for random weights."""
    require_choice("backbone", name, BACKBONES)
    if weights == "random":
        return None
    if weights == "pretrained":
        folder = downloads.fetch(name, check=lambda path: build_backbone(name, path))
        return folder / downloads.WEIGHTS[name][0].file
    path = Path(weights).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is missing. Give the weights as pretrained, random or a file.")
    return path


def build_backbone(name: str, weights: files.PathLike, width: float = 1, seed: int = 0) -> Backbone:
    """`weights` is "pretrained", "random" or a file."""
    path = require_weights(name, weights)
    if path is None:
        return BACKBONES[name](np.random.default_rng(seed), width)
    if width != 1:
        raise InputError("Published weights need model.width=1. Or set model.weights=random.")
    arrays = BACKBONES[name].read_weights(path)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path} holds weights that are not finite. Download it again.")
    return set_weights(BACKBONES[name](None), arrays, path)
