"""What a CSV file and a workbook both come down to: numbered lines of text cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

# Controls other than white space, soft hyphens, zero-width and direction marks, and fillers.
INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)


class Doubtful(str):
    """A cell whose text may not be what was meant. That matters only if the cell is used."""

    why: str

    def because(self, why: str) -> Self:
        self.why = why
        return self


class Line(NamedTuple):
    number: int
    cells: list[str]
    fault: str = ""  # why it cannot be taken as a row


class Sheet(NamedTuple):
    name: str
    lines: Iterator[Line]
    has_decimal_commas: bool = False  # as where semicolons separate the cells


def visible(text: str) -> str:
    return INVISIBLE.sub("", text).strip()
