"""A run as an anonymous report shows it: no subject's name, no file, no path and nobody's face."""

import copy
import re
from typing import Any

from jaxpain.data.build import SYNTHETIC_NOTE
from jaxpain.evaluation.runs import Run
from jaxpain.face.patch import template
from jaxpain.runtime import files

# A note gives its names after a colon. These have one too, but no names.
NAMELESS_NOTES = (SYNTHETIC_NOTE, "Frames left out, ")
LEAST_SUBJECTS = 2  # a group of one would name its member


def anonymised(run: Run) -> Run:
    """A copy with the same figures. Subjects get numbers that say nothing of their names' order."""
    shown, rows = copy.copy(run), run.predictions
    shown.notes = [*map(_without_names, run.notes)]
    shown.metrics = {
        name: figures | {"notes": shown.notes, "by_group": _large_groups(figures)}
        for name, figures in run.metrics.items()
    }
    videos = run.details["videos"]
    people = sorted(
        {*videos["subject"]}, key=lambda one: files.digest(run.data["fingerprint"], one)
    )
    numbers = {one: f"#{n:0{len(str(len(people)))}}" for n, one in enumerate(people, 1)}
    shown.predictions = rows.assign(
        subject=rows.subject.map(numbers), video=rows.groupby(["subject", "video"]).ngroup()
    )
    reasons = [re.split("[:;]", reason)[0] for reason in run.refused.reason]  # then come paths
    shown.refused = run.refused.assign(subject="", video="", reason=reasons).sort_values("reason")
    shown.details = run.details | {
        "videos": {"subject": [*map(numbers.get, videos["subject"])], "frames": videos["frames"]},
        "example": {"row": 0, "landmarks": template()},
        "timelines": [
            line | {"video": f"Video {number}", "peaks": [], "landmarks": []}
            for number, line in enumerate(run.details["timelines"], 1)
        ],
    }
    return shown


def _without_names(note: str) -> str:
    what, colon, _ = note.partition(": ")
    return (
        f"{what}: the names are withheld."
        if colon and not note.startswith(NAMELESS_NOTES)
        else note
    )


def _large_groups(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        heading: {value: own for value, own in values.items() if own["subjects"] >= LEAST_SUBJECTS}
        for heading, values in figures.get("by_group", {}).items()
    }
