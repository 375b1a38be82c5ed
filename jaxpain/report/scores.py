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
from jaxpain.report import score_sheet
from jaxpain.runtime import downloads, files, progress
from jaxpain.runtime.progress import log
from jaxpain.runtime.versions import code_version

FAILED = "failed: "
NAMES_SHOWN = 10
OUTPUT = re.compile(r".*-[0-9a-f]{6}\.(frames\.csv|episodes\.csv|html|scored\.mp4)")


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

    paths = _expand(inputs, folder)
    downloads.fetch("face")  # missing face models or a bad reference are no fault of any input
    predictor.preprocessor(face)
    rest = predictor.rest(reference)
    model = files.digest(code_version(), storage.fingerprint(predictor.folder))
    settings = files.digest(
        code_version("inference", "report"), model, rest and rest.features, overlay, photos, face
    )
    rows: dict[str, list[list]] = {}
    try:
        for path in progress.bar("Scoring", paths):
            name, place, shown = _output_name(path), os.path.abspath(path), files.printable(path)
            outputs = [folder / f"{name}.{end}" for end in ("frames.csv", "episodes.csv", "html")]
            outputs += [folder / f"{name}.scored.mp4"] * (overlay and not decode.is_image(path))
            receipt = folder / score_sheet.RECEIPTS / f"{name}.json"
            key = files.digest(settings, files.stamp([path] * path.exists()))
            if (scores := _earlier(receipt, key, outputs)) is None:
                try:
                    prediction = predictor.predict(path, rest, face)
                except (InputError, OSError) as error:
                    names = [scale.name for scale in predictor.model.scales]
                    status = files.printable(f"{FAILED}{error}")
                    rows[place] = [[shown, scale, *[None] * 5, status] for scale in names]
                    continue
                scores = _scores(prediction)
                receipt.unlink(missing_ok=True)
                recording.write(path, prediction, predictor, photos, *outputs)
                files.write_json(receipt, {key: scores})
            rows[place] = [[shown, *row] for row in scores]
    finally:  # an interrupted batch keeps the scores that it has
        if rows:
            score_sheet.add(folder, model, rows)
    return score_sheet.table(rows), predictor.card.notes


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
    except InputError, KeyError, TypeError:
        return None


def _expand(inputs: Sequence[str], out: epath.Path) -> list[Path]:
    """Files as given, and the videos and images under each folder. The rest get a note."""
    paths: dict[str, Path] = {}
    for given in map(Path, inputs):
        found, skipped = list[Path](), list[str]()
        for path in sorted(given.rglob("*")):
            if (path.is_dir() and not path.is_symlink()) or _is_output(path, out):
                continue
            is_media = path.suffix.lower() in decode.IMAGE_SUFFIXES | decode.VIDEO_SUFFIXES
            if is_media and not path.name.startswith("."):
                found.append(path)
            else:
                skipped.append(path.relative_to(given).as_posix())
        if skipped:
            more = f" and {len(skipped) - NAMES_SHOWN} more" * (len(skipped) > NAMES_SHOWN)
            log.warning(
                f"Not scored in {given}, being hidden, links to folders, or not named as videos or "
                f"images: {', '.join(skipped[:NAMES_SHOWN])}{more}. To try one, give its own path."
            )
        for path in found or [given]:
            paths.setdefault(os.path.abspath(path), path)
    return list(paths.values())


def _is_output(path: Path, out: epath.Path) -> bool:
    """Whether an earlier command wrote it, where --out lies within a folder of inputs."""
    folder, here = os.path.abspath(out), Path(os.path.abspath(path))
    is_named_so = here.name == score_sheet.NAME or OUTPUT.fullmatch(here.name)
    return here.is_relative_to(folder) and bool(
        is_named_so or here.parent.name == score_sheet.RECEIPTS
    )


def _output_name(path: Path) -> str:
    """The input's own name and a mark of its place, so that no input overwrites another's."""
    stem = re.sub(r"[^\w.-]", "_", path.stem)[:60]
    return f"{stem}-{files.digest(os.path.abspath(path))[:6]}"
