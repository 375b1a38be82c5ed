"""One experiment: build the data, cross-validate, then fit a model on everyone."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from etils import epath

from jaxpain.config import Config
from jaxpain.data.dataset import Dataset
from jaxpain.data.source import Clip
from jaxpain.data.store import open_dataset, require_source
from jaxpain.errors import InputError, NewerFormat
from jaxpain.evaluation import baselines, groups, intervals, overlap, regions, runs, summary
from jaxpain.evaluation.baselines import Baselines, Measured
from jaxpain.evaluation.crossval import CrossValidation, Fold
from jaxpain.evaluation.details import held_out_curve, run_details
from jaxpain.evaluation.predictions import prediction_table
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.scoring import grimace_scores
from jaxpain.face.calibrate import LandmarkMap
from jaxpain.inference import calibration, storage
from jaxpain.methods import method_module
from jaxpain.methods.base import Method, Model
from jaxpain.runtime import files, hosts, locks, spreadsheets
from jaxpain.runtime.files import Settings
from jaxpain.runtime.progress import log


def run_experiment(config: Config, workdir: files.PathLike, data: Dataset | None = None) -> Run:
    """Runs `config` in `workdir`, or goes on with the same run there. `data` saves opening it."""
    config, folder = copy.deepcopy(config), files.absolute(workdir)
    check_inputs(config)
    kind = method_module(config.method).METHOD
    with locks.exclusive(folder) if hosts.is_first() else contextlib.nullcontext():
        earlier = runs.require_room(folder, external=False)
        hosts.barrier()
        if earlier and not runs.is_current(earlier):
            runs.clear_outdated(folder)
            earlier = None
        # A run keeps the defaults that it began with, so it resumes unchanged on other devices.
        defaults = _fill_in(config, kind.defaults() | (earlier["defaults"] if earlier else {}))
        data = data or hosts.first_then_rest(lambda: open_dataset(config.data))
        method = kind(config, data)
        summary.require_cut(config.eval.cut, method.scales[0])
        grouped = groups.chosen(config.eval.groups, [*data.videos, *data.refused])
        evaluation, record = CrossValidation(method, folder), runs.new_record(method, defaults)
        if earlier:
            runs.require_same_run(folder, earlier, record)
        to_points = calibration.landmark_map(data) if config.eval.refit else None
        hosts.barrier()
        if hosts.is_first():
            files.remove_partial(folder)
            files.write_json(folder / runs.CONFIG, record)
        devices = ", ".join(record["devices"])
        log.info(
            f"{len(data.videos)} videos, {len(set(data.subjects))} subjects, {len(data.frame):,} "
            f"frames. This run needs {evaluation.fit_count} fits, on {devices}."
        )
        evaluation.run(keep=functools.partial(_keep, folder, method, to_points, grouped))
        hosts.barrier()
        return Run(folder)


@hosts.stopping_together()
def check_inputs(config: Config) -> None:
    """Stops on a bad setting, a missing archive or missing weights, before any long work."""
    kind = method_module(config.method).METHOD
    kind.check(config)
    hosts.join(**vars(config.hosts))
    require_source(config.data)
    kind.require_weights(config)


def _fill_in(config: Config, defaults: Settings) -> Settings:
    """Sets the fields that are None, and returns which those were."""
    filled = {}
    for field, value in defaults.items():
        group, name = field.split(".")
        if getattr(getattr(config, group), name) is None:
            setattr(getattr(config, group), name, value)
            filled[field] = value
    return filled


def _keep(
    folder: epath.Path,
    method: Method,
    to_points: LandmarkMap | None,
    grouped: dict[str, Any],
    folds: list[Fold],
    fit: Callable[[], Model],
) -> None:
    """Writes the evaluation first, so that a failure in the last fit loses none of it."""
    if hosts.is_first():
        clips = overlap.clips_of(method.config.data, method.data)
        measured = _measured(method, clips)
        table = prediction_table(method, folds, measured)
        spreadsheets.write_csv(folder / runs.PREDICTIONS, table)
        details = {"predictions": len(table), **run_details(method, folds), "groups": grouped}
        files.write_json(folder / runs.DETAILS, details)
        files.write_json(folder / runs.METRICS, Run(folder).metrics)
    if not method.config.eval.refit:
        return
    hosts.barrier()
    if hosts.any_host(not _is_whole(folder / runs.MODEL))[0]:
        model = fit()
        if hosts.is_first():
            run = Run(folder)
            training = _training(method, run, clips or [], measured)
            training.regions = regions.importance(model, method.data, held_out_curve(method, folds))
            storage.save_model(folder / runs.MODEL, model, _card(method, run), to_points, training)


def _measured(method: Method, clips: list[Clip] | None) -> Measured:
    """What the baselines read of each video that the method scores."""
    if method.frame_level:
        return {}
    data, rows = method.data, map(method.data.rows, method.units.index)
    moved = np.array([baselines.movement(data.time[own], data.landmarks[own]) for own in rows])
    measured = {baselines.MOVEMENT: moved}
    if clips and not data.synthetic:  # it reads more of the head than a build stores
        cache = method.config.data.folder() / baselines.GRIMACE
        built = [_as_built(clips[video], data, video) for video in method.units.index]
        measured[baselines.GRIMACE] = grimace_scores(built, cache)
    return baselines.known(measured)


def _as_built(clip: Clip, data: Dataset, video: int) -> Clip:
    """With the build's track, which saves tracking again, and without a reference it refused."""
    segment = dataclasses.replace(clip.segment, track=data.track(video))
    reference = None if data.videos[video].reference is None else clip.reference
    return dataclasses.replace(clip, segment=segment, reference=reference)


def _training(method: Method, run: Run, clips: list[Clip], measured: Measured) -> storage.Training:
    fitted = {
        name: Baselines.fit(run.scale(name), run.rows(name).truth.to_numpy(), {})
        for name in run.metrics
    }
    for scale, truth in zip(method.scales, method.truth.T, strict=True):
        fitted[scale.name] = Baselines.fit(scale, truth, measured)
    return storage.Training(
        overlap.hashes(clips), {name: dataclasses.asdict(one) for name, one in fitted.items()}
    )


def _is_whole(model: epath.Path) -> bool:
    try:
        storage.load_model(model)
    except NewerFormat:
        raise
    except InputError:
        return False
    return True


def _card(method: Method, run: Run) -> storage.Card:
    data, widths = method.data, dict[str, dict[str, Any]]()
    for name in (name for name, figures in run.metrics.items() if "coverage" in figures):
        for way, residuals in summary.ways_of_scoring(run.rows(name)).items():
            widths.setdefault(way, {})[name] = intervals.width(residuals)
    return storage.Card(
        method=method.config.method,
        fps=data.fps,
        mean_shape=data.mean_shape,
        shortest_clip=int(data.lengths.min()),
        longest_clip=int(data.lengths.max()),
        widths=widths.get(summary.WITHOUT_REFERENCE, {}),
        reference_widths=widths.get(summary.WITH_REFERENCE, {}),
        synthetic=data.synthetic,
        partial_pspi=data.partial_pspi,
        notes=data.caveats,
    )
