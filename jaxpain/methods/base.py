"""The interface that every method offers to evaluation and prediction."""

import abc
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from etils import epath

from jaxpain import config as configs
from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError, require_choice
from jaxpain.face.measures import Measures
from jaxpain.face.preprocess import View
from jaxpain.methods.figures import Details, Figure, Photos, by_epoch
from jaxpain.methods.scorers import Scorer, Scores, Values, Windows
from jaxpain.runtime.files import Arrays, Settings
from jaxpain.scales import Scale

if TYPE_CHECKING:  # a model without a backbone never loads JAX
    import pandas as pd

    from jaxpain.features.encoder import Encoder

SHARED_FIELDS = (
    "method",
    "seed",
    "data",
    "hosts",
    "report",
    "eval.protocol",
    "eval.folds",
    "eval.refit",
    "eval.groups",
    "eval.cut",
)
BACKBONE_FIELDS = ("precision", "model.backbone", "model.weights", "model.width")
DIVERGED = (
    "Training diverged: the loss is no longer a number. Lower train.lr (or eval.grid.lr), "
    "and give a new --workdir."
)


@dataclass
class Job:
    """One fit within a run."""

    folder: epath.Path  # for checkpoints
    advance: Callable[[float], Any]  # reports a share of the fit as done


class Model(abc.ABC):
    """A fitted model. Held-out videos and new recordings go through the same two functions."""

    scores_one_frame: ClassVar[bool] = False
    takes_reference: ClassVar[bool] = False
    most_reference_frames: ClassVar[int] = 1000
    scales: list[Scale]
    reversed_scales: Collection[str] = ()  # those that fall as the expression rises
    curve_scales: Sequence[Scale] = ()  # of the curves to show, if there is more than the score's
    activity: ClassVar[str | None] = None  # what goes on in an episode, if those are summed up
    encoder: Encoder | None = None
    measures: Measures | None = None  # a model of face tables takes their values as its `faces`

    @property
    def view(self) -> View | None:
        """The picture of each face that `features` takes, if it takes one."""
        return self.encoder.view if self.encoder else None

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """A row for each frame, whatever its neighbours are."""
        assert self.encoder
        return self.encoder(faces, landmarks)

    @abc.abstractmethod
    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        """Scores one clip. `reference` has the features of the same person without pain."""

    def scorer(self, longest_clip: int, reference: np.ndarray | None) -> Scorer:
        """What scores one recording of any length, or a stream."""
        return Windows(self.score, self.step, longest_clip)

    def step(self, features: np.ndarray, state: Any) -> tuple[Values, Any]:
        """The curves at the last row. `state` is None, or what this gave for one row fewer."""
        return {name: float(curve[-1]) for name, curve in self.score(features).frames.items()}, None

    @abc.abstractmethod
    def store(self) -> tuple[Settings, Arrays]:
        """All that `restore` needs, as JSON values and arrays."""

    @classmethod
    @abc.abstractmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Model: ...


