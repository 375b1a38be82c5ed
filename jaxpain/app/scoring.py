"""Scores an upload by the code that `predict` uses, and keeps all that is long on disk."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxpain import scales
from jaxpain.app import playback
from jaxpain.app.uploads import Upload
from jaxpain.inference.faces import Box
from jaxpain.inference.prediction import Prediction
from jaxpain.inference.predictor import Predictor, Rest
from jaxpain.report import recording, score_sheet, scores
from jaxpain.runtime import files, spreadsheets

DOWNLOADS = ("frames.csv", "episodes.csv", "page.html")
CURVES, LANDMARKS = "curves.json", "landmarks.f32"
NOT_THE_CHOSEN_FACE = (
    "another face than the chosen one was followed, because people changed places. "
    "Choose it in the first frame, or cut the recording to begin where it is in view"
)


class Choice(NamedTuple):
    """The face that the user chose, and where they saw it."""

    face: int
    frame: int
    box: Box


@dataclass
class Scored:
    rows: list[list]  # of scores.csv, without the name
    shown: files.Settings  # on the page


def curve_scales(predictor: Predictor) -> list[scales.Scale]:
    """Those that the model may give a curve for, the leading one first."""
    model = predictor.model
    return list(model.curve_scales or dict.fromkeys([*model.scales, scales.PSPI]))


def label(predictor: Predictor, scale: str) -> str:
    return scales.label(scale, predictor.card.partial_pspi).replace("_", " ")


def score(predictor: Predictor, upload: Upload, rest: Rest | None, choice: Choice | None) -> Scored:
    prediction = predictor.predict(upload.path, rest, choice.face if choice else None)
    folder, size = files.as_path(upload.folder), playback.picture_size(upload.path)
    if choice and not choice.box.shows(prediction.landmarks[choice.frame], size):
        prediction = _refused(prediction, NOT_THE_CHOSEN_FACE)
    downloads = (folder / name for name in DOWNLOADS)
    recording.write(Path(upload.name), prediction, predictor, False, *downloads)
    files.write(folder / CURVES, json.dumps(files.plain(_curves(predictor, prediction, size))))
    with files.atomic(folder / LANDMARKS) as scratch:
        prediction.landmarks.astype("<f4").tofile(scratch)
    found = [
        {"label": label(predictor, name), "score": score, "interval": prediction.intervals[name]}
        for name, score in prediction.scores.items()
        if score is not None
    ]
    shown = {"scores": found, "summary": prediction.summary, "status": prediction.status}
    return Scored(scores.score_rows(prediction), files.plain(shown))


def write_sheet(predictor: Predictor, results: Mapping[str, Scored | str], path: Path) -> None:
    """scores.csv, from each name's scores or the reason why it failed."""

    def rows(result: Scored | str) -> list[list]:
        return result.rows if isinstance(result, Scored) else scores.failed_rows(predictor, result)

    named = {name: [[name, *row] for row in rows(result)] for name, result in results.items()}
    spreadsheets.write_csv(path, score_sheet.table(named))


def _refused(prediction: Prediction, reason: str) -> Prediction:
    """Keeps the landmarks, which show who was followed."""
    return replace(
        prediction,
        scores=dict.fromkeys(prediction.scores),
        intervals=dict.fromkeys(prediction.intervals),
        status=reason,
        frames=prediction.frames[["frame", "time", "face", "left_out"]],
        episodes=prediction.episodes[:0],
        summary={},
    )


def _curves(predictor: Predictor, prediction: Prediction, size: tuple[int, int]) -> files.Settings:
    frames = prediction.frames
    drawn = [scale.name for scale in curve_scales(predictor) if scale.name in frames]
    return {
        "size": size,
        "time": frames.time.to_numpy().round(6),
        "leftOut": frames.left_out.tolist(),
        "curves": {name: np.round(frames[name].to_numpy(float), 4) for name in drawn},
        "episodes": prediction.episodes.to_dict("records"),
    }
