"""Splits a CSV or TSV file into cells."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from jaxpain.data.readers.cells import Line, Sheet
from jaxpain.data.readers.folders import read_text

SEPARATORS = ",;\t|"
MAX_BYTES = 2_000_000_000  # OpenFace writes about 500 MB an hour
OPEN_QUOTE = 'opens a quote (") that takes in what follows it. Close or delete the quote.'


def splittings(path: Path) -> Iterator[Sheet]:
    """The file as each separator would split it. Its header tells which is right."""
    text = read_text(path, MAX_BYTES)
    return (Sheet("", _lines(text, separator), separator == ";") for separator in SEPARATORS)


def _lines(text: str, separator: str) -> Iterator[Line]:
    taken: list[str] = []  # the lines of text that make the current row

    def feed() -> Iterator[str]:
        for line in io.StringIO(text, newline=None):
            taken.append(line.rstrip("\n") + "\n")
            yield taken[-1]

    number = 0
    try:
        for number, cells in enumerate(_reader(feed(), separator), 1):
            is_open = '"' in taken[0] and _has_open_quote(taken, cells, separator)
            yield Line(number, cells, OPEN_QUOTE if is_open else "")
            taken.clear()
    except csv.Error:  # a cell of over 128 kB
        yield Line(number + 1, [], OPEN_QUOTE)


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _has_open_quote(lines: list[str], cells: list[str], separator: str) -> bool:
    """A cell may hold line breaks if its quotes are sound and it does not hold a whole row."""
    broken = [cell for cell in cells if "\n" in cell]
    if not broken:
        return False
    try:
        next(_reader(iter(lines), separator, strict=True))
    except csv.Error:
        return True
    return any(cell.count(separator) >= len(cells) - 1 for cell in broken)
