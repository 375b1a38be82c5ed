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
from jaxpain.evaluation import groups, summary
from jaxpain.inference import storage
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
EXTERNAL = "external"  # the protocol of a saved model on other data
SPLIT_NOTES = {
    "random_frames": "Frames were split at random, so near copies of each test frame were trained "
    "on. The figure does not hold for new people.",
    "video": "Videos were split at random, so each test person was trained on. The figure does not "
    "hold for new people.",
}
FIX = "Repeat the command that made the run, to finish it."


def earlier_record(folder: epath.Path, flag: str = "--workdir") -> dict[str, Any] | None:
    """config.json of the run that has left results in `folder`, if one has."""
    has_results = any((folder / name).exists() for name in RESULTS)
    if not has_results and not (folder / CONFIG).exists():
        outputs.require_room_for_page(folder / REPORT, flag)
        return None
    fix = f"The folder holds files that may not be this run's, so give a new {flag}."
    record = files.read_json(folder / CONFIG, fix)
    if not (isinstance(record, dict) and {"format", "config", "versions"} <= record.keys()):
        raise outputs.refusal(folder / CONFIG, flag)
    files.require_format(folder / CONFIG, record, FORMAT)
    return record if has_results else None


def require_room(folder: epath.Path, external: bool) -> dict[str, Any] | None:
    """`earlier_record`, where neither a training run nor an evaluation replaces the other."""
    flag = "--out" if external else "--workdir"
    record = earlier_record(folder, flag)
    if record and (record["config"]["eval"]["protocol"] == EXTERNAL) != external:
        what = "a training run" if external else "the evaluation of a saved model"
        raise InputError(f"{folder} holds {what}. Give another {flag}.")
    return record


def training_run(model: files.PathLike) -> Run | None:
    """The run, if `model` names a whole one and not only its model."""
    folder = files.absolute(model)
    return Run(folder) if all((folder / name).exists() for name in (MODEL, DETAILS)) else None


def record_of(config: Settings) -> dict[str, Any]:
    """The part of config.json that does not depend on the data."""
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    return {
        "format": FORMAT,
        "code": code_version(),
        "config": config,
        "versions": {"python": platform.python_version(), **versions},
        "devices": devices.described(),
    }


def new_record(method: Method, defaults: Settings) -> dict[str, Any]:
    config, data = method.config, method.data
    split = filter(None, [SPLIT_NOTES.get(config.eval.protocol)])
    record = record_of(dataclasses.asdict(config)) | {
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
            "own_landmarks": data.own_landmarks,
            "tables": data.measures is not None,
            "synthetic": data.synthetic,
            "partial_pspi": data.partial_pspi,
        },
        "weights": method.encoder.key if method.encoder else "",
        "notes": [*data.notes, *split, *method.notes(config)],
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
    """A finished run, as `jaxpain.train` and `jaxpain.evaluate` return it.

    Attributes:
      metrics: the figures of metrics.json, by scale.
      predictions: the held-out rows of predictions.csv.
      refused: a row for each video that got no score, with the reason.
      folder: where the run is.
    """

    def __init__(self, folder: files.PathLike) -> None:
        self.folder = files.absolute(folder)
        self.record = files.read_json(self.folder / CONFIG, "Give the folder of a run.")
        files.require_format(self.folder / CONFIG, self.record, FORMAT)
        self.details = files.read_json(self.folder / DETAILS, FIX)
        self.config, self.data = self.record["config"], self.record["data"]
        self.notes: list[str] = self.record["notes"]
        self.protocol: str = self.config["eval"]["protocol"]
        self.refused = pd.DataFrame(
            self.details.get("refused", []), columns=["subject", "video", "reason", "scores"]
        )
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
        cuts = {name: self._cut(name) for name in self.predictions.scale.unique()}
        by_subject = self.protocol not in (EXTERNAL, *SPLIT_NOTES)
        found = summary.summarise(self.predictions, cuts, by_subject, self.record["format"] > 1)
        for name, figures in found.items():
            figures |= {"refused": len(self.refused), "label": self.label(name)}
            if self.output(name) != name:
                figures["output"] = self.output(name)
            if grouped := self.details.get("groups"):
                figures["by_group"] = {
                    heading: groups.by_group(self.rows(name), values, self.refused, cuts[name])
                    for heading, values in grouped.items()
                }
            figures["notes"] = self.notes
        return found

    def regions(self) -> dict[str, float]:
        """Where on the face the saved model looks, as far as that was measured."""
        if self.protocol == EXTERNAL:
            return self.record["model"]["regions"]
        has_model = (self.folder / MODEL / storage.DESCRIPTION).exists()
        return storage.read_training(self.folder / MODEL).regions if has_model else {}

    def _cut(self, scale: str) -> float:
        asked = self.config["eval"].get("cut")
        if asked is not None and scale == self.lead:
            return asked
        return summary.usual_cut(self.scale(scale), self.rows(scale).frame.notna().any())

    def output(self, scale: str) -> str:
        """The model's output that `scale` is compared with, which is usually the same scale."""
        return self.record.get("outputs", {}).get(scale, scale)

    def rows(self, scale: str | None = None) -> pd.DataFrame:
        return self.predictions[self.predictions.scale == (scale or self.lead)]

    def label(self, scale: str) -> str:
        return scales.label(scale, self.data["partial_pspi"])

    def scale(self, name: str) -> scales.Scale:
        listed = [*self.record.get("model", {}).get("scales", []), *self.data["scales"]]
        ranges = {scale["name"]: scales.Scale(**scale) for scale in listed}
        return {scales.PSPI.name: scales.PSPI, scales.PSPI_GROUP.name: scales.PSPI_GROUP, **ranges}[
            name
        ]
