"""Builds a data set: makes the records that are missing, then joins them with the labels."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from etils import epath

from jaxpain.data import dataset, records
from jaxpain.data.frame_labels import FrameLabels
from jaxpain.data.records import Record
from jaxpain.data.source import Clip, Recording, Segment, Source, unlike_tables
from jaxpain.errors import InputError, fault_of, first_few, raise_faults
from jaxpain.face import judge
from jaxpain.face.landmarks import Shapes, align, fixed_mean_shape, is_face
from jaxpain.face.measures import Measures
from jaxpain.face.register import Registration
from jaxpain.runtime import files, progress
from jaxpain.runtime.threads import parallel_map
from jaxpain.runtime.versions import code_version

SYNTHETIC_NOTE = (
    "The data is synthetic: drawn faces, not people. The scores say nothing about pain."
)
Runner = Callable[[Sequence[Callable[[], None]]], None]


def on_threads(jobs: Sequence[Callable[[], None]]) -> None:
    faults = progress.bar("Finding faces", parallel_map(fault_of, jobs, ahead=len(jobs)), len(jobs))
    raise_faults([fault for fault in faults if fault])


def on_beam(runner: Any, options: Any, jobs: Sequence[Callable[[], None]]) -> None:
    import apache_beam as beam

    with beam.Pipeline(runner, options) as pipeline:
        _ = pipeline | beam.Create(jobs) | beam.Map(lambda job: job())


class Build:
    def __init__(self, source: Source) -> None:
        self._source, self._segments = source, source.segments()
        self._keys: dict[Segment, str] = {}
        for recording, segments in self._segments.items():
            inputs = (code_version("face", "data"), source.fps, files.stamp(recording.files))
            for one in segments:
                self._keys[one] = files.digest(*inputs, recording.fps, one.start, one.end, one.face)
        rows = [
            (
                clip.subject,
                clip.name,
                clip.scores,
                clip.columns,
                files.stamp(clip.label_files),
                self._keys[clip.segment],
                clip.reference and self._keys[clip.reference],
            )
            for clip in source.clips
        ]
        #: Changes when the code does, or anything that the build reads.
        self.stamp = files.digest([str(scale) for scale in source.scales], source.synthetic, rows)

    def write(self, folder: epath.Path, cache: epath.Path, run: Runner = on_threads) -> None:
        """Keeps each segment's record in `cache`, from where a later build takes it."""
        source = self._source
        self._mean_shape = _mean_shape(source)
        self._paths = {
            segment: cache / f"{files.digest(key, self._mean_shape)}{records.SUFFIX}"
            for segment, key in self._keys.items()
        }
        self._make_records(run)
        clips, refused, notes = self._usable()
        used = [segment for clip in clips for segment in (clip.segment, clip.reference) if segment]
        tables = {s.recording.path: self._record(s).measures for s in used if s.recording.is_table}
        raise_faults(unlike_tables(tables))
        references = list({clip.reference: clip for clip in clips if clip.reference}.values())
        if references:
            rests = [Clip(c.subject, c.name, {}, c.reference) for c in references if c.reference]
            self._join(folder / dataset.REFERENCES, rests, {}, [], [])
        places = {clip.reference: place for place, clip in enumerate(references)}
        self._join(folder, clips, places, refused, notes)

    def _make_records(self, run: Runner) -> None:
        register, jobs = Registration(self._mean_shape), []
        for recording, segments in self._segments.items():
            paths = {segment: self._paths[segment] for segment in segments}
            if missing := {s: path for s, path in paths.items() if not records.read_record(path)}:
                jobs.append(
                    partial(records.write_records, recording, missing, self._source.fps, register)
                )
        run(jobs)

    def _record(self, segment: Segment) -> Record:
        if (record := records.read_record(self._paths[segment])) is None:
            raise InputError(f"{self._paths[segment]} vanished during the build. Repeat it.")
        return record

    def _usable(self) -> tuple[list[Clip], list[dataset.Refused], list[str]]:
        """The clips that `predict` would score, those that it would not, and notes on both."""
        clips, refused, verdicts = [], [], Counter[str]()
        listed: dict[str, list[str]] = {}
        for clip in self._source.clips:
            record = self._record(clip.segment)
            if reason := _refusal(record):
                listed.setdefault(f"Left out ({reason})", []).append(clip.name)
                facts = clip.subject, clip.name, clip.scores, clip.columns
                refused.append(dataset.Refused(*facts, reason))
                continue
            if record.saw_others:
                listed.setdefault("Other people were in view", []).append(clip.name)
            rest = clip.reference and self._record(clip.reference)
            if rest and (reason := _refusal(rest) or _mismatch(record, rest)):
                listed.setdefault(f"Scored without its reference ({reason})", []).append(clip.name)
                clip = dataclasses.replace(clip, reference=None)
            clips.append(clip)
            verdicts += record.verdicts
        notes = [f"{what}: {first_few(names)}." for what, names in listed.items()]
        if not clips:
            raise InputError(
                f"No video shows a face that can be read. {' '.join(notes)} "
                "Check that the faces are lit, uncovered and turned to the camera."
            )
        if unused := [f"{n:,} ({why})" for why, n in verdicts.items() if why != judge.USED]:
            notes.append(f"Frames left out, of {verdicts.total():,}: {', '.join(unused)}.")
        return clips, refused, notes

    def _join(
        self,
        folder: epath.Path,
        clips: list[Clip],
        references: Mapping[Any, int],
        refused: list[dataset.Refused],
        notes: list[str],
    ) -> None:
        videos, parts, faults = [], [], []
        for clip in clips:
            record, path = self._record(clip.segment), self._paths[clip.segment]
            try:
                labels = clip.labels(record.filmed) if clip.labels else FrameLabels.blank([])
            except InputError as error:
                faults.append(str(error))
                continue
            parts.append(vars(labels.at(record.rows["frame"])) | record.rows)
            files.link(path, folder / path.name)
            facts = (
                len(record.rows["frame"]),
                path.name,
                record.pixels,
                references.get(clip.reference),
                clip.columns,
                len(np.unique(record.rows["frame"])) == record.verdicts[judge.USED],
            )
            videos.append(dataset.Video(clip.subject, clip.name, clip.scores, *facts))
        raise_faults(list(dict.fromkeys(faults)))
        index = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        files.write_arrays(folder / dataset.INDEX, index)
        source, measures = self._source, record.measures
        description = {
            "format": dataset.FORMAT,
            "layout": source.layout,
            "stamp": self.stamp,
            "fps": source.fps,
            "scales": [dataclasses.asdict(scale) for scale in source.scales],
            "mean_shape": self._mean_shape,
            "own_landmarks": bool(measures) or any(c.segment.recording.landmarks for c in clips),
            "measures": measures and dataclasses.asdict(measures),
            "synthetic": source.synthetic,
            "partial_pspi": source.partial_pspi,
            "caveats": [SYNTHETIC_NOTE] * source.synthetic + source.notes + _table_notes(measures),
            "notes": notes,
            "videos": [dataclasses.asdict(video) for video in videos],
            "refused": [dataclasses.asdict(video) for video in refused],
        }
        files.write_json(folder / dataset.DESCRIPTION, description)  # last: it marks the end


def _table_notes(measures: Measures | None) -> list[str]:
    if measures is None:
        return []
    return [f"The data is tables of {measures.tool}, without video, so no backbone is used."]


def _refusal(record: Record) -> str | None:
    return judge.refusal(record.verdicts) or (None if record.rows["frame"].size else judge.NO_FACE)


def _mismatch(record: Record, rest: Record) -> str | None:
    frames = len(record.rows["frame"])
    return "someone else" if judge.is_someone_else(record.looks, rest.looks, frames) else None


def _mean_shape(source: Source) -> Shapes:
    def aligned(recording: Recording) -> tuple[np.ndarray, int]:
        found = recording.landmarks().values() if recording.landmarks else []
        shapes = np.array([*found], np.float32).reshape(-1, *fixed_mean_shape().shape)
        shapes = shapes[is_face(shapes)].astype(float)
        return align(shapes).sum(axis=0), len(shapes)

    recordings = list(source.segments()) if source.has_own_mean_shape else []
    sums = [aligned(recording) for recording in progress.bar("Reading landmarks", recordings)]
    count = sum(count for _, count in sums)
    return np.sum([total for total, _ in sums], axis=0) / count if count else fixed_mean_shape()
