"""The table of held-out predictions, which every figure of a run is derived from."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jaxpain.evaluation import baselines
from jaxpain.evaluation.baselines import Baselines, Measured
from jaxpain.evaluation.crossval import Fold
from jaxpain.evaluation.groups import Listed
from jaxpain.evaluation.summary import INTERVAL, WITHOUT_REFERENCE
from jaxpain.methods.base import Method
from jaxpain.scales import PSPI, Scale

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
OPTIONAL = [WITHOUT_REFERENCE, *map(baselines.column, baselines.MEASURES), *INTERVAL]


def prediction_table(method: Method, folds: list[Fold], measured: Measured) -> pd.DataFrame:
    """`measured` has a number for each of the method's units."""
    parts = [part for n, fold in enumerate(folds) for part in _held_out(method, fold, n, measured)]
    order = {scale.name: place for place, scale in enumerate([*method.scales, PSPI])}
    table = pd.concat(parts).dropna(subset="truth").sort_index(kind="stable")
    table = table.sort_values("scale", key=lambda c: c.map(order), kind="stable")
    return finished(table, method.data.videos)


def rows(
    table: pd.DataFrame, scale: Scale, fitted: Baselines | None, measured: Measured
) -> pd.DataFrame:
    """Adds to a `truth` and a `prediction`. One in other units has no baselines, and no error."""
    truth, scores = table.truth.to_numpy(float), table.prediction.to_numpy(float).round(6)
    table = table.assign(scale=scale.name, truth=truth, prediction=scores)
    if fitted is None:
        return table.assign(rounded=np.nan, baseline=np.nan)
    rounded = fitted.finish(scale, truth)(scores)
    return table.assign(rounded=rounded, **fitted.columns(scale, truth, measured))


def finished(table: pd.DataFrame, videos: Sequence[Listed]) -> pd.DataFrame:
    """Puts the columns in order, and after them the manifest's others."""
    table = table[[*COLUMNS, *(name for name in OPTIONAL if name in table)]]
    table = table.astype({"frame": "Int64"}).reset_index(drop=True)
    others = {(video.subject, video.name): video.columns for video in videos}
    cells = pd.DataFrame(
        [others.get(key, {}) for key in zip(table.subject, table.video, strict=True)]
    )
    taken = {name: f"manifest_{name}" for name in cells if name in (*COLUMNS, *OPTIONAL)}
    return table.join(cells.rename(columns=taken))


def _held_out(
    method: Method, fold: Fold, number: int, measured: Measured
) -> Iterator[pd.DataFrame]:
    names = method.units.iloc[fold.test][["subject", "video", "frame"]].assign(fold=number)
    seen = {name: np.delete(values, fold.test) for name, values in measured.items()}
    unseen = {name: values[fold.test] for name, values in measured.items()}
    for column, scale in enumerate(method.scales):
        truth, scores = method.truth[:, column], fold.outputs["scores"][:, column]
        fitted = Baselines.fit(scale, np.delete(truth, fold.test), seen)
        table = rows(names.assign(truth=truth[fold.test], prediction=scores), scale, fitted, unseen)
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
        table = videos[["subject", "video"]].assign(
            frame=data.frame[frames], fold=number, truth=data.pspi[frames], prediction=curve[tested]
        )
        yield rows(table, PSPI, Baselines.fit(PSPI, data.pspi[trained], {}), {})
