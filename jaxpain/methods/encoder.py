"""A backbone as methods use it: loaded from a config, run on faces, cached, stored in a model."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from jaxpain import files
from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.data.feature_cache import Extractor, FeatureCache
from jaxpain.methods.base import Settings, prefixed, under
from jaxpain.models.backbones import BACKBONES, build_backbone
from jaxpain.models.base import Backbone
from jaxpain.models.blinds import blinds_extractor
from jaxpain.models.extract import Features
from jaxpain.models.layers import get_weights, set_weights


@dataclass
class Encoder:
    backbone: Backbone
    name: str
    width: float
    precision: str
    output: str  # "embedding", "blinds" or "unstretched_blinds"

    @classmethod
    def of(cls, config: Config, output: str = "embedding") -> Self:
        model = config.model
        backbone = build_backbone(model.backbone, model.weights, model.width, config.seed)
        return cls(backbone, model.backbone, model.width, config.precision, output)

    @functools.cached_property
    def _extract(self) -> Features:
        if self.output == "embedding":
            return Features(self.backbone, "embedding", self.precision)
        return blinds_extractor(self.backbone, self.output == "blinds", self.precision)

    def __call__(self, faces: np.ndarray) -> np.ndarray:
        return self._extract(faces)

    @functools.cached_property
    def key(self) -> str:
        return files.digest(*self.store())

    def cache(self, config: Config, data: Dataset, rows: np.ndarray | None = None) -> FeatureCache:
        name = f"{self.name}-{self.output}"
        extractor = Extractor(
            name, self.key, "registered" if self.output == "embedding" else "crop", self
        )
        return FeatureCache(data, extractor, config.data.folder(), rows)

    def store(self) -> tuple[Settings, files.Arrays]:
        settings = {"name": self.name, "width": self.width, "precision": self.precision}
        arrays = prefixed("backbone", get_weights(self.backbone))
        return {"encoder": settings | {"output": self.output}}, arrays

    @classmethod
    def restore(cls, settings: Settings, arrays: files.Arrays) -> Self:
        saved = settings["encoder"]
        backbone = BACKBONES[saved["name"]](None, saved["width"])
        encoder = cls(set_weights(backbone, under("backbone", arrays), "The model"), **saved)
        encoder._extract  # noqa: B018  # starts the copy to the device, which runs by itself
        return encoder
