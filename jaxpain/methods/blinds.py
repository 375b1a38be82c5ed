"""Barua et al. 2022: shutter blinds, min-max scaling, INCA and kNN, on the four PSPI groups."""

import copy
import functools
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold

from jaxpain.config import Config, Rules, require_numbers
from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError, require_choice
from jaxpain.features.encoder import Encoder
from jaxpain.methods import blinds_figures
from jaxpain.methods.base import Job, Method, Model, frozen_backbone_fields
from jaxpain.methods.figures import Details, Figure, Photos
from jaxpain.methods.scorers import FrameByFrame, Scorer, Scores
from jaxpain.runtime import files, hosts
from jaxpain.runtime.files import Arrays, Settings
from jaxpain.runtime.versions import code_version
from jaxpain.scales import GROUP_NAMES, PSPI_GROUP, Scale, peak_group, pspi_group
from jaxpain.shallow.classifiers import CLASSIFIERS
from jaxpain.shallow.inca import INCA
from jaxpain.shallow.scaling import MinMax

ROWS_AT_ONCE = 1024


def undersample(groups: np.ndarray, shares: tuple[float, ...], seed: int) -> np.ndarray:
    """The positions that remain when over-represented groups are thinned at random.

    The group of middle size, relative to its share, stays whole and sets the size of the larger
    ones. With the paper's totals as shares, the real archives give exactly those totals.
    """
    rng, counts = np.random.default_rng(seed), np.bincount(groups, minlength=len(shares))
    ratios = np.sort((counts / shares)[counts > 0])
    unit = ratios[(len(ratios) - 1) // 2]
    kept = [
        rng.permutation(np.flatnonzero(groups == group))[: max(1, round(unit * share))]
        for group, share in enumerate(shares)
    ]
    return np.sort(np.concatenate(kept))


def _pool(groups: np.ndarray) -> Scores:
    return Scores({PSPI_GROUP.name: peak_group(groups)}, {PSPI_GROUP.name: groups.astype(float)})


class BlindsModel(Model):
    """Keeps the selected training features, and fits the classifier on them when first used."""

    encoder: Encoder
    scores_one_frame = True

    def __init__(self, encoder: Encoder, settings: Settings, arrays: Arrays) -> None:
        self.scales, self.encoder = [PSPI_GROUP], encoder
        self._settings, self._arrays = settings, arrays

    @functools.cached_property
    def _classifier(self) -> Any:
        table, groups = self._arrays["table"], self._arrays["groups"]
        name = (
            self._settings["classifier"] if np.ptp(groups) else "knn"
        )  # the rest refuse one class
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return CLASSIFIERS[name](self._settings["seed"]).fit(table, groups)

    def select(self, blinds: np.ndarray) -> np.ndarray:
        scaling = MinMax(self._arrays["low"], self._arrays["span"])
        return scaling.apply(blinds[:, self._arrays["columns"]])

    def features(self, faces: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        return self.select(self.encoder(faces, landmarks))

    def score(self, features: np.ndarray, reference: np.ndarray | None = None) -> Scores:
        return _pool(self._classifier.predict(features))

    def scorer(self, longest_clip: int, reference: np.ndarray | None) -> Scorer:
        return FrameByFrame(self._classifier.predict, _pool, reach=1)

    def store(self) -> tuple[Settings, Arrays]:
        settings, arrays = self.encoder.store()
        return settings | {"blinds": self._settings}, arrays | self._arrays

    @classmethod
    def restore(cls, scales: list[Scale], settings: Settings, arrays: Arrays) -> Self:
        return cls(Encoder.restore(settings, arrays), settings["blinds"], arrays)


class Blinds(Method):
    frame_level = True
    encoder: Encoder

    def __init__(self, config: Config, data: Dataset) -> None:
        super().__init__(config, data)
        output = "blinds" if config.blinds.stretch else "unstretched_blinds"
        self.encoder = Encoder.of(config.model, output, config.precision, config.seed)
        self._rows, self._groups = self.units.index.to_numpy(), self.truth[:, 0].astype(int)

    @classmethod
    def fields(cls, config: Config) -> list[str]:
        return [*super().fields(config), *frozen_backbone_fields(config), "blinds"]

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        options = config.blinds
        require_choice("blinds.classifier", options.classifier, CLASSIFIERS)
        rules: Rules = {
            "above 0": (lambda x: x > 0, "blinds.shares"),
            "at least 1": (lambda x: x >= 1, "blinds.k_min"),
            "at least 2": (lambda x: x >= 2, "blinds.inca_folds"),
            "at least blinds.k_min": (lambda x: x >= options.k_min, "blinds.k_max"),
        }
        require_numbers(config, rules)
        if len(options.shares) != len(GROUP_NAMES):
            raise InputError("blinds.shares needs four numbers, one for each PSPI group.")
        if options.select_on_all and config.eval.protocol != "random_frames":
            raise InputError(
                "blinds.select_on_all would let test subjects choose the features. Set it to "
                "False, or use eval.protocol=random_frames as the paper does."
            )

    @classmethod
    def notes(cls, config: Config) -> list[str]:
        shuffled = "Labels were shuffled between videos, so there was nothing true to learn."
        return [shuffled] * config.blinds.shuffle_labels

    @classmethod
    def audited(cls, config: Config, shuffled: bool) -> Config:
        config = copy.deepcopy(config)
        config.blinds.shuffle_labels, config.blinds.select_on_all = shuffled, False
        return config

    @classmethod
    def input_figures(cls, details: Details, photos: Photos) -> list[Figure]:
        return [blinds_figures.strips(details, photos)]

    @classmethod
    def fit_figures(cls, details: Details, label: str) -> list[Figure]:
        return blinds_figures.selection(details, label)

    def choose_units(self) -> tuple[list[Scale], pd.DataFrame]:
        data, options = self.data, self.config.blinds
        rows = data.labelled_rows()
        if not len(rows):
            raise InputError(
                f"The {data.layout} data has no frame labels, which blinds learns from. Add a "
                "frame_labels column to a manifest, or use a video-level config such as pooled."
            )
        groups = pspi_group(data.pspi[rows]).astype(int)
        if options.shuffle_labels:
            groups = _swap_between_videos(groups, data.video_of_row[rows], self.config.seed)
        if options.select_on_all:
            kept = undersample(groups, options.shares, self.config.seed)
            rows, groups = rows[kept], groups[kept]
        videos = data.video_table().iloc[data.video_of_row[rows]].set_axis(rows)
        columns = {"frame": data.frame[rows], PSPI_GROUP.name: groups}
        return [PSPI_GROUP], videos[["subject", "video"]].assign(**columns)

    def prepare(self) -> None:
        self._cache = self.encoder.cache(self.data, self.config.data.folder(), self._rows)

    def fit(self, train: np.ndarray, settings: Settings, job: Job) -> tuple[Model, Arrays]:
        options, seed = self.config.blinds, self.config.seed
        if options.select_on_all:
            selection = self._select(np.arange(len(self._rows)))
        else:
            train = train[undersample(self._groups[train], options.shares, seed)]
            selection = self._select(train)
        arrays = {name: selection[name] for name in ("columns", "low", "span")}
        model = BlindsModel(self.encoder, {"classifier": options.classifier, "seed": seed}, arrays)
        arrays |= {"table": self._selected(model, train), "groups": self._groups[train]}
        facts = {name: selection[name] for name in ("inca_k", "inca_losses", "strips")}
        groups, firsts = np.unique(arrays["groups"], return_index=True)
        return model, facts | {"sample_groups": groups, "samples": arrays["table"][firsts]}

    def predict(self, model: Model, test: np.ndarray) -> Arrays:
        assert isinstance(model, BlindsModel)
        groups = model.score(self._selected(model, test)).frames[PSPI_GROUP.name]
        return {
            "scores": groups[:, None],
            f"curve.{PSPI_GROUP.name}": groups,
            "rows": self._rows[test],
        }

    def _selected(self, model: BlindsModel, units: np.ndarray) -> np.ndarray:
        parts = np.split(self._rows[units], range(ROWS_AT_ONCE, len(units), ROWS_AT_ONCE))
        return np.concatenate([model.select(self._cache[rows]) for rows in parts])

    def _select(self, units: np.ndarray) -> Arrays:
        """Scaling and INCA on `units`. Runs that differ only in the classifier share the result."""
        config, options = self.config, self.config.blinds
        inputs = (self.data.fingerprint, self.encoder.key, self._rows[units], self._groups[units])
        choices = (
            options.k_min,
            options.k_max,
            options.inca_folds,
            config.eval.protocol,
            config.seed,
            code_version(),
        )
        path = config.data.folder() / "selections" / f"{files.digest(*inputs, choices)}.safetensors"
        return hosts.remembered(path, lambda: self._run_inca(units))

    def _run_inca(self, units: np.ndarray) -> Arrays:
        options, seed, groups = self.config.blinds, self.config.seed, self._groups[units]
        if len(units) < 2 * len(np.unique(groups)):
            raise InputError(f"A fold has only {len(units)} frames to train on. Add more frames.")
        table = self._cache[self._rows[units]]
        scaling = MinMax.of(table)
        cv, together = self._inner_folds(units)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            inca = INCA(options.k_min, options.k_max, cv, random_state=seed)
            inca.fit(scaling.apply(table), groups, together)
        columns = inca.ranking_[: inca.n_selected_]
        return {
            "columns": columns,
            "low": scaling.low[columns],
            "span": scaling.span[columns],
            "inca_k": min(options.k_min, table.shape[1]) + np.arange(len(inca.losses_)),
            "inca_losses": inca.losses_,
            "strips": columns // self.encoder.backbone.size("logits"),
        }

    def _inner_folds(self, units: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """INCA's folds keep together what the outer folds do, where there are two or more."""
        protocol, folds = self.config.eval.protocol, self.config.blinds.inca_folds
        videos = self.data.video_of_row[self._rows[units]]
        choices = {"random_frames": [], "video": [videos]}
        for together in choices.get(protocol, [self.data.subjects[videos], videos]):
            if len(np.unique(together)) > 1:
                return folds, together
        folds = min(folds, int(np.bincount(self._groups[units]).max()))
        return StratifiedKFold(folds, shuffle=True, random_state=self.config.seed), None


def _swap_between_videos(groups: np.ndarray, videos: np.ndarray, seed: int) -> np.ndarray:
    """Gives each video the labels of a random one, stretched to its own length."""
    own = np.split(groups, np.flatnonzero(np.diff(videos)) + 1)
    donors = [own[n] for n in np.random.default_rng(seed).permutation(len(own))]
    pairs = zip(own, donors, strict=True)
    return np.concatenate([new[np.arange(len(old)) * len(new) // len(old)] for old, new in pairs])


METHOD, MODEL = Blinds, BlindsModel
