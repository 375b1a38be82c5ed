"""A saved model on a study that it was not trained on. It leaves what a run leaves."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from etils import epath

import jaxpain
from jaxpain.data import dataset
from jaxpain.data.build import SYNTHETIC_NOTE
from jaxpain.data.frame_labels import FrameLabels
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.source import Clip, Source
from jaxpain.errors import InputError, first_few, raise_faults
from jaxpain.evaluation import baselines, details, groups, overlap, pairings, predictions, runs
from jaxpain.evaluation.baselines import Baselines, Measured
from jaxpain.evaluation.pairings import Pairing
from jaxpain.evaluation.runs import Run
from jaxpain.evaluation.scoring import Scored, grimace_scores, score_clips
from jaxpain.evaluation.summary import INTERVAL, require_cut
from jaxpain.inference import storage
from jaxpain.inference.predictor import Predictor
from jaxpain.runtime import downloads, files, locks, spreadsheets
from jaxpain.runtime.progress import log
from jaxpain.scales import PSPI

UNKNOWN_RECORDINGS = (
    "The model keeps no hashes of its training recordings, so it was not checked that these videos "
    "are new to it. Train it again from its videos to have that checked."
)
OWN_CONSTANT = (
    "The model keeps no baseline of its own, so the baseline is the best constant of these videos."
)
OTHER_PSPI = "The model and these labels do not sum the same action units into their PSPI."
GIVEN_LANDMARKS = "landmarks as given"  # in a status
Results = list[tuple[Clip, Scored]]


def evaluate_model(
    model: files.PathLike,
    location: files.PathLike,
    out: files.PathLike,
    group_by: Sequence[str] = (),
    cut: float | None = None,
) -> Run:
    predictor, source, folder = jaxpain.load(model), _read(location), files.absolute(out)
    outputs = predictor.model.scales
    paired = pairings.of_videos(outputs, source)
    names = {pairing.scale.name for pairing in paired}
    clips = [clip for clip in source.clips if clip.labels or names & clip.scores.keys()]
    if not clips:
        raise pairings.mismatch(outputs, source, location)
    require_cut(cut, paired[0].scale if paired else PSPI)
    grouped = groups.chosen(group_by, clips)
    training = storage.read_training(predictor.folder) if predictor.folder else storage.Training()
    overlap.require_unseen(clips, training.recordings, location)
    trained = runs.training_run(model)
    if not all(one.is_table or one.landmarks for one in source.segments()):
        downloads.fetch("face")  # now, so that no video is blamed if it is missing

    runs.require_room(folder, external=True)
    with locks.exclusive(folder):
        config = {
            "method": predictor.card.method,
            "data": {"source": files.absolute(location).as_posix()},
            "eval": {"protocol": runs.EXTERNAL, "groups": list(grouped), "cut": cut},
        }
        record = runs.record_of(config)
        if not (folder / runs.CONFIG).exists():  # marks the folder as ours, should this be stopped
            files.write_json(folder / runs.CONFIG, record)
        if not paired and not _has_frame_curve(predictor, clips, folder / runs.FITS):
            raise pairings.mismatch(outputs, source, location)
        every = [*zip(clips, score_clips(predictor, clips, folder / runs.FITS), strict=True)]
        scored = [(clip, one) for clip, one in every if one.scores]
        if not scored:
            statuses = first_few([f"{clip.name} ({one.status})" for clip, one in every])
            raise InputError(f"No video of {location} got a score: {statuses}. Check the videos.")
        tables = dict(_tables(paired, scored, training, _measured(scored, training, folder)))
        if not tables:
            raise pairings.mismatch(outputs, source, location)
        table = predictions.finished(pd.concat(tables.values()), clips)
        record |= {
            "data": _data(source, every, list(tables)),
            "model": _model(predictor, training, trained),
            "outputs": {pairing.scale.name: pairing.output for pairing in tables},
            "notes": _notes(predictor, source, clips, list(tables), training, trained),
        }
        shown = _details(every, next(iter(tables)), table) | {"groups": grouped}
        return _write(folder, record, table, shown)


def _read(location: files.PathLike) -> Source:
    path = files.absolute(location)
    if path.is_dir() and (path / dataset.DESCRIPTION).exists():
        raise InputError(
            f"{location} is a built data set, and a model is evaluated on the recordings "
            "themselves. Give the archive's folder or the manifest."
        )
    source = read_source(location)
    for line in source.reading():
        log.info(line)
    raise_faults(source.faults)
    return source


def _has_frame_curve(predictor: Predictor, clips: list[Clip], cache: epath.Path) -> bool:
    """Tried on one clip, so that the wrong model is refused before a whole archive is scored."""
    (first,) = score_clips(predictor, clips[:1], cache)
    return not first.scores or not pairings.CURVES.isdisjoint(first.frames.columns)


def _measured(scored: Results, training: storage.Training, folder: epath.Path) -> Measured:
    """What the model's baselines read of each video."""
    measured = {baselines.MOVEMENT: np.array([one.movement for _, one in scored], float)}
    if any(baselines.GRIMACE in kept["lines"] for kept in training.baselines.values()):
        clips = [clip for clip, _ in scored]
        measured[baselines.GRIMACE] = grimace_scores(clips, folder / runs.FITS)
    return baselines.known(measured)


