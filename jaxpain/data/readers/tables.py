"""CSV, TSV and xlsx tables as people save them. Every cell is read as text."""

import csv
import datetime
import io
import itertools
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxpain.data.readers.folders import read_text
from jaxpain.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
MAX_BYTES = 2_000_000_000  # OpenFace writes about 500 MB an hour
MAX_XLSX_BYTES = 200_000_000  # unpacked
MAX_XLSX_COLUMNS = 1000
GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass
class Row:
    place: str  # the file and the row's number, for messages
    cells: list[str]
    columns: dict[str, int]

    def __getitem__(self, column: str) -> str:
        """The cell under a heading, or "" if there is none."""
        index = self.columns.get(column, len(self.cells))
        return self.cells[index].replace("\0", "").strip() if index < len(self.cells) else ""

    def number(self, column: str) -> float:
        """NaN for a gap. A comma is a decimal mark."""
        text = self[column]
        if text.lower() in GAPS:
            return math.nan
        if len(text) > 40 or not NUMBER.fullmatch(text):
            raise InputError(
                f"{self.place}: {column} is {text[:40]!r}, not a number. Correct or empty the cell."
            )
        return float(text.replace(",", "."))


@dataclass
class Table:
    headings: list[str]  # as typed; rows are indexed by `keys(headings)`
    rows: Iterator[Row] = field(init=False)
    faults: list[str] = field(default_factory=list)  # grows as the rows are read


def keys(headings: list[str]) -> list[str]:
    """Letter case is ignored, except in OpenFace's X_0 to Y_67, which are not its x_0 to y_67."""
    names = [" ".join(heading.split()) for heading in headings]
    has_3d = "X_67" in names
    return [name if has_3d and re.fullmatch(r"[XY]_\d+", name) else name.lower() for name in names]


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The rows below the first one that has all the `required` headings."""
    for lines in _sheets(path) if path.suffix.lower() == ".xlsx" else _splittings(path):
        numbered = enumerate(lines, 1)
        for _, cells in itertools.islice(numbered, HEADER_WITHIN):
            if set(keys(cells)).issuperset(required):
                table = Table([cell.strip() for cell in cells])
                table.rows = _rows(path, table, numbered)
                return table
    raise InputError(
        f"{path} has no header row with the columns {', '.join(required)}. "
        "Name the columns so, in a CSV, TSV or xlsx file."
    )


def _rows(path: Path, table: Table, lines: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    names = keys(table.headings)
    columns = {name: index for index, name in enumerate(names) if name}
    for name in {name for index, name in enumerate(names) if name and columns[name] != index}:
        table.faults.append(f"{path} has two columns named {name}. Rename or delete one.")
    for number, cells in lines:
        place = f"{path}, row {number}"
        if any(cell.strip() for cell in cells[len(names) :]):
            table.faults.append(
                f"{place} has more cells than the header. Put quotes around a value that holds "
                "the separator, such as a decimal comma."
            )
        elif any(cell.strip() for cell in cells) and cells[:3] != table.headings[:3]:
            yield Row(place, cells, columns)


def _splittings(path: Path) -> Iterator[Iterator[list[str]]]:
    text = read_text(path, MAX_BYTES)

    def split(separator: str) -> Iterator[list[str]]:
        lines = (line.rstrip("\n") + "\n" for line in io.StringIO(text))
        try:
            yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"{path} cannot be read ({error}). Close its open quote.") from None

    return map(split, SEPARATORS)


def _sheets(path: Path) -> list[Iterator[list[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_XLSX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_XLSX_BYTES:,} bytes")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # other writers misstate them
            sheets.append([[_shown(cell) for cell in row[:MAX_XLSX_COLUMNS]] for row in sheet.rows])
    except Exception as error:  # openpyxl raises many kinds on a damaged file
        raise InputError(f"{path} cannot be read ({error}). Save it again, or as CSV.") from None
    return [iter(sheet) for sheet in sheets]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # 7 that is shown as 007
    return "" if value is None else str(value)
