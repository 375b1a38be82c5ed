"""The features that `pooled` takes from a face table, in place of a backbone's."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from jaxpain.data.dataset import Dataset
from jaxpain.face.landmarks import fixed_mean_shape
from jaxpain.face.measures import Measures
from jaxpain.methods.standardise import feature_scaling
from jaxpain.runtime.files import Arrays, Settings

NEIGHBOURS = 6


@dataclass
class TableEncoder:
    """The action units, and the distances between neighbouring points as shares of the face's size.

    Distances ignore where the head is and how it leans. In 3D they also ignore how it is turned.
    """

    measures: Measures
    pairs: Int[np.ndarray, "distances 2"]  # places among the points of `measures`

    @classmethod
    def of(cls, given: Measures) -> Self:
        axes = "XYZ" if any(column[0] == "Z" for column in given.columns) else "xy"
        used = tuple(column for column in given.columns if column[0] in f"A{axes}")
        points = fixed_mean_shape()[[int(column[2:]) for column in used if column[0] == axes[0]]]
        nearest = np.linalg.norm(points[:, None] - points, axis=-1).argsort()[:, 1 : NEIGHBOURS + 1]
        pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}
        return cls(Measures(given.tool, used), np.array(sorted(pairs), int).reshape(-1, 2))

    @property
    def units(self) -> list[str]:
        return [column for column in self.measures.columns if column.startswith("AU")]

    def __call__(self, values: Float[np.ndarray, "frames columns"]) -> np.ndarray:
        units, coordinates = np.hsplit(values.astype(np.float32), [len(self.units)])
        if not len(self.pairs):
            return units
        points = coordinates.reshape(len(values), self.pairs.max() + 1, -1)
        size = np.sqrt(points.var(axis=1).sum(axis=1, keepdims=True))
        distances = np.linalg.norm(
            points[:, self.pairs[:, 0]] - points[:, self.pairs[:, 1]], axis=2
        )
        return np.hstack([units, distances / size])

    def scaling(self, clips: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """As `feature_scaling`, but the few action units weigh as much as the many distances."""
        kinds = zip(*(np.hsplit(clip, [len(self.units)]) for clip in clips), strict=True)
        means, spreads = zip(*(feature_scaling(k) for k in kinds if k[0].size), strict=True)
        return np.concatenate(means), np.concatenate(spreads) * len(spreads) ** 0.5

    def store(self) -> tuple[Settings, Arrays]:
        return {"measures": asdict(self.measures)}, {"pairs": self.pairs}

    @classmethod
    def restore(cls, settings: Settings, arrays: Arrays) -> Self:
        return cls(Measures.of(**settings["measures"]), arrays["pairs"])


class TableFeatures:
    """The features of a data set, as a `FeatureCache` gives them. They are few enough to hold."""

    def __init__(self, encoder: TableEncoder, data: Dataset) -> None:
        videos = map(data.rows, range(len(data.videos)))
        self._data = data
        self._features = np.concatenate([encoder(data.values(r, encoder.measures)) for r in videos])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self._features[rows]

    def video(self, number: int) -> np.ndarray:
        start = self._data.starts[number]
        return self._features[start : start + self._data.lengths[number]]
