"""A run's folder: claiming it for one config, and reading a finished one."""

import dataclasses
import functools
import importlib.metadata
import platform
from typing import Any

import pandas as pd
from etils import epath

from jaxpain import scales
from jaxpain.config import NOT_IN_RESULTS, flatten
from jaxpain.errors import InputError
from jaxpain.evaluation.summary import summarise
from jaxpain.methods.base import Method
from jaxpain.runtime import devices, files, hosts, outputs, spreadsheets
from jaxpain.runtime.files import Settings
from jaxpain.runtime.progress import log
from jaxpain.runtime.versions import code_version

FORMAT = 2
CONFIG, PREDICTIONS, METRICS = "config.json", "predictions.csv", "metrics.json"
DETAILS, REPORT, MODEL = "details.json", "report.html", "model"
FITS, CHECKPOINTS = "fits", "checkpoints"
RESULTS = (PREDICTIONS, METRICS, DETAILS, REPORT, MODEL, FITS, CHECKPOINTS)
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
    has_results = any((folder / name).exists() for name in RESULTS)
    if not has_results and not (folder / CONFIG).exists():
        outputs.require_room_for_page(folder / REPORT, "--workdir")
        return None
    fix = "The folder holds files that may not be this run's, so give a new --workdir."
    record = files.read_json(folder / CONFIG, fix)
    if not (isinstance(record, dict) and {"format", "config", "versions"} <= record.keys()):
        raise outputs.refusal(folder / CONFIG, "--workdir")
    files.require_format(folder / CONFIG, record, FORMAT)
    return record if has_results else None


def new_record(method: Method, defaults: Settings) -> dict[str, Any]:
    config, data = method.config, method.data
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    split = filter(None, [SPLIT_NOTES.get(config.eval.protocol)])
    record = {
        "format": FORMAT,
        "code": code_version(),
        "config": dataclasses.asdict(config),
        "defaults": defaults,
        "data": {
            "layout": data.layout,
            "folder": str(data.folder),
            "fingerprint": data.fingerprint,
            "subjects": len(set(data.subjects)),
            "videos": len(data.videos),
            "frames": len(data.frame),
            "fps": data.fps,
            "scales": [dataclasses.asdict(scale) for scale in data.scales.values()],
            "synthetic": data.synthetic,
            "partial_pspi": data.partial_pspi,
        },
        "weights": method.encoder.key if method.encoder else "",
        "notes": [*data.notes, *split, *method.notes(config)],
        "versions": {"python": platform.python_version(), **versions},
        "devices": devices.described(),
    }
    return files.plain(record)


def is_current(record: dict[str, Any]) -> bool:
    return record.get("code") == code_version()


def clear_outdated(folder: epath.Path) -> None:
    """Drops what another version of the code left of an unfinished run. A finished one stays."""
    if (folder / DETAILS).exists():
        raise InputError(
            f"{folder} was finished by another version of jaxpain, whose numbers may differ. "
            "`jaxpain report` and `jaxpain predict` still open it. To train with this version, "
            "give a new --workdir."
        )
    log.info(f"{folder} was begun by another version of jaxpain, so its fits are made again.")
    for name in (FITS, CHECKPOINTS):
        if hosts.is_first() and (folder / name).exists():
            (folder / name).rmtree()


def require_same_run(
    folder: files.PathLike, earlier: dict[str, Any], record: dict[str, Any]
) -> None:
    was = flatten(earlier["config"])
    changes = [
        f"{name} was {was.get(name)} and is now {value}"
        for name, value in flatten(record["config"]).items()
        if value != was.get(name) and not name.startswith(NOT_IN_RESULTS)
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
    """A finished run, as `jaxpain.train` returns it.

    Attributes:
      metrics: the figures of metrics.json, by scale.
      predictions: the held-out rows of predictions.csv.
      folder: where the run is.
    """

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
        summary = summarise(
            self.predictions,
            self.protocol not in SPLIT_NOTES,
            widths_vary=self.record["format"] > 1,
        )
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
