"""The shutter blinds as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import cv2
import numpy as np
from jaxtyping import Float
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from jaxpain.errors import InputError
from jaxpain.face.crop import SIDE, Face, Image
from jaxpain.features.blinds import blinds_extractor
from jaxpain.features.extract import Features
from jaxpain.models.backbones import build_backbone
from jaxpain.runtime import files


class ShutterBlinds(TransformerMixin, BaseEstimator):
    """Turns cropped faces, uint8 RGB of any size, into 22,000 features each.

    Args:
      backbone: the network that each strip goes through, as for `load_backbone`.
      weights: "pretrained", "random" or a file.
      stretch: False feeds each strip at its own size, which is about a fifth of the work and gives
        other features.
      precision: "float32" or "bfloat16".
      random_state: the seed of random weights.

    Example:
      >>> faces = np.zeros((1, 224, 224, 3), np.uint8)  # doctest: +SKIP
      >>> jaxpain.ShutterBlinds("resnet18").fit_transform(faces).shape  # doctest: +SKIP
      (1, 22000)
    """

    def __init__(
        self,
        backbone: str = "darknet19",
        weights: files.PathLike = "pretrained",
        stretch: bool = True,
        precision: str = "float32",
        random_state: int = 0,
    ) -> None:
        self.backbone = backbone
        self.weights = weights
        self.stretch = stretch
        self.precision = precision
        self.random_state = random_state

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Loads the weights. Nothing is learned from the faces."""
        self.network_ = build_backbone(self.backbone, self.weights, seed=self.random_state)
        self._extractors: dict[tuple[bool, str], Features] = {}
        return self

    def transform(self, X: Iterable[Image]) -> Float[np.ndarray, "n 22000"]:
        check_is_fitted(self)
        faces = np.array([_square(np.asarray(face)) for face in X], np.uint8)
        settings = self.stretch, self.precision
        if settings not in self._extractors:  # preparing the weights takes longer than a face does
            self._extractors[settings] = blinds_extractor(self.network_, *settings)
        return self._extractors[settings](faces.reshape(-1, SIDE, SIDE, 3))

    def __getstate__(self) -> dict[str, Any]:
        """An extractor belongs to this process's devices."""
        return {name: one for name, one in super().__getstate__().items() if name != "_extractors"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_extractors": {}, **state})


def _square(face: Image) -> Face:
    if face.dtype != np.uint8 or face.shape[2:] != (3,) or not face.size:
        raise InputError(
            f"Got a {face.dtype} face of shape {face.shape}. Give a list or array of uint8 RGB "
            "faces, each [height, width, 3]."
        )
    shrinks = min(face.shape[:2]) > SIDE
    return cv2.resize(
        face, (SIDE, SIDE), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    )
