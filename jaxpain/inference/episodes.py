"""The episodes in a curve: the stretches where it leaves the calm end of its scale."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from jaxpain.scales import PSPI, Scale

COLUMNS = ["scale", "start", "peak", "end", "score"]
REACHES, LASTS_ABOVE = 0.2, 0.15  # shares of the scale
LONGEST_GAP_SECONDS = 1.0  # a longer stretch without scores ends an episode


def episodes(time: np.ndarray, curve: np.ndarray, scale: Scale, is_reversed: bool) -> pd.DataFrame:
    """A row for each episode, with its times in seconds and the score at its peak."""
    time, curve = time[~np.isnan(curve)], curve[~np.isnan(curve)]
    height = 1 - scale.normalise(curve) if is_reversed else scale.normalise(curve)
    raised = np.flatnonzero(height >= LASTS_ABOVE)
    breaks = (np.diff(raised) > 1) | (np.diff(time[raised]) > LONGEST_GAP_SECONDS)
    rows = []
    for frames in np.split(raised, np.flatnonzero(breaks) + 1):
        if height[frames].max(initial=0) >= REACHES:
            peak = frames[height[frames].argmax()]
            rows.append((scale.name, time[frames[0]], time[peak], time[frames[-1]], curve[peak]))
    return pd.DataFrame(rows, columns=COLUMNS)


def of_each(frames: pd.DataFrame, scales: list[Scale], reverse: Collection[str]) -> pd.DataFrame:
    """The episodes of every scale that has a curve in a table of frames."""
    found = [
        episodes(
            frames.time.to_numpy(), frames[scale.name].to_numpy(), scale, scale.name in reverse
        )
        for scale in dict.fromkeys([*scales, PSPI])
        if scale.name in frames
    ]
    found = [table for table in found if len(table)]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=COLUMNS)


def summary(
    frames: pd.DataFrame, found: pd.DataFrame, scale: str, activity: str
) -> dict[str, float]:
    """The mean of a curve where it has values, and how long and how often it is raised."""
    time = frames.time.to_numpy()
    period = float(np.median(np.diff(time))) if len(time) > 1 else 0.0
    seconds = float((found.end - found.start + period).sum())
    return {
        "mean": float(frames[scale].mean()),
        f"seconds_{activity}": seconds,
        "episodes": len(found),
    }
