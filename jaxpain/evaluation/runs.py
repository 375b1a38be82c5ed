"""A run's folder: claiming it for one config, and reading a finished one."""

import dataclasses
import functools
import importlib.metadata
import platform
from typing import Any

import pandas as pd
from etils import epath

from jaxpain import files, scales, spreadsheets
from jaxpain.config import NOT_IN_RESULTS, Config, flatten
from jaxpain.errors import InputError
from jaxpain.evaluation.summary import summarise

FORMAT = 1
CONFIG, PREDICTIONS, METRICS = "config.json", "predictions.csv", "metrics.json"
DETAILS, REPORT, MODEL = "details.json", "report.html", "model"
RESULTS = (PREDICTIONS, METRICS, DETAILS, REPORT, MODEL, "fits", "checkpoints")
PACKAGES = ("jaxpain", "jax", "flax", "optax", "numpy", "scipy", "scikit-learn")
SPLIT_NOTES = {
    "random_frames": "Frames were split at random, so near copies of each test frame were trained "
    "on. The figure does not hold for new people.",
    "video": "Videos were split at random, so each test person was trained on. The figure does not "
    "hold for new people.",
}
FIX = "Repeat the training command to finish the run."


def earlier_record(folder: epath.Path) -> dict[str, Any] | None:
    """config.json of the run that has left results in `folder`, if one has."""
    if not any((folder / name).exists() for name in RESULTS):
        return None
    fix = "The folder holds results that may be another run's, so give a new --workdir."
    record = files.read_json(folder / CONFIG, fix)
    files.require_format(folder / CONFIG, record, FORMAT)
    return record


def new_record(
    config: Config, data: dict[str, Any], weights: str, devices: list[str]
) -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    notes = [*data.pop("notes"), *filter(None, [SPLIT_NOTES.get(config.eval.protocol)])]
    if config.blinds.shuffle_labels:
        notes.append("Labels were shuffled between videos, so there was nothing true to learn.")
    return files.plain(
        {
            "format": FORMAT,
            "config": dataclasses.asdict(config),
            "data": data,
            "weights": weights,
            "notes": notes,
            "versions": {"python": platform.python_version(), **versions},
            "devices": devices,
        }
    )


def require_same_run(
    folder: files.PathLike, earlier: dict[str, Any], record: dict[str, Any]
) -> None:
    # A field that the earlier release lacked had its default.
    was = files.plain(flatten(Config())) | flatten(earlier["config"])
    changes = [
        f"{name} was {was[name]} and is now {value}"
        for name, value in flatten(record["config"]).items()
        if value != was[name] and not name.startswith(NOT_IN_RESULTS)
    ]
    if earlier["data"]["fingerprint"] != record["data"]["fingerprint"]:
        changes.append("the data has changed")
    if not changes and earlier["weights"] != record["weights"]:
        changes.append("the backbone's weights have changed")
    if changes:
        raise InputError(
            f"{folder} holds a different run: {'; '.join(changes)}. "
            "Give a new --workdir, or delete that folder."
        )


class Run:
    """A finished run."""

    def __init__(self, folder: files.PathLike) -> None:
        self.folder = files.absolute(folder)
        self.record = files.read_json(self.folder / CONFIG, "Give the folder of a run.")
        files.require_format(self.folder / CONFIG, self.record, FORMAT)
        self.config, self.data = self.record["config"], self.record["data"]
        self.notes: list[str] = self.record["notes"]
        self.protocol: str = self.config["eval"]["protocol"]
        self.details = files.read_json(self.folder / DETAILS, FIX)
        try:
            self.predictions = spreadsheets.read_csv(
                self.folder / PREDICTIONS, ("subject", "video", "scale")
            )
            if len(self.predictions) != self.details["predictions"]:
                raise ValueError("rows are missing")
        except (FileNotFoundError, ValueError) as error:
            raise InputError(
                f"{self.folder / PREDICTIONS} is missing or damaged ({error}). {FIX}"
            ) from None
        self.lead: str = self.predictions.scale.iloc[0]

    @functools.cached_property
    def metrics(self) -> dict[str, dict[str, Any]]:
        summary = summarise(self.predictions, by_subject=self.protocol not in SPLIT_NOTES)
        return {
            name: {**figures, "label": self.label(name), "notes": self.notes}
            for name, figures in summary.items()
        }

    def rows(self, scale: str | None = None) -> pd.DataFrame:
        return self.predictions[self.predictions.scale == (scale or self.lead)]

    def label(self, scale: str) -> str:
        return scales.label(scale, self.data["partial_pspi"])

    def scale(self, name: str) -> scales.Scale:
        ranges = {scale["name"]: scales.Scale(**scale) for scale in self.data["scales"]}
        return {scales.PSPI.name: scales.PSPI, scales.PSPI_GROUP.name: scales.PSPI_GROUP, **ranges}[
            name
        ]
