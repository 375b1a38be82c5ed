"""Decides which column of a manifest is taken for what."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from jaxpain.data.readers import headings
from jaxpain.data.readers.tables import GAPS, Row, Table, keys
from jaxpain.scales import Scale

SET_ASIDE = "If it is something else, put # before its heading."
SPAN = re.compile(r"\d+:[\d:.,]+ ?(-|\u2013|to) ?\d+:[\d:.,]+")  # 0:10-0:20
UNITS = {1.0: "seconds", 0.001: "milliseconds", 60.0: "minutes"}


def meanings(cells: list[str]) -> list[str]:
    """A face table under landmarks stands in for a video."""
    named = [found[0] for cell in cells if (found := headings.named(cell))]
    return named + ["video"] * ("landmarks" in named)


@dataclass
class Columns:
    """Columns are known by their keys in a `Row`."""

    typed: dict[str, str]  # each one's heading
    taken: dict[str, str] = field(default_factory=dict)  # by meaning: video, start, ...
    seconds: dict[str, float] = field(default_factory=dict)  # in the unit of each that holds times
    scales: dict[str, Scale] = field(default_factory=dict)  # the leading one first

    def __getitem__(self, meaning: str) -> str:
        """The key, or for a column that the table lacks one whose cells are all empty."""
        return self.taken.get(meaning, "")

    def others(self) -> dict[str, str]:
        used = {*self.taken.values(), *self.scales}
        return {key: heading for key, heading in self.typed.items() if key not in used}

    def described(self) -> dict[str, str]:
        uses = {
            key: meaning + (f", in {UNITS[self.seconds[key]]}" if key in self.seconds else "")
            for meaning, key in self.taken.items()
        }
        for place, (key, scale) in enumerate(self.scales.items()):
            uses[key] = f"the {'scale' if place else 'leading scale'} {scale}"
        return {heading: uses.get(key, "text only") for key, heading in self.typed.items()}


def choose(path: Path, table: Table, rows: list[Row], needs_scores: bool = True) -> Columns:
    """Adds to the table's faults where two columns compete, or one that matters would be lost."""
    typed = dict(zip(keys(table.headings), table.headings, strict=True))
    columns = Columns({key: heading for key, heading in typed.items() if key})
    rivals: dict[str, dict[str, int]] = {}
    found: dict[str, Scale] = {}
    for key, heading in columns.typed.items():
        if scale := headings.scale(heading):
            found[key] = scale
        elif name := headings.named(heading):
            rivals.setdefault(name[0], {})[key] = name[1]
        elif time := headings.timing(heading):
            rivals.setdefault(time[0], {})[key], columns.seconds[key] = 0, time[1]
    if "end" in rivals or "start" not in rivals:  # then a duration only describes the video
        rivals.pop("duration", None)

    def require_one(what: str, candidates: list[str]) -> None:
        if len(candidates) > 1:
            both = " and ".join(repr(typed[key]) for key in candidates)
            table.faults.append(
                f"{path} has two columns for {what}: {both}. Put # before the heading that is not "
                "meant."
            )

    for meaning, doubts in rivals.items():
        surest = [key for key, doubt in doubts.items() if doubt == min(doubts.values())]
        require_one(meaning, surest)
        columns.taken[meaning] = surest[0]
    columns.scales = dict(sorted(found.items(), key=lambda item: headings.rank(item[1])))
    for one in dict.fromkeys(scale.name for scale in found.values() if needs_scores):
        require_one(f"the scale {one}", [key for key in found if found[key].name == one])
    for key, heading in columns.others().items():
        if advice := _advice(heading, [row.text(key) for row in rows], columns, needs_scores):
            table.faults.append(f"{path}: the column {heading!r} {advice} {SET_ASIDE}")
    return columns


def _advice(heading: str, cells: list[str], columns: Columns, needs_scores: bool) -> str | None:
    """What to do about an unread column that seems to hold times or scores."""
    filled = [cell for cell in cells if cell.lower() not in GAPS]
    numbers = sum(bool(re.fullmatch(r"[-+=]?\d[\d.,:/ ]*[\w%]{0,3}", cell)) for cell in filled)
    has_numbers = 2 * numbers >= len(filled) > 0
    edge = headings.suggests_edge(heading)
    if edge and has_numbers and edge not in columns.taken:
        return (
            f"seems to give each segment's {edge}, but not in a way that can be read. Give it in "
            f"seconds from the beginning of the video, under the heading '{edge}'."
        )
    if not {"start", "end"} & columns.taken.keys() and filled and all(map(SPAN.fullmatch, filled)):
        return "seems to give segments. Split it into the columns start and end."
    is_only_a_score = filled and set(headings.words(heading)) <= headings.SCORE_WORDS
    if needs_scores and headings.suggests_score(heading) and (has_numbers or is_only_a_score):
        return (
            "seems to be a score, but its range is not known. Give numbers, with their range "
            "in the heading, as in 'Pain 0-10'."
        )
    return None
