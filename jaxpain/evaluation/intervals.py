"""Conformal intervals from held-out residuals, with every subject counting the same."""

import numpy as np
import pandas as pd

from jaxpain.scales import PSPI_GROUP, peak_group

LEVEL = 0.9


def video_residuals(rows: pd.DataFrame) -> pd.DataFrame:
    """Subject, fold and absolute residual of each video, from one scale's rows of predictions."""
    if rows.scale.iloc[0] == PSPI_GROUP.name:
        videos = rows.groupby(["subject", "video", "fold"], sort=False)[["truth", "prediction"]]
        rows = videos.agg(lambda groups: peak_group(groups.to_numpy())).reset_index()
    return rows[["subject", "fold"]].assign(residual=(rows.truth - rows.prediction).abs())


def half_width(residuals: pd.DataFrame) -> float:
    """The residual that a video of a new subject stays within, nine times in ten.

    One person's videos are alike, so each person gets the same weight however many they have.
    With too few videos to promise that, the width is infinite.
    """
    if not len(residuals):
        return np.inf
    level = LEVEL * (1 + 1 / len(residuals))
    weights = 1 / residuals.groupby("subject").residual.transform("size").to_numpy()
    if level > 1:
        return np.inf
    return float(np.quantile(residuals.residual, level, weights=weights, method="inverted_cdf"))


def coverage(residuals: pd.DataFrame) -> float:
    """The share of videos inside intervals whose width the other folds' subjects set."""
    widths = {
        fold: half_width(residuals[residuals.fold != fold]) for fold in residuals.fold.unique()
    }
    return float((residuals.residual <= residuals.fold.map(widths)).mean())
