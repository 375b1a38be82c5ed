"""`jaxpain train`: build the data, cross-validate, refit on everyone, and write the report."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import jax
from etils import epath

from jaxpain import files, hosts, locks, spreadsheets
from jaxpain.config import Config, validate
from jaxpain.data.dataset import Dataset
from jaxpain.data.store import open_dataset, require_source
from jaxpain.errors import InputError, NewerFormat
from jaxpain.evaluation import runs
from jaxpain.evaluation.crossval import CrossValidation, Fold
from jaxpain.evaluation.details import run_details
from jaxpain.evaluation.predictions import prediction_table
from jaxpain.evaluation.runs import Run
from jaxpain.face.quality import Limits
from jaxpain.methods import method_module, storage
from jaxpain.methods.base import Method, Model
from jaxpain.models.backbones import require_weights
from jaxpain.progress import log
from jaxpain.report.run_report import write_report
from jaxpain.workflows.calibration import landmark_map


def train(config: Config, workdir: files.PathLike, data: Dataset | None = None) -> Run:
    """Runs `config` in `workdir`, or goes on with the same run there. `data` saves opening it."""
    config, folder = copy.deepcopy(config), files.absolute(workdir)
    check_inputs(config)
    with locks.exclusive(folder) if hosts.is_first() else contextlib.nullcontext():
        earlier = runs.earlier_record(folder)
        default_batch_size = config.method == "cnn_gru" and config.train.batch_size is None
        if default_batch_size:
            config.train.batch_size = _first_device_count(earlier)
        data = data or hosts.first_then_rest(lambda: open_dataset(config.data))
        method = method_module(config.method).METHOD(config, data)
        evaluation = CrossValidation(method, folder)
        record = _record(method)
        record["default_batch_size"] = default_batch_size
        if earlier:
            runs.require_same_run(folder, earlier, record)
        hosts.barrier()
        if hosts.is_first():
            files.remove_partial(folder)
            files.write_json(folder / runs.CONFIG, record)
        devices = ", ".join(record["devices"])
        log.info(
            f"{len(data.videos)} videos, {len(set(data.subjects))} subjects, {len(data.frame):,} "
            f"frames. This run needs {evaluation.fit_count} fits, on {devices}."
        )
        evaluation.run(keep=lambda folds, fit: _keep(folder, method, folds, fit))
        if hosts.is_first():
            write_report(Run(folder), config.report.photos)
        hosts.barrier()
        return Run(folder)


def check_inputs(config: Config) -> None:
    """Stops on a missing archive or missing weights, before any long work."""
    validate(config)
    method = method_module(config.method).METHOD
    hosts.join(config.hosts)
    require_source(config.data)
    if method.uses_backbone:
        require_weights(config.model.backbone, config.model.weights)


def _first_device_count(earlier: dict[str, Any] | None) -> int:
    """The default batch is fixed when a run starts, so it resumes unchanged on other devices."""
    if earlier and earlier["default_batch_size"]:
        return earlier["config"]["train"]["batch_size"]
    return jax.device_count()


def _record(method: Method) -> dict[str, Any]:
    data = method.data
    facts = {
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
        "notes": data.notes,
    }
    kinds = [device.device_kind for device in jax.devices()]
    devices = [f"{kinds.count(kind)} x {kind}" for kind in sorted(set(kinds))]
    return runs.new_record(
        method.config, facts, method.encoder.key if method.encoder else "", devices
    )


def _keep(folder: epath.Path, method: Method, folds: list[Fold], fit: Callable[[], Model]) -> None:
    """Writes the evaluation first, so that a failure in the last fit loses none of it."""
    if hosts.is_first():
        table = prediction_table(method, folds)
        spreadsheets.write_csv(folder / runs.PREDICTIONS, table)
        files.write_json(
            folder / runs.DETAILS, {"predictions": len(table), **run_details(method, folds)}
        )
        files.write_json(folder / runs.METRICS, Run(folder).metrics)
    if not method.config.eval.refit:
        return
    hosts.barrier()
    if hosts.any_host(not _is_whole(folder / runs.MODEL))[0]:
        model = fit()
        if hosts.is_first():
            storage.save_model(folder / runs.MODEL, model, _card(method, Run(folder)))
    if hosts.is_first() and method.data.own_landmarks and not method.data.synthetic:
        try:
            landmark_map(folder / runs.MODEL, lambda: method.data)
        except InputError as error:
            log.warning(f"The model cannot score new videos yet. {error}")


def _is_whole(model: epath.Path) -> bool:
    try:
        storage.load_model(model)
    except NewerFormat:
        raise
    except InputError:
        return False
    return True


def _card(method: Method, run: Run) -> storage.Card:
    data = method.data
    return storage.Card(
        method=method.config.method,
        fps=data.fps,
        mean_shape=data.mean_shape,
        shortest_clip=int(data.lengths.min()),
        longest_clip=int(data.lengths.max()),
        limits=Limits.of(data.landmarks, data.brightness),
        half_widths={name: m["half_width"] for name, m in run.metrics.items() if "half_width" in m},
        needs_landmark_map=data.own_landmarks and not data.synthetic,
        synthetic=data.synthetic,
        partial_pspi=data.partial_pspi,
        notes=data.caveats,
    )
