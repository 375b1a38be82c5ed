"""Finds and reads the small files that archives are made of."""

import math
import os
import re
from collections import UserDict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

from jaxpain.errors import InputError

MAX_LABEL_BYTES = 1_000_000
# In order of preference. A name or two is too little to guess from: Søren would become Sřren.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Numbered(UserDict[int, Any]):
    """Files by number. `data` holds them as text: an archive's `Path`s would take 150 MB."""

    def __setitem__(self, number: int, path: Path) -> None:
        self.data[number] = os.fspath(path)

    def __getitem__(self, number: int) -> Path:
        return Path(self.data[number])


def children(folder: Path | None) -> list[Path]:
    """The entries of a folder without hidden files such as .DS_Store. A missing one is empty."""
    if folder is None or not folder.is_dir():
        return []
    return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]


def child(folder: Path | None, name: str) -> Path | None:
    """The entry `name` in any letter case, looking through a doubled folder (Images/Images)."""
    for entry in children(folder):
        if entry.name.lower() == name.lower():
            return child(entry, name) or entry
    return None


def numbered(paths: Iterable[Path], pattern: str) -> Numbered:
    """Those whose name fits `pattern`, in any letter case. Its first group is the number."""
    matches = ((re.fullmatch(pattern, path.name, re.IGNORECASE), path) for path in paths)
    return Numbered({int(match[1]): path for match, path in matches if match})


def _read_bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} is missing. Restore it, or correct the path that names it.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    content = _read_bytes(path, limit)
    fits = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    if not fits:
        raise InputError(
            f"{path} is not text in a known encoding. Save it as xlsx, or as CSV in UTF-8."
        )
    return str(min(fits, key=lambda fit: ENCODINGS.index(fit.encoding)))


def read_numbers(path: Path, columns: int, rows: int | None = None) -> np.ndarray:
    """An archive's file of numbers, split on white space or commas, as [rows, columns]."""
    text = _read_bytes(path, MAX_LABEL_BYTES).decode("utf-8-sig", "replace")  # only digits
    words = text.replace(",", " ").split()
    try:
        return np.array(words, float).reshape(
            len(words) // columns if rows is None else rows, columns
        )
    except ValueError:
        raise InputError(
            f"{path} is damaged: it should hold {rows or 'only'} line(s) of {columns} number(s). "
            "Restore it from the archive."
        ) from None


def require_range(path: Path, what: str, values: np.ndarray, top: float) -> None:
    wrong = values[~((values >= 0) & (values <= top))]
    if wrong.size:
        raise InputError(f"{path} gives {what} as {wrong[0]:g}, outside 0-{top:g}. Correct it.")
