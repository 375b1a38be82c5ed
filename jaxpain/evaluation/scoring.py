"""Scores a study's clips as `predict` does, and keeps what an evaluation needs of each."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from etils import epath

from jaxpain.data.source import Clip, Segment
from jaxpain.errors import InputError
from jaxpain.evaluation import baselines
from jaxpain.evaluation.details import PEAKS
from jaxpain.inference import built_in, storage
from jaxpain.inference.peaks import peaks
from jaxpain.inference.prediction import Prediction, failure
from jaxpain.inference.predictor import Predictor
from jaxpain.runtime import downloads, files, progress
from jaxpain.runtime.progress import log
from jaxpain.runtime.versions import code_version


@dataclass
class Scored:
    status: str
    scores: dict[str, float]  # empty if the clip was refused
    intervals: dict[str, list[float]]
    movement: float | None = None
    filmed: int = 0  # frames in the whole recording
    # The frames that were used: `frame` in the source's own numbering, `time`, and each curve.
    frames: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    peaks: list[int] = dataclasses.field(default_factory=list)  # of the leading scale, in `frames`
    landmarks: list = dataclasses.field(default_factory=list)  # at each peak


def score_clips(predictor: Predictor, clips: Sequence[Clip], cache: epath.Path) -> list[Scored]:
    """Each clip's result is kept in `cache`, so a repeated command scores only what is new."""
    saved = predictor.folder and storage.fingerprint(predictor.folder)
    model = files.digest(code_version(), code_version("inference"), saved)
    stamp = functools.cache(lambda recording: files.stamp(recording.files))

    def key(segment: Segment | None) -> list | None:
        if segment is None:
            return None
        recording = segment.recording
        return [stamp(recording), recording.fps, segment.start, segment.end, segment.face]

    paths = [
        cache / f"{files.digest(model, key(clip.segment), key(clip.reference))}.safetensors"
        for clip in clips
    ]
    found = {place: kept for place, path in enumerate(paths) if (kept := _read(path))}
    missing = [place for place in range(len(clips)) if place not in found]
    fresh = predictor.predict_clips([clips[place] for place in missing])
    for number, result in progress.bar("Scoring", fresh, len(missing)):
        place = missing[number]
        if isinstance(result, InputError):
            found[place] = Scored(failure(result), {}, {})
        else:
            found[place] = _kept(result)
            _write(paths[place], found[place])
    return [found[place] for place in range(len(clips))]


def grimace_scores(clips: Sequence[Clip], cache: epath.Path) -> np.ndarray:
    """The built-in model's score of each clip, or NaN. Its face models are never downloaded."""
    is_at_hand = all(map(downloads.is_present, downloads.FACE_MODELS))
    if not is_at_hand or any(clip.segment.recording.is_table for clip in clips):
        return np.full(len(clips), np.nan)
    log.info("Measuring grimace, as a baseline")
    scored = score_clips(Predictor(built_in.NAME), clips, cache)
    return np.array([one.scores.get(built_in.NAME) for one in scored], float)


def _kept(prediction: Prediction) -> Scored:
    scores = {name: score for name, score in prediction.scores.items() if score is not None}
    if not scores:
        return Scored(prediction.status, {}, {})
    used = (prediction.frames.left_out == "").to_numpy()
    frames = prediction.frames[used].drop(columns="face")
    frames, shapes = frames.select_dtypes("number"), prediction.landmarks[used].astype(float)
    lead = next(iter(scores))
    tops = peaks(frames[lead].to_numpy(), PEAKS) if lead in frames else np.zeros(0, int)
    return Scored(
        prediction.status,
        scores,
        {name: list(ends) for name, ends in prediction.intervals.items() if ends},
        baselines.movement(frames.time.to_numpy(), shapes),
        prediction.filmed,
        frames.reset_index(drop=True),
        tops.tolist(),
        shapes[tops].round(1).tolist(),
    )


def _write(path: epath.Path, scored: Scored) -> None:
    facts = files.plain(vars(scored) | {"frames": list(scored.frames)})
    columns = {f"column{n}": scored.frames[name] for n, name in enumerate(scored.frames)}
    text = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    files.write_arrays(path, columns | {"facts": text})


def _read(path: epath.Path) -> Scored | None:
    if (arrays := files.read_arrays(path)) is None:
        return None
    facts = json.loads(arrays["facts"].tobytes())
    columns = {name: arrays[f"column{n}"] for n, name in enumerate(facts["frames"])}
    return Scored(**facts | {"frames": pd.DataFrame(columns)})
