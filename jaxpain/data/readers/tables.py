"""CSV, TSV and xlsx tables as people save them. Every cell is read as text."""

import contextlib
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from jaxpain.data.readers import delimited, workbooks
from jaxpain.data.readers.cells import Doubtful, Sheet, visible
from jaxpain.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
HEADER_WITHIN = 50  # rows
GAPS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "\u2013", "\u2014", "."}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
PLAIN = re.compile(r"[-+.e0-9 ]*")
THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # or a fraction


@dataclass
class Row:
    place: str  # the file and the row's number, for messages
    cells: list[str]
    columns: dict[str, int]

    def _cell(self, column: str) -> str:
        index = self.columns.get(column, len(self.cells))
        return self.cells[index] if index < len(self.cells) else ""

    def text(self, column: str) -> str:
        """The cell under a heading, or "" if there is none, for what nothing is computed from."""
        return visible(self._cell(column))

    def __getitem__(self, column: str) -> str:
        """The same, but a doubtful cell is refused."""
        if isinstance(cell := self._cell(column), Doubtful):
            raise InputError(f"{self.place}: {column} {cell.why}")
        return visible(cell)

    def is_gap(self, column: str) -> bool:
        return self[column].lower() in GAPS

    def number(self, column: str, percent: bool = False) -> float:
        """NaN for a gap. A comma is a decimal mark. With `percent`, 65% is 65."""
        text = self[column].replace("\u2212", "-")
        if text.lower() in GAPS:
            return math.nan
        digits = text.removesuffix("%").rstrip() if percent else text
        if len(text) > 40 or not NUMBER.fullmatch(digits):
            raise InputError(
                f"{self.place}: {column} is {text[:40]!r}, not a number. Correct or empty the cell."
            )
        return float(digits.replace(",", "."))

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        """`number` of each column, and fast where all are plainly written, as programs write."""
        cells = [self._cell(column) for column in columns]
        if Doubtful not in map(type, cells) and PLAIN.fullmatch("".join(cells)):
            with contextlib.suppress(ValueError):
                return np.array(cells, float)
        return np.array([self.number(column) for column in columns])


@dataclass
class Table:
    headings: list[str]  # as typed; rows are indexed by `keys(headings)`
    has_decimal_commas: bool
    rows: Iterator[Row] = field(init=False)
    faults: list[str] = field(default_factory=list)  # grows as the rows are read


def keys(headings: list[str]) -> list[str]:
    """Letter case is ignored, except in OpenFace's 3D X_0 and eye_lmk_X_0, which are not x_0."""
    names = [" ".join(visible(heading).split()) for heading in headings]
    has_depth = any(name.startswith(("Z_", "eye_lmk_Z_")) for name in names)
    has_3d = has_depth or {"x_67", "X_67"} <= set(names)
    return [
        name if has_3d and re.fullmatch(r"(eye_lmk_)?[XY]_\d+", name) else name.lower()
        for name in names
    ]


def read_table(
    path: Path, required: Sequence[str], meanings: Callable[[list[str]], list[str]] = keys
) -> Table:
    """The rows below the first one among whose `meanings` are all the `required` columns."""

    def tables(sheets: Iterator[Sheet]) -> Iterator[tuple[str, Table]]:
        for sheet in sheets:
            for line in itertools.islice(sheet.lines, HEADER_WITHIN):
                if set(meanings(line.cells)).issuperset(required):
                    headings = [" ".join(visible(cell).split()) for cell in line.cells]
                    table = Table(headings, sheet.has_decimal_commas)
                    if line.fault:
                        table.faults.append(f"{path}, row {line.number} {line.fault}")
                    table.rows = _rows(path, table, sheet)
                    yield sheet.name, table
                    break

    if path.suffix.lower() == ".xlsx":
        found = dict(tables(iter(workbooks.visible_sheets(path))))
    else:
        found = dict(itertools.islice(tables(delimited.splittings(path)), 1))
    if len(found) > 1:
        raise InputError(
            f"{path} has a table on each of the sheets {', '.join(map(repr, found))}. Put all the "
            "rows on one sheet, and hide or delete the others."
        )
    if not found:
        raise InputError(
            f"{path} has no header row with the columns {', '.join(required)}. "
            "Name the columns so, in a CSV or TSV file or on a visible sheet of an xlsx file."
        )
    return found.popitem()[1]


def _rows(path: Path, table: Table, sheet: Sheet) -> Iterator[Row]:
    names = keys(table.headings)
    columns = {name: index for index, name in enumerate(names) if name}
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            table.faults.append(f"{path} has two columns named {name}. Rename or delete one.")
    for number, cells, fault in sheet.lines:
        place = f"{path}, row {number}"
        if fault:
            table.faults.append(f"{place} {fault}")
        elif any(map(visible, cells[len(names) :])):
            table.faults.append(
                f"{place} has more cells than the header. Give each column a heading, and put "
                "quotes around a value that holds the separator, such as a decimal comma."
            )
        elif any(map(visible, cells)) and not _repeats(names, cells):
            yield Row(place, cells, columns)


def _repeats(names: list[str], cells: list[str]) -> bool:
    """Whether a row is the header again, as where files were joined."""
    return keys(cells[:2]) == names[:2] and keys(cells[: len(names)]) == names
