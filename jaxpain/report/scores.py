"""Scores a batch of inputs, and writes a table and a page for each."""

import functools
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from etils import epath

from jaxpain.data.readers.manifest import Entry
from jaxpain.data.source import Clip, Recording
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.inference import storage
from jaxpain.inference.inputs import read_inputs
from jaxpain.inference.prediction import Prediction, failure
from jaxpain.inference.predictor import Predictor
from jaxpain.report import score_sheet
from jaxpain.runtime import downloads, files, progress
from jaxpain.runtime.progress import log
from jaxpain.runtime.versions import code_version

OUTPUT = re.compile(r".*-[0-9a-f]{6}\.(frames\.csv|episodes\.csv|html|scored\.mp4)")


class _Job(NamedTuple):
    entry: Entry
    clip: Clip
    outputs: list[epath.Path]
    receipt: epath.Path
    key: str


def predict_all(
    run: files.PathLike,
    inputs: Sequence[str],
    out: files.PathLike,
    reference: str | None = None,
    overlay: bool = False,
    photos: bool = False,
    face: int | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of these inputs, and the model's caveats. A bad file gets a status that says so."""
    folder = files.absolute(out)
    score_sheet.require_own(folder)
    predictor = Predictor(run)
    from jaxpain.report import recording  # while the weights are copied to the device

    takes_tables = predictor.model.measures is not None
    if takes_tables and (overlay or photos):
        raise InputError("A face table has no pictures. Leave out --overlay and --photos.")
    entries = read_inputs(inputs, takes_tables, face, lambda path: _is_output(path, folder))
    if not takes_tables:  # missing face models or a bad reference are no fault of any input
        downloads.fetch("face")
    predictor.preprocessor(face)
    rest = predictor.rest(reference)
    model = files.digest(code_version(), predictor.folder and storage.fingerprint(predictor.folder))
    settings = files.digest(
        code_version("inference", "report"), model, rest and rest.features, overlay, photos
    )
    stamp = functools.cache(_stamp)
    scores: dict[Entry, list[list]] = {}
    jobs: list[_Job] = []
    for place, own in entries.items():
        for entry in own:
            if isinstance(clip := entry.clip, InputError):
                scores[entry] = failed_rows(predictor, str(clip))
                continue
            name = _output_name(place, clip, entry.cells is not None)
            outputs = [folder / f"{name}.{end}" for end in ("frames.csv", "episodes.csv", "html")]
            is_photograph = decode.is_image(clip.segment.recording.path)
            outputs += [folder / f"{name}.scored.mp4"] * (overlay and not is_photograph)
            receipt = folder / score_sheet.RECEIPTS / f"{name}.json"
            read = [stamp(one.recording) for one in (clip.segment, clip.reference) if one]
            key = files.digest(settings, read, _choices(clip))
            if earlier := _earlier(receipt, key, outputs):
                scores[entry] = earlier
            else:
                jobs.append(_Job(entry, clip, outputs, receipt, key))
    if not predictor.model.takes_reference and any(job.clip.reference for job in jobs):
        log.warning(f"A {predictor.card.method} model takes no reference, so none is used.")
    results = predictor.predict_clips([job.clip for job in jobs], rest)
    try:
        for number, result in progress.bar("Scoring", results, len(jobs)):
            entry, _, outputs, receipt, key = jobs[number]
            if isinstance(result, InputError):
                scores[entry] = failed_rows(predictor, str(result))
                continue
            receipt.unlink(missing_ok=True)
            recording.write(Path(entry.name), result, predictor, photos, *outputs)
            scores[entry] = score_rows(result)
            files.write_json(receipt, {key: scores[entry]})
    finally:  # an interrupted batch keeps the scores that it has
        if rows := _sheet_rows(entries, scores):
            score_sheet.add(folder, model, rows)
    return score_sheet.table(rows), predictor.card.notes


def _sheet_rows(
    entries: Mapping[str, list[Entry]], scores: Mapping[Entry, list[list]]
) -> score_sheet.Rows:
    rows: dict[str, list[list]] = {}
    for place, own in entries.items():
        for entry in own:
            cells = [] if entry.cells is None else [entry.cells]
            for row in scores.get(entry, []):
                rows.setdefault(place, []).append([entry.name, *row, *cells])
    return rows


def score_rows(prediction: Prediction) -> list[list]:
    """An input's rows of scores.csv, without its name."""
    counts = len(prediction.frames), prediction.frames_with_face
    rest = [*counts, prediction.status, *[[*prediction.summary.items()]] * bool(prediction.summary)]
    return [
        [name, score, *(prediction.intervals[name] or (None, None)), *rest]
        for name, score in prediction.scores.items()
    ]


def failed_rows(predictor: Predictor, fault: str) -> list[list]:
    """The same for an input that could not be read."""
    status = failure(fault)
    return [[scale.name, *[None] * 5, status] for scale in predictor.model.scales]


def _earlier(receipt: epath.Path, key: str, outputs: list[epath.Path]) -> list[list] | None:
    """The scores of an earlier command that had the same input, model and options."""
    try:
        return files.read_json(receipt, "")[key] if all(o.exists() for o in outputs) else None
    except InputError, KeyError, TypeError:
        return None


def _stamp(recording: Recording) -> str:
    return files.stamp(filter(os.path.exists, recording.files))


def _choices(clip: Clip) -> list:
    """What sets a row apart from another of the same file."""
    return [
        [os.path.abspath(one.recording.files[-1]), one.recording.fps, one.start, one.end, one.face]
        for one in (clip.segment, clip.reference)
        if one
    ]


def _is_output(path: Path, out: epath.Path) -> bool:
    """Whether an earlier command wrote it, where --out lies within a folder of inputs."""
    folder, here = os.path.abspath(out), Path(os.path.abspath(path))
    is_named_so = here.name == score_sheet.NAME or OUTPUT.fullmatch(here.name)
    return here.is_relative_to(folder) and bool(
        is_named_so or here.parent.name == score_sheet.RECEIPTS
    )


def _output_name(place: str, clip: Clip, is_listed: bool) -> str:
    """The input's own name and a mark of its place, so that no input overwrites another's."""
    segment = clip.segment
    stem = re.sub(r"[^\w.-]", "_", segment.recording.path.stem)[:60]
    if (segment.start, segment.end) != (0, math.inf):
        stem += f"_{segment.start:.10g}-{segment.end:.10g}".replace("inf", "end")
    return f"{stem}-{files.digest(place, *_choices(clip) * is_listed)[:6]}"