def _tables(
    paired: list[Pairing], scored: Results, training: storage.Training, measured: Measured
) -> Iterator[tuple[Pairing, pd.DataFrame]]:
    """The rows of predictions.csv for each pairing that has some: videos first, then frames."""

    def rows(pairing: Pairing, table: pd.DataFrame, measured: Measured) -> pd.DataFrame:
        scale, truth = pairing.scale, table.truth.to_numpy()
        fitted = None
        if pairing.same_scale:
            kept = training.baselines.get(scale.name)
            fitted = Baselines(**kept) if kept else Baselines.fit(scale, truth, {})
        table = predictions.rows(table.assign(fold=0), scale, fitted, measured)
        return table.dropna(subset=["truth", "prediction"])

    videos = pd.DataFrame([(c.subject, c.name) for c, _ in scored], columns=["subject", "video"])
    for pairing in paired:
        table = videos.assign(
            frame=None,
            truth=[clip.scores.get(pairing.scale.name, np.nan) for clip, _ in scored],
            prediction=[one.scores[pairing.output] for _, one in scored],
        )
        ends = [one.intervals.get(pairing.output, [np.nan] * 2) for _, one in scored]
        if pairing.same_scale and np.isfinite(ends).any():
            table[list(INTERVAL)] = np.round(ends, 6)
        if table.truth.notna().any():
            yield pairing, rows(pairing, table, measured)

    if labelled := [(clip, one) for clip, one in scored if clip.labels]:
        parts = [c.labels(s.filmed).at(s.frames.frame.to_numpy()) for c, s in labelled if c.labels]
        labels = FrameLabels(
            **{k: np.concatenate([vars(p)[k] for p in parts]) for k in vars(parts[0])}
        )
        frames = pd.concat([one.frames for _, one in labelled], ignore_index=True)
        counts = [len(one.frames) for _, one in labelled]
        names = {
            "subject": np.repeat([clip.subject for clip, _ in labelled], counts),
            "video": np.repeat([clip.name for clip, _ in labelled], counts),
            "frame": frames.frame,
        }
        taken = {pairing.scale.name for pairing in paired}
        for pairing, truth in pairings.of_frames(frames.columns, labels).items():
            if pairing.scale.name not in taken:
                table = pd.DataFrame(names | {"truth": truth, "prediction": frames[pairing.output]})
                yield pairing, rows(pairing, table, {})


