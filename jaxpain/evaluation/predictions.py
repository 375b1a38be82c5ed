"""The table of held-out predictions, which every figure of a run is derived from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from jaxpain.evaluation.crossval import Fold
from jaxpain.evaluation.summary import WITHOUT_REFERENCE
from jaxpain.methods.base import Method
from jaxpain.scales import PSPI, PSPI_GROUP, Scale, has_fractions

COLUMNS = [
    "subject",
    "video",
    "frame",
    "fold",
    "scale",
    "truth",
    "prediction",
    "rounded",
    "baseline",
]


def prediction_table(method: Method, folds: list[Fold]) -> pd.DataFrame:
    parts = [part for number, fold in enumerate(folds) for part in _rows(method, fold, number)]
    table = pd.concat(parts).dropna(subset="truth").astype({"frame": "Int64"})
    order = {scale.name: place for place, scale in enumerate([*method.scales, PSPI])}
    table = table.sort_index(kind="stable").sort_values(
        "scale", key=lambda c: c.map(order), kind="stable"
    )
    optional = table.columns.intersection([WITHOUT_REFERENCE])
    table = table[[*COLUMNS, *optional]].reset_index(drop=True)
    others = {(video.subject, video.name): video.columns for video in method.data.videos}
    cells = pd.DataFrame(
        [others.get(key, {}) for key in zip(table.subject, table.video, strict=True)]
    )
    taken = {name: f"manifest_{name}" for name in cells if name in (*COLUMNS, WITHOUT_REFERENCE)}
    return table.join(cells.rename(columns=taken))


def best_constant(scale: Scale, training_scores: np.ndarray) -> float:
    """The commonest class, or the median, which has the least absolute error."""
    known = training_scores[~np.isnan(training_scores)]
    if scale == PSPI_GROUP:
        return float(np.bincount(known.astype(int)).argmax())
    return float(np.median(known))


def _rows(method: Method, fold: Fold, number: int) -> Iterator[pd.DataFrame]:
    def rows(
        names: pd.DataFrame, scale: Scale, truth: np.ndarray, scores: np.ndarray, seen: np.ndarray
    ) -> pd.DataFrame:
        scores = scores.astype(float).round(6)
        finish = scale.clip if has_fractions(np.append(truth, seen)) else scale.round
        return names.assign(
            fold=number,
            scale=scale.name,
            truth=truth.astype(float),
            prediction=scores,
            rounded=finish(scores),
            baseline=finish(best_constant(scale, seen)),
        )

    names = method.units.iloc[fold.test][["subject", "video", "frame"]]
    for column, scale in enumerate(method.scales):
        truth, scores = method.truth[:, column], fold.outputs["scores"][:, column]
        table = rows(names, scale, truth[fold.test], scores, np.delete(truth, fold.test))
        if np.isfinite(without := fold.outputs.get(WITHOUT_REFERENCE, np.zeros(0))).any():
            table[WITHOUT_REFERENCE] = without[:, column].round(6)
        yield table

    if (curve := fold.outputs.get(f"curve.{PSPI.name}")) is not None:
        data, scored = method.data, fold.outputs["rows"]
        labelled = data.labelled_rows()
        tested = np.isin(scored, labelled)
        frames = scored[tested]
        trained = labelled[
            np.isin(data.video_of_row[labelled], np.delete(method.units.index, fold.test))
        ]
        videos = data.video_table().iloc[data.video_of_row[frames]].set_axis(frames)
        names = videos[["subject", "video"]].assign(frame=data.frame[frames])
        yield rows(names, PSPI, data.pspi[frames], curve[tested], data.pspi[trained])
