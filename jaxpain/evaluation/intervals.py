"""Conformal intervals from held-out residuals, with every subject counting the same."""

import numpy as np
import pandas as pd

from jaxpain.inference.widths import Width
from jaxpain.scales import PSPI_GROUP, peak_group

LEVEL = 0.9
NARROWEST = 0.25  # of the mean residual


def video_residuals(rows: pd.DataFrame) -> pd.DataFrame:
    """Each video's subject, fold, truth, prediction and absolute residual, for one scale's rows."""
    if rows.scale.iloc[0] == PSPI_GROUP.name:
        videos = rows.groupby(["subject", "video", "fold"], sort=False)[["truth", "prediction"]]
        rows = videos.agg(lambda groups: peak_group(groups.to_numpy())).reset_index()
    rows = rows[["subject", "fold", "truth", "prediction"]]
    return rows.assign(residual=(rows.truth - rows.prediction).abs())


def width(residuals: pd.DataFrame, varies: bool = True) -> Width | None:
    """The half-width that a video of a new subject stays within, nine times in ten.

    If it `varies`, it follows the line that relates the residuals to the prediction. One person's
    videos are alike, so each person gets the same weight however many they have. With too few
    videos to promise anything, there is none.
    """
    level = LEVEL * (1 + 1 / max(len(residuals), 1))
    if level > 1:
        return None
    x, y = residuals.prediction.to_numpy(), residuals.residual.to_numpy()
    slope = np.cov(x, y)[0, 1] / x.var(ddof=1) if varies and np.ptp(x) > 1e-9 else 0.0
    shape = Width(y.mean() - slope * x.mean(), slope, NARROWEST * y.mean() + 1e-12)
    weights = 1 / residuals.groupby("subject").residual.transform("size").to_numpy()
    factor = np.quantile(y / shape.at(x), level, weights=weights, method="inverted_cdf")
    return Width(*(float(factor * part) for part in shape))


def covered(residuals: pd.DataFrame, varies: bool = True) -> pd.Series:
    """Whether each video is inside an interval whose width the other folds' subjects set."""
    inside = pd.Series(True, residuals.index)
    for fold, own in residuals.groupby("fold"):
        if found := width(residuals[residuals.fold != fold], varies):
            inside[own.index] = own.residual <= found.at(own.prediction) + 1e-9
    return inside
