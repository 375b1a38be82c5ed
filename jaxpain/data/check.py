"""What an archive or manifest holds, and every fault in it."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from jaxpain import scales
from jaxpain.data.frame_labels import FrameLabels
from jaxpain.data.readers.layouts import read_source
from jaxpain.data.source import Clip, Recording, Source, unlike_tables
from jaxpain.errors import InputError, fault_of
from jaxpain.face import judge
from jaxpain.face.measures import Measures
from jaxpain.runtime import files, outputs, progress, spreadsheets
from jaxpain.runtime.threads import parallel_map


@dataclass
class Findings:
    source: Source
    frames: int
    spread: pd.DataFrame  # a row for each scale
    faults: list[str]


def check(path: files.PathLike) -> Findings:
    """Reads every label and decodes every frame. It does not look for faces."""
    source = read_source(path)
    by_recording: dict[Recording, list[Clip]] = {}
    for clip in source.clips:
        by_recording.setdefault(clip.segment.recording, []).append(clip)
    measures: dict[Path, Measures] = {}
    inspect = partial(_inspect, measures)
    inspected = list(
        progress.bar("Checking", parallel_map(inspect, by_recording.values()), len(by_recording))
    )
    rests = {clip.reference.recording for clip in source.clips if clip.reference}
    unread = [fault_of(partial(_timeline, measures, rest)) for rest in rests - by_recording.keys()]
    scores = {
        str(scale): [clip.scores.get(scale.name, np.nan) for clip in source.clips]
        for scale in source.scales
    }
    pspi = np.concatenate([np.zeros(0), *(values for values, _ in inspected)])
    if not np.isnan(pspi).all():
        scores[f"{scales.label('PSPI', source.partial_pspi)} (frames)"] = list(pspi)
    rows = [
        (name, column.count(), column.isna().sum(), column.min(), column.median(), column.max())
        for name, column in (
            (name, pd.Series(values, dtype=float)) for name, values in scores.items()
        )
    ]
    spread = pd.DataFrame(rows, columns=["scale", "scores", "gaps", "least", "median", "most"])
    faults = source.faults + [fault for _, found in inspected for fault in found]
    faults += sorted(filter(None, unread)) + unlike_tables(dict(sorted(measures.items())))
    if not faults and not spread.scores.any():
        faults.append(
            f"{path} has no scores and no frame labels, so there is nothing to train on. Fill in "
            "a column such as VAS or 'Comfort 1-5'."
        )
    return Findings(source, len(pspi), spread, list(dict.fromkeys(faults)))


def write_study(path: files.PathLike, source: Source) -> None:
    """The study as it was read. A clip that runs to the end of its video has no `end`."""
    clips = source.clips
    columns = {
        "video": [clip.file or files.printable(clip.name) for clip in clips],
        "subject": [files.printable(clip.subject) for clip in clips],
        "start": [float(clip.segment.start) for clip in clips],
        "end": [clip.segment.end if clip.segment.end < math.inf else np.nan for clip in clips],
        **{s.name: [clip.scores.get(s.name, np.nan) for clip in clips] for s in source.scales},
    }
    if any(clip.segment.face for clip in clips):
        columns["face"] = [clip.segment.face or np.nan for clip in clips]
    spreadsheets.write_csv(path, pd.DataFrame(columns))
    outputs.mark(path)


def _inspect(measures: dict[Path, Measures], clips: list[Clip]) -> tuple[np.ndarray, list[str]]:
    """The PSPI of each frame of one recording's clips, and their faults."""
    pspi, faults = [np.zeros(0)], []
    pieces = clips[0].pieces
    for together in ([piece] for piece in pieces()) if pieces else [clips]:
        try:
            frames, times = _timeline(measures, together[0].segment.recording)
        except (InputError, OSError) as error:
            faults.append(str(error))
            continue
        for clip in together:
            try:
                inside = frames[(times >= clip.segment.start) & (times < clip.segment.end)]
                clip.segment.require_filmed(len(inside), times[-1])
                labels = clip.labels(len(frames)) if clip.labels else FrameLabels.blank([])
                pspi.append(labels.at(inside).pspi)
            except (InputError, OSError) as error:
                faults.append(str(error))
    return np.concatenate(pspi), faults


def _timeline(
    measures: dict[Path, Measures], recording: Recording
) -> tuple[np.ndarray, np.ndarray]:
    """The number and time of each frame. Checks its landmarks, or notes its `measures`."""
    landmarks = recording.landmarks() if recording.landmarks else {}
    listed = []
    for frame in recording.frames(lambda time: bool(landmarks)):
        listed.append((frame.index, frame.time))
        if frame.measured and frame.measured.verdict == judge.USED:
            measures[recording.path] = frame.measured.measures
        recording.require_inside(landmarks.get(frame.index), frame)
    recording.require_filmed(landmarks, frame.index)
    frames, times = zip(*listed, strict=True)
    return np.array(frames), np.array(times)
