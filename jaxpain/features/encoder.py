"""A backbone as methods use it: loaded from a config, run on faces, cached, stored in a model."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from etils import epath
from flax import nnx
from jaxtyping import Array

from jaxpain import config
from jaxpain.data.dataset import Dataset
from jaxpain.face import patch
from jaxpain.face.crop import SIDE, degraded
from jaxpain.face.preprocess import View
from jaxpain.features.blinds import blinds_extractor
from jaxpain.features.cache import Extractor, FeatureCache
from jaxpain.features.extract import Features, layer_of
from jaxpain.models.backbones import BACKBONES, build_backbone
from jaxpain.models.base import Backbone
from jaxpain.models.grid import Grid
from jaxpain.models.layers import get_weights, set_weights
from jaxpain.runtime import files
from jaxpain.runtime.files import Arrays, Settings


class Output(NamedTuple):
    """One kind of features."""

    view: View
    extractor: Callable[[Backbone, str], Features]  # takes the precision
    prepare: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda faces, landmarks: faces
    network: Callable[[Backbone], Backbone] = lambda whole: whole  # the part that is used
    side: int = SIDE  # of the pictures that `prepare` gives


def _grid_in_half_precision(grid: Backbone, patches: Array, layer: str) -> Array:
    """A frame has thousands of these features, and this halves their cache."""
    return layer_of(grid, patches, layer).astype(np.float16)


def _grid(grid: Backbone, precision: str) -> Features:
    return Features(grid, "embedding", precision, _grid_in_half_precision, views=4)


OUTPUTS = {
    "grid": Output("crop", _grid, patch.patches, Grid, patch.SIDE),
    "embedding": Output("registered", lambda net, precision: Features(net, "embedding", precision)),
    "blinds": Output("crop", lambda net, precision: blinds_extractor(net, True, precision)),
    "unstretched_blinds": Output(
        "crop", lambda net, precision: blinds_extractor(net, False, precision)
    ),
}


@dataclasses.dataclass
class Encoder:
    backbone: Backbone
    name: str
    width: float
    precision: str
    output: str  # a key of `OUTPUTS`

    @classmethod
    def of(cls, model: config.Model, output: str, precision: str, seed: int) -> Self:
        backbone = build_backbone(model.backbone, model.weights, model.width, seed)
        return cls(
            OUTPUTS[output].network(backbone), model.backbone, model.width, precision, output
        )

    @property
    def view(self) -> View:
        return OUTPUTS[self.output].view

    @functools.cached_property
    def extract(self) -> Features:
        """From the pictures that the network takes. Its first use copies weights to the devices."""
        return OUTPUTS[self.output].extractor(self.backbone, self.precision)

    def __call__(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        return self.extract(OUTPUTS[self.output].prepare(faces, landmarks))

    def with_weights(self, weights: Arrays) -> Self:
        backbone = set_weights(nnx.clone(self.backbone), weights, "The fit")
        return dataclasses.replace(self, backbone=backbone)

    @functools.cached_property
    def key(self) -> str:
        return files.digest(*self.store())

    def cache(
        self, data: Dataset, root: epath.Path, rows: np.ndarray | None = None, poor: bool = False
    ) -> FeatureCache:
        """The features of `data`, kept under `root`. If `poor`, its faces are degraded first."""

        def prepare(faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
            faces = np.array([*map(degraded, faces)]) if poor else faces
            return OUTPUTS[self.output].prepare(faces, landmarks)

        name = f"{self.name}-{self.output}{'-poor' * poor}"
        at_once = self.extract.at_once(OUTPUTS[self.output].side ** 2)
        extractor = Extractor(name, self.key, self.view, prepare, self.extract, 4 * at_once)
        return FeatureCache(data, extractor, root, rows)

    def picture_cache(self, data: Dataset, root: epath.Path) -> FeatureCache:
        """The pictures that the network takes, decoded once for training it."""
        prepare = OUTPUTS[self.output].prepare
        return FeatureCache(
            data, Extractor("faces", self.output, self.view, prepare, at_once=64), root
        )

    def store(self) -> tuple[Settings, Arrays]:
        settings = {"name": self.name, "width": self.width, "precision": self.precision}
        arrays = files.prefixed("backbone", get_weights(self.backbone))
        return {"encoder": settings | {"output": self.output}}, arrays

    @classmethod
    def restore(cls, settings: Settings, arrays: Arrays) -> Self:
        saved = settings["encoder"]
        backbone = OUTPUTS[saved["output"]].network(BACKBONES[saved["name"]](None, saved["width"]))
        return cls(set_weights(backbone, files.under("backbone", arrays), "The model"), **saved)