class Method(abc.ABC):
    """Fits models on one data set. Its units are videos, unless a subclass makes them frames."""

    frame_level: ClassVar[bool] = False
    takes_tables: ClassVar[bool] = False
    encoder: Encoder | None = None
    scales: list[Scale]
    units: pd.DataFrame  # subject, video, frame and a column for each scale; indexed by number

    def __init__(self, config: Config, data: Dataset) -> None:
        if data.measures and not self.takes_tables:
            raise InputError(f"{config.method} needs video, not face tables. Use --config=pooled.")
        self.config, self.data = config, data
        self.scales, self.units = self.choose_units()
        self.truth = self.units[[scale.name for scale in self.scales]].to_numpy(float)

    @classmethod
    def fields(cls, config: Config) -> list[str]:
        """The fields of `config` that take effect. A group's name stands for all of its own."""
        return [*SHARED_FIELDS, *["eval.search"] * (not config.eval.search)]

    @classmethod
    def check(cls, config: Config) -> None:
        """Refuses settings that are out of range or do not go together."""
        configs.validate(config)

    @classmethod
    def require_weights(cls, config: Config) -> None:
        from jaxpain.models.backbones import require_weights

        if "model.weights" in cls.fields(config):
            require_weights(config.model.backbone, config.model.weights)

    @classmethod
    def defaults(cls) -> Settings:
        """For fields left as None, the values that suit these devices. A run keeps its first."""
        return {}

    @classmethod
    def notes(cls, config: Config) -> list[str]:
        """What a reader of the results must know."""
        return []

    @classmethod
    def audited(cls, config: Config, shuffled: bool) -> Config:
        """A copy of `config` for the audit, with each video's labels from another or its own."""
        raise InputError(
            f"The audit splits frames, but {config.method} scores whole videos. "
            "Give a frame-level config, such as --config=blinds_unbc."
        )

    @classmethod
    def input_figures(cls, details: Details, photos: Photos) -> list[Figure]:
        """What the method sees of a face."""
        return []

    @classmethod
    def fit_figures(cls, details: Details, label: str) -> list[Figure]:
        """What each fold's fit found. `label` names the leading scale."""
        return by_epoch(details)

    def choose_units(self) -> tuple[list[Scale], pd.DataFrame]:
        if self.config.eval.protocol == "random_frames":
            raise InputError(
                f"{self.config.method} scores whole videos, which a split by frame would cut up. "
                "Use eval.protocol=subject, or a blinds config."
            )
        scales = chosen_scales(self.config, self.data)
        table = self.data.video_table().assign(frame=None)
        return scales, table.dropna(how="all", subset=[scale.name for scale in scales])

    def prepare(self) -> None:  # noqa: B027
        """Does the work that all folds share and that uses no labels."""

    def candidates(self) -> list[Settings]:
        """What validation subjects choose between, along with the epoch. May be empty."""
        return []

    def candidates_at_once(self, count: int) -> int:
        """How many of `count` candidates one call of `validate` should be given."""
        return 1

    def validate(
        self, train: np.ndarray, held_out: np.ndarray, candidates: list[Settings], job: Job
    ) -> Arrays:
        """`scores` [candidates, epochs, held out, scales] and `losses` [candidates, epochs]."""
        raise NotImplementedError

    @abc.abstractmethod
    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        """A model of the units at positions `train`, and facts about the fit for the report."""

    def video_features(self, model: Model, video: int) -> np.ndarray:
        """`model.features` of a video of the data set. Subclasses read them from the cache."""
        rows = self.data.rows(video)
        faces = self.data.faces(rows, model.view) if model.view else np.zeros(0)
        return model.features(faces, self.data.landmarks[rows])

    def reference_features(self, video: int) -> np.ndarray | None:
        """The features of a video's reference, if it has one and the method uses it."""
        return None

    def predict(self, model: Model, test: np.ndarray) -> Arrays:
        """`scores` [units, scales], and each curve as `curve.NAME` over the data set's `rows`.

        `without_reference` has other scores for the videos that were scored with one.
        """
        videos, scored = self.units.index[test], []
        without = np.full((len(test), len(self.scales)), np.nan)
        for place, video in enumerate(videos):
            features, reference = self.video_features(model, video), self.reference_features(video)
            scored.append(model.score(features, reference))
            if reference is not None:
                without[place] = list(model.score(features).video.values())
        curves = {
            f"curve.{name}": np.concatenate([one.frames[name] for one in scored])
            for name in scored[0].frames
        }
        return curves | {
            "scores": np.array([list(one.video.values()) for one in scored]),
            "without_reference": without,
            "rows": np.concatenate([self.data.rows(video) for video in videos]),
        }


def face_output(name: str) -> str:
    require_choice("model.features", name, ("grid", "embedding"))
    return name


def frozen_backbone_fields(config: Config) -> list[str]:
    return [*BACKBONE_FIELDS, *["model.train_backbone"] * (not config.model.train_backbone)]


def chosen_scales(config: Config, data: Dataset) -> list[Scale]:
    rated = [name for name in data.scales if any(name in video.scores for video in data.videos)]
    asked = [name.strip().upper() for item in config.scales for name in str(item).split(",")]
    asked = list(dict.fromkeys(name for name in asked if name)) or rated
    if not rated:
        raise InputError(
            f"The {data.layout} data has no score for any video. Add a column such as VAS or "
            "'NRS 0-10' to a manifest, or use a blinds config, which learns from frame labels."
        )
    if missing := [name for name in asked if name not in rated]:
        usable = [name for name in asked if name in rated] or rated
        raise InputError(
            f"The {data.layout} data has no {' or '.join(missing)} scores; it has "
            f"{', '.join(rated)}. Add --config.scales={','.join(usable)} to train on those."
        )
    return [data.scales[name] for name in asked]
