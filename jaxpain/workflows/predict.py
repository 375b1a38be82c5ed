"""`jaxpain predict`: scores a batch of inputs, and writes a table and a page for each."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from etils import epath

from jaxpain import files, progress, spreadsheets
from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.workflows import recording
from jaxpain.workflows.predictor import Prediction, Predictor

COLUMNS = ["video", "scale", "score", "low", "high", "frames", "frames_with_face", "status"]
FAILED = "failed: "


def predict_all(
    run: files.PathLike,
    inputs: Sequence[str],
    out: files.PathLike,
    reference: str | None = None,
    overlay: bool = False,
    photos: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of scores.csv, and the model's caveats. A bad file gets a status that says so."""
    folder, predictor = files.absolute(out), Predictor(run)
    paths = _expand(inputs, folder)
    predictor.watcher()  # missing face models or a bad reference are no fault of any input
    rest = predictor.reference_features(reference)
    rows: list[list] = []
    try:
        for path in progress.bar("Scoring", paths):
            try:
                prediction = predictor.predict(path, rest)
            except (InputError, OSError) as error:
                names = [scale.name for scale in predictor.model.scales]
                rows += [[str(path), name, *[None] * 5, f"{FAILED}{error}"] for name in names]
                continue
            rows += _rows(path, prediction)
            name = _output_name(path)
            spreadsheets.write_csv(folder / f"{name}.frames.csv", prediction.frames.round(4))
            recording.page(path, prediction, predictor, photos).write(folder / f"{name}.html")
            if overlay and not decode.is_image(path):
                recording.write_overlay(path, prediction, predictor, folder / f"{name}.scored.mp4")
    finally:  # an interrupted batch keeps the scores that it has
        types = dict.fromkeys(COLUMNS[2:5], float) | dict.fromkeys(COLUMNS[5:7], "Int64")
        table = pd.DataFrame(rows, columns=COLUMNS).astype(types).round(3)
        if rows:
            spreadsheets.write_csv(folder / "scores.csv", table)
    return table, predictor.card.notes


def _rows(path: Path, prediction: Prediction) -> list[list]:
    counts = len(prediction.frames), prediction.frames_with_face
    return [
        [
            str(path),
            name,
            score,
            *(prediction.intervals[name] or (None, None)),
            *counts,
            prediction.status,
        ]
        for name, score in prediction.scores.items()
    ]


def _expand(inputs: Sequence[str], out: epath.Path) -> list[Path]:
    """Files as given, and the videos and images under each folder."""
    paths: list[Path] = []
    for given in map(Path, inputs):
        found = [
            path
            for path in sorted(given.rglob("*"))
            if path.suffix.lower() in decode.IMAGE_SUFFIXES | decode.VIDEO_SUFFIXES
            and not path.name.startswith(".")
            and not (path.name.endswith(".scored.mp4") and path.absolute().is_relative_to(out))
        ]
        paths += found or [given]
    return list(dict.fromkeys(paths))


def _output_name(path: Path) -> str:
    """The input's own name and a mark of its place, so that no input overwrites another's."""
    stem = re.sub(r"[^\w.-]", "_", path.stem)[:60]
    return f"{stem}-{files.digest(os.path.abspath(path))[:6]}"
