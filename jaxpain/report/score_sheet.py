"""scores.csv: the rows of every input that one model has scored into a folder."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd
from etils import epath

from jaxpain.errors import InputError
from jaxpain.runtime import files, locks, outputs, spreadsheets
from jaxpain.runtime.progress import log

NAME = "scores.csv"
COLUMNS = ["video", "scale", "score", "low", "high", "frames", "frames_with_face", "status"]
RECEIPTS = ".scored"  # what a later command goes on from
LEDGER = "scores.json"
# By the absolute path of their input. After its status, a row may have the pairs of its summary
# and then, if it is from a manifest, a mapping of its other cells.
Rows = Mapping[str, list[list]]


def require_own(folder: epath.Path) -> None:
    """A column that the user has added makes the table theirs."""
    try:
        outputs.require_own_table(folder / NAME, ",".join(COLUMNS))
    except InputError:
        if not ((header := _noted(folder, "header")) and header == _header(folder)):
            raise


def table(rows: Rows) -> pd.DataFrame:
    """Inputs that were given by one name from different places get their whole paths."""
    uses = Counter(name for own in rows.values() for name in {row[0] for row in own})
    named, summaries, others = [], [], []
    for path, own in rows.items():
        for name, *cells in own:
            is_listed = isinstance(cells[-1], dict)
            others.append(cells.pop() if is_listed else {})
            summaries.append(dict(cells.pop()) if isinstance(cells[-1], list) else {})
            whole = files.printable(f"{path}: {name}" if is_listed else path)
            named.append([name if uses[name] == 1 else whole, *cells])
    types = dict.fromkeys(COLUMNS[2:5], float) | dict.fromkeys(COLUMNS[5:7], "Int64")
    scores, listed = pd.DataFrame(named, columns=COLUMNS).astype(types), pd.DataFrame(others)
    scores = scores.join(pd.DataFrame(summaries).convert_dtypes())
    taken = {name: f"manifest_{name}" for name in listed if name.lower() in scores}
    return scores.round(3).join(listed.rename(columns=taken))


def add(folder: epath.Path, model: str, rows: Rows) -> None:
    """Earlier rows stay if `model` scored them. An input that is scored again has its new ones."""
    with locks.exclusive(folder / RECEIPTS, wait=True):
        kept = (_noted(folder, model) or {}) if (folder / NAME).exists() else {}
        if (folder / NAME).exists() and not kept:
            log.info(f"{folder / NAME} was from another model or version, and is replaced.")
        kept = {**kept, **rows}
        spreadsheets.write_csv(folder / NAME, table(kept))
        files.write_json(folder / RECEIPTS / LEDGER, {model: kept, "header": _header(folder)})


def _noted(folder: epath.Path, name: str) -> Any:
    with contextlib.suppress(InputError, KeyError, TypeError):
        return files.read_json(folder / RECEIPTS / LEDGER, "")[name]


def _header(folder: epath.Path) -> str:
    with (folder / NAME).open("rb") as file:
        return files.digest(file.readline().rstrip())
