"""Errors and refusals by a manifest's other columns, such as sex or site."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from jaxpain.errors import InputError
from jaxpain.evaluation import agreement, summary
from jaxpain.scales import PSPI_GROUP

MOST_VALUES = 50
BLANK = "(blank)"


class Listed(Protocol):
    """A row of a study: a clip, a built video or a refused one."""

    @property
    def subject(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def scores(self) -> Mapping[str, float]: ...
    @property
    def columns(self) -> Mapping[str, str]: ...


def chosen(asked: Iterable[str], videos: Sequence[Listed]) -> dict[str, list[list[str]]]:
    """For each heading that was asked for, every video's subject, name and value."""
    headings = {h.strip().casefold(): h for video in videos for h in video.columns}
    found = {}
    for item in asked:
        is_one = str(item).strip().casefold() in headings  # a heading may hold a comma
        for name in filter(None, map(str.strip, [str(item)] if is_one else str(item).split(","))):
            if (heading := headings.get(name.casefold())) is None:
                raise InputError(
                    f"The study has no column {name!r} to group by. Besides those that are read, "
                    f"it has: {', '.join(headings.values()) or 'none'}. Correct eval.groups."
                )
            values = [video.columns.get(heading, "").strip() or BLANK for video in videos]
            if len(set(values)) > MOST_VALUES:
                raise InputError(
                    f"The column {heading!r} has {len(set(values))} different values, and a "
                    f"grouping may have {MOST_VALUES}. Add a column that puts them into bands."
                )
            found[heading] = [[v.subject, v.name, x] for v, x in zip(videos, values, strict=True)]
    return found


def by_group(
    rows: pd.DataFrame, values: list[list[str]], refused: pd.DataFrame, cut: float
) -> dict[str, dict[str, Any]]:
    """One scale's figures for each value of one heading, as `chosen` lists them."""
    videos = pd.DataFrame(values, columns=["subject", "video", "value"])
    left_out = set(zip(refused.subject, refused.video, strict=True))
    videos["refused_share"] = [(subject, video) in left_out for subject, video, _ in values]
    value_of_row = rows[["subject", "video"]].merge(videos, how="left").value.to_numpy()
    figures = {}
    for value, listed in videos.groupby("value"):
        own = rows[value_of_row == value]
        figures[str(value)] = {
            "n": len(own),
            "subjects": listed.subject.nunique(),
            "videos": len(listed),
            "refused": int(listed.refused_share.sum()),
            **agreement.means(listed[["refused_share"]], listed.subject),
            **(_figures(own, cut) if len(own) else {}),
        }
    return figures


def _figures(rows: pd.DataFrame, cut: float) -> dict[str, Any]:
    if not summary.is_same_scale(rows):
        return agreement.correlations(rows, same_scale=False) | agreement.auc(rows, cut)
    if rows.scale.iloc[0] == PSPI_GROUP.name:
        return agreement.means(summary.errors(rows).to_frame("error_rate"), rows.subject)
    gaps = {"mae": summary.errors(rows), "bias": np.subtract(rows.prediction, rows.truth)}
    return agreement.means(pd.DataFrame(gaps), rows.subject)
