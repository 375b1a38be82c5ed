"""Scores a batch of inputs, and writes a table and a page for each."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from etils import epath

from jaxpain.errors import InputError
from jaxpain.face import decode
from jaxpain.inference import storage
from jaxpain.inference.predictor import Prediction, Predictor
from jaxpain.runtime import downloads, files, progress, spreadsheets
from jaxpain.runtime.versions import code_version

COLUMNS = ["video", "scale", "score", "low", "high", "frames", "frames_with_face", "status"]
FAILED = "failed: "
RECEIPTS = ".scored"  # what a repeated command resumes from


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
    from jaxpain.report import recording  # while the weights are copied to the device

    paths = _expand(inputs, folder)
    downloads.fetch("face")  # missing face models or a bad reference are no fault of any input
    predictor.preprocessor()
    rest = predictor.rest(reference)
    model = storage.fingerprint(predictor.folder)
    settings = files.digest(
        code_version(),
        code_version("inference", "report"),
        model,
        rest and rest.features,
        overlay,
        photos,
    )
    rows: list[list] = []
    try:
        for path in progress.bar("Scoring", paths):
            name = _output_name(path)
            outputs = [folder / f"{name}.{end}" for end in ("frames.csv", "episodes.csv", "html")]
            outputs += [folder / f"{name}.scored.mp4"] * (overlay and not decode.is_image(path))
            receipt = folder / RECEIPTS / f"{name}.json"
            key = files.digest(settings, files.stamp([path] * path.exists()))
            if (scores := _earlier(receipt, key, outputs)) is None:
                try:
                    prediction = predictor.predict(path, rest)
                except (InputError, OSError) as error:
                    names = [scale.name for scale in predictor.model.scales]
                    rows += [[str(path), scale, *[None] * 5, f"{FAILED}{error}"] for scale in names]
                    continue
                scores = _scores(prediction)
                receipt.unlink(missing_ok=True)
                recording.write(path, prediction, predictor, photos, *outputs)
                files.write_json(receipt, {key: scores})
            rows += [[str(path), *row] for row in scores]
    finally:  # an interrupted batch keeps the scores that it has
        types = dict.fromkeys(COLUMNS[2:5], float) | dict.fromkeys(COLUMNS[5:7], "Int64")
        table = pd.DataFrame(rows, columns=COLUMNS).astype(types).round(3)
        if rows:
            spreadsheets.write_csv(folder / "scores.csv", table)
    return table, predictor.card.notes


def _scores(prediction: Prediction) -> list[list]:
    """An input's rows of scores.csv, without its name."""
    counts = len(prediction.frames), prediction.frames_with_face
    return [
        [name, score, *(prediction.intervals[name] or (None, None)), *counts, prediction.status]
        for name, score in prediction.scores.items()
    ]


def _earlier(receipt: epath.Path, key: str, outputs: list[epath.Path]) -> list[list] | None:
    """The scores of an earlier command that had the same input, model and options."""
    try:
        return files.read_json(receipt, "")[key] if all(o.exists() for o in outputs) else None
    except (InputError, KeyError, TypeError):
        return None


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
