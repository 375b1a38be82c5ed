"""Finds the files that a table names, as Windows, macOS or Linux would spell them."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath

from jaxpain.data.readers.cells import visible
from jaxpain.data.readers.folders import children
from jaxpain.errors import InputError


def folded(text: str) -> str:
    """Equal for names that differ in letter case, in spacing or in how accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).casefold().split())


class Finder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._origins: dict[Path, tuple[str, str]] = {}  # of files named by another machine's path

    def find(self, text: str, place: str) -> Path:
        """`place` is where `text` was written."""
        text = text.strip('"')
        if "://" in text:
            raise InputError(f"{place}: {text} is an address. Download it and name the file.")
        if os.path.exists(self.folder / text):
            return self.folder / text
        windows = PureWindowsPath(text)
        # A path from another machine (C:\study\videos\a.mp4) is found by its longest tail.
        for cut in range(1, len(windows.parts)) if windows.anchor else [0]:
            if os.path.exists(path := self._loosely(windows.parts[cut:])):
                if windows.anchor:
                    self._require_one_origin(path, text, place)
                return path
        raise InputError(
            f"{place}: {self.folder / text} is missing. Give its path from the table's folder."
        )

    def _require_one_origin(self, path: Path, text: str, place: str) -> None:
        first, where = self._origins.setdefault(path, (text, place.rpartition(", ")[2]))
        if PureWindowsPath(folded(first)) != PureWindowsPath(folded(text)):
            raise InputError(
                f"{place}: {text} and {first} in {where} are two files, but the only one here "
                f"that fits either is {path}. Give each its path from the table's folder."
            )

    def _loosely(self, parts: tuple[str, ...]) -> Path:
        folder = self.folder
        for part in parts:
            if not os.path.exists(folder / part) and os.path.isdir(folder):
                alike = self._listing(folder).get(folded(part), [])
                part = alike[0] if len(alike) == 1 else part
            folder = folder / part
        return folder

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            for path in children(folder):
                names.setdefault(folded(path.name), []).append(path.name)
        return self._listings[folder]
