"""The visible sheets of an xlsx file, with each cell as Excel shows it."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from jaxpain.data.readers.cells import Doubtful, Line, Sheet
from jaxpain.errors import InputError

MAX_BYTES = 200_000_000  # unpacked
MAX_COLUMNS = 1000
MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]')  # in a number format
NO_VALUE = (
    "is a formula whose result was never worked out. Open the file in Excel and save it, or type "
    "the value."
)
AS_HOURS = (
    "is {0}, which Excel took for hours and minutes, as it takes 0:01 for a minute. Type seconds "
    "as a plain number, or the time with its hours, as in 0:01:30."
)


def visible_sheets(path: Path) -> list[Sheet]:
    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes")
            return [
                Sheet(sheet.title, iter(_lines(path, archive, sheet)))
                for sheet in _open(path, results=True).worksheets
                if sheet.sheet_state == "visible"
            ]
    except Exception as error:  # openpyxl raises many kinds on a damaged file
        raise InputError(f"{path} cannot be read ({error}). Save it again, or as CSV.") from None


def _open(path: Path, results: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=results)


def _cells(sheet: Any) -> list[Any]:
    sheet.reset_dimensions()  # other writers misstate them
    return [row[:MAX_COLUMNS] for row in sheet.rows]


def _lines(path: Path, archive: zipfile.ZipFile, sheet: Any) -> list[Line]:
    from openpyxl.utils import range_boundaries

    cells = _cells(sheet)
    rows = [[_shown(cell) for cell in row] for row in cells]
    # openpyxl lists merged cells only in the mode that makes an object for each that they cover.
    xml = archive.read(sheet._worksheet_path)
    if FORMULA.search(xml):
        # XlsxWriter stores 0 for each result, and asks Excel to work them out on opening.
        unknown = ("", "0") if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else ("",)
        for y, row in enumerate(_cells(_open(path, results=False)[sheet.title])):
            for x, cell in enumerate(row):
                is_text = cells[y][x].data_type == "str"  # a result of "" is a gap on purpose
                if cell.data_type == "f" and rows[y][x] in unknown and not is_text:
                    rows[y][x] = Doubtful(cell.value).because(NO_VALUE)
    for merged in MERGED.findall(xml):
        left, top, _, bottom = range_boundaries(merged.decode())
        first, *below = rows[top - 1 : bottom] or [[]]
        for row in below if left <= len(first) else []:
            if any(row):
                row += [""] * (left - len(row))
                row[left - 1] = first[left - 1]
    return [Line(number, row) for number, row in enumerate(rows, 1)]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        text = "" if value is None else str(value)
        is_error = cell.data_type == "e" and text != "#N/A"
        return Doubtful(text).because(f"is the error {text}. Correct it.") if is_error else text
    style = LITERALS.sub("", cell.number_format or "").lower()
    if isinstance(value, datetime.time | datetime.timedelta):
        return _clock(value, style)
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    if "%" in style:
        return f"{100 * value:.12g}%"
    digits = len(style) if re.fullmatch("0+", style) else 0  # 7 that is shown as 007
    return str(int(value)).zfill(digits) if value % 1 == 0 else str(value)


def _clock(value: datetime.time | datetime.timedelta, style: str) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    minutes, seconds = divmod(value.total_seconds(), 60)
    text = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    if "s" not in style:
        return Doubtful(text).because(AS_HOURS.format(text))
    return f"{text}:{seconds:06.3f}".removesuffix(".000")