def _data(source: Source, every: Results, paired: list[Pairing]) -> dict[str, Any]:
    scored = [(clip, one) for clip, one in every if one.scores]
    content = [
        (clip.subject, clip.name, clip.scores, overlap.hashes([clip])) for clip in source.clips
    ]
    return {
        "layout": source.layout,
        "fingerprint": files.digest(content),
        "subjects": len({clip.subject for clip, _ in scored}),
        "videos": len(scored),
        "frames": sum(len(one.frames) for _, one in scored),
        "fps": source.fps,
        "scales": [dataclasses.asdict(pairing.scale) for pairing in paired],
        "own_landmarks": any(GIVEN_LANDMARKS in one.status for _, one in scored),
        "tables": source.has_tables,
        "synthetic": source.synthetic,
        "partial_pspi": source.partial_pspi,
    }


def _model(predictor: Predictor, training: storage.Training, run: Run | None) -> dict[str, Any]:
    return {
        "folder": predictor.folder and str(predictor.folder),
        "scales": [dataclasses.asdict(scale) for scale in predictor.model.scales],
        "fps": predictor.card.fps,
        "checked_unseen": bool(training.recordings),
        "regions": training.regions,
        "features": run and run.details.get("features", "embedding"),
        "config": run and run.config,
        "data": run and {key: run.data[key] for key in ("subjects", "videos")},
    }


def _notes(
    predictor: Predictor,
    source: Source,
    clips: list[Clip],
    paired: list[Pairing],
    training: storage.Training,
    run: Run | None,
) -> list[str]:
    notes = []
    earlier = {name.casefold() for name in run.details["videos"]["subject"]} if run else set()
    if both := sorted({clip.subject for clip in clips if clip.subject.casefold() in earlier}):
        notes.append(
            f"Subject names that the model's training data also has ({len(both)}). If they are "
            f"the same people, the figures do not hold for new people: {first_few(both)}."
        )
    own = [pairing.scale.name for pairing in paired if pairing.same_scale]
    notes += [UNKNOWN_RECORDINGS] * bool(own and not training.recordings)
    notes += [OWN_CONSTANT] * any(name not in training.baselines for name in own)
    differs = predictor.card.partial_pspi != source.partial_pspi
    notes += [OTHER_PSPI] * (differs and any(name.startswith(PSPI.name) for name in own))
    notes += pairings.unmatched(predictor.model.scales, source)
    notes += [SYNTHETIC_NOTE] * source.synthetic + source.notes + predictor.card.notes
    return list(dict.fromkeys(notes))


def _details(every: Results, lead: Pairing, table: pd.DataFrame) -> dict[str, Any]:
    scored = {(clip.subject, clip.name): one for clip, one in every if one.scores}
    highest = table[table.scale == lead.scale.name].groupby(["subject", "video"]).truth.max()
    timelines = [
        {
            "video": video,
            "scale": lead.scale.name,
            "truth": truth,
            "time": one.frames.time.to_numpy().round(3),
            "scores": one.frames[lead.output].to_numpy().round(3),
            "peaks": one.peaks,
            "landmarks": one.landmarks,
        }
        for (subject, video), truth in details.spread(highest).items()
        if lead.output in (one := scored[subject, video]).frames
    ]
    return {
        "predictions": len(table),
        "videos": {
            "subject": [subject for subject, _ in scored],
            "video": [video for _, video in scored],
            "frames": [len(one.frames) for one in scored.values()],
        },
        "refused": [details.refusal(clip, one.status) for clip, one in every if not one.scores],
        "timelines": timelines,
    }


def _write(
    folder: epath.Path, record: dict[str, Any], table: pd.DataFrame, shown: dict[str, Any]
) -> Run:
    (folder / runs.DETAILS).unlink(missing_ok=True)  # without it the folder is no finished run
    files.write_json(folder / runs.CONFIG, record)
    spreadsheets.write_csv(folder / runs.PREDICTIONS, table)
    files.write_json(folder / runs.DETAILS, shown)
    run = Run(folder)
    files.write_json(folder / runs.METRICS, run.metrics)
    return run
