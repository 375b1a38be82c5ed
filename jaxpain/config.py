"""Every setting of a run. A file in configs/ states only what differs from these defaults.

ml_collections cannot override frozen dataclasses or `Literal` fields, so `validate` checks values.
"""

import dataclasses
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from etils import epath

from jaxpain.errors import InputError, require_choice
from jaxpain.runtime import files

PROTOCOLS = ("subject", "loso", "video", "random_frames")
# Where things are, and what is made of the results. The rest decides what the results are.
NOT_IN_RESULTS = (
    "data.source",
    "data.dir",
    "data.layout",
    "data.beam",
    "eval.refit",
    "eval.groups",
    "eval.cut",
    "hosts.",
    "report.",
)


@dataclass
class Data:
    source: str = ""  # an archive's folder, a manifest, a built data set, or "synthetic"
    dir: str = ""  # built data sets and caches; TFDS's own folder by default
    layout: str = "unbc_mcmaster"  # which data set of `tfds build` to use if there is no source
    fps: float | None = None  # by default the videos' own, at most 30; 25 for UNBC
    beam: tuple[str, ...] = ()  # builds on Beam, with options such as runner=DirectRunner

    def folder(self) -> epath.Path:
        return files.absolute(
            self.dir or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
        )


@dataclass
class Model:
    backbone: str = "alexnet"
    weights: str = "pretrained"  # or "random", or a file
    width: float = 1.0  # a share of the backbone's channels, for random weights
    train_backbone: bool = True
    features: str | None = None  # "grid", or "embedding" as when Erekat's AlexNet is trained
    hidden: int = 1024
    layers: int = 2


@dataclass
class Train:
    epochs: int = 30
    lr: float = 1e-4
    dropout: float = 0.3
    l2: float = 1e-6  # lambda in Eq. 1
    alpha: float = 0.7  # in Eq. 1; at 1 there is no consistency term
    consistency: str = "variance"  # or "correlation"
    balance: float = 0.0  # at 1, every level of the score is sampled equally often
    batch_size: int | None = None  # by default one video a device


@dataclass
class Grid:
    """Erekat's Table 1."""

    lr: tuple[float, ...] = (1e-5, 1e-4)
    dropout: tuple[float, ...] = (0.3, 0.5)
    l2: tuple[float, ...] = (1e-6, 5e-6)


@dataclass
class Eval:
    protocol: str = "subject"
    folds: int = 5
    search: bool = True
    grid: Grid = field(default_factory=Grid)
    refit: bool = True  # ends by fitting `model/` on everyone
    groups: tuple[str, ...] = ()  # manifest columns to break the errors down by
    cut: float | None = None  # the leading scale's least score that counts as pain; 4 of 10


@dataclass
class Blinds:
    stretch: bool = True  # False feeds each strip at its own size
    shares: tuple[float, ...] = (1, 1, 1, 1)  # the mix of PSPI groups that under-sampling aims at
    k_min: int = 100
    k_max: int = 1000
    inca_folds: int = 10
    classifier: str = "knn"
    select_on_all: bool = False  # the paper's order: under-sample and select before any fold
    shuffle_labels: bool = False  # gives each video another's labels, for the audit


@dataclass
class Hosts:
    distributed: bool = False
    coordinator: str | None = None  # these three are detected on Cloud TPU, Slurm and Open MPI
    count: int | None = None
    index: int | None = None


@dataclass
class Report:
    photos: bool = False


@dataclass
class Config:
    method: str = "cnn_gru"
    scales: tuple[str, ...] = ("VAS", "SEN", "AFF", "OPI")  # the first leads; () is all there are
    seed: int = 0
    precision: str = "float32"
    data: Data = field(default_factory=Data)
    model: Model = field(default_factory=Model)
    train: Train = field(default_factory=Train)
    eval: Eval = field(default_factory=Eval)
    blinds: Blinds = field(default_factory=Blinds)
    hosts: Hosts = field(default_factory=Hosts)
    report: Report = field(default_factory=Report)


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """A config, or its JSON, as {"train.lr": 0.0001, ...}."""
    if isinstance(settings, Config):
        settings = dataclasses.asdict(settings)
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat


Rules = dict[str, tuple[Callable[[float], bool], str]]  # by what is wanted: a test, and its fields


def validate(config: Config) -> None:
    """Checks the settings that all methods share. Each method checks its own."""
    require_choice("precision", config.precision, ("float32", "bfloat16"))
    require_choice("eval.protocol", config.eval.protocol, PROTOCOLS)
    rules: Rules = {
        "at least 0": (lambda x: x >= 0, "seed"),
        "above 0": (lambda x: x > 0, "model.width"),
        "from 0.1 to 240": (lambda x: 0.1 <= x <= 240, "data.fps"),
        "at least 2": (lambda x: x >= 2, "eval.folds"),
    }
    require_numbers(config, rules)


def require_numbers(config: Config, rules: Rules) -> None:
    flat = flatten(config)
    for wanted, (holds, names) in rules.items():
        for name in names.split():
            values = flat[name] if isinstance(flat[name], tuple | list) else [flat[name]]
            for value in values or ["empty"]:
                is_number = isinstance(value, int | float) and math.isfinite(value)
                if value is not None and not (is_number and holds(value)):
                    raise InputError(
                        f"{name} is {value}. Set --config.{name} to a number {wanted}."
                    )
