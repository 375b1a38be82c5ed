"""scores.csv: the rows of every input that one model has scored into a folder."""

import contextlib
from collections import Counter
from collections.abc import Mapping

import pandas as pd
from etils import epath

from jaxpain.errors import InputError
from jaxpain.runtime import files, locks, outputs, spreadsheets
from jaxpain.runtime.progress import log

NAME = "scores.csv"
COLUMNS = ["video", "scale", "score", "low", "high", "frames", "frames_with_face", "status"]
RECEIPTS = ".scored"  # what a later command goes on from
Rows = Mapping[str, list[list]]  # by the absolute path of their input


def require_own(folder: epath.Path) -> None:
    outputs.require_own_table(folder / NAME, ",".join(COLUMNS))


def table(rows: Rows) -> pd.DataFrame:
    """Inputs that were given by one name from different folders get their whole paths."""
    uses = Counter(own[0][0] for own in rows.values())
    named = [
        [name if uses[name] == 1 else files.printable(path), *cells]
        for path, own in rows.items()
        for name, *cells in own
    ]
    types = dict.fromkeys(COLUMNS[2:5], float) | dict.fromkeys(COLUMNS[5:7], "Int64")
    return pd.DataFrame(named, columns=COLUMNS).astype(types).round(3)


def add(folder: epath.Path, model: str, rows: Rows) -> None:
    """Earlier rows stay if `model` scored them. An input that is scored again has its new ones."""
    ledger, kept = folder / RECEIPTS / "scores.json", dict[str, list[list]]()
    with locks.exclusive(ledger.parent, wait=True):
        if (folder / NAME).exists():
            with contextlib.suppress(InputError, KeyError, TypeError):
                kept = files.read_json(ledger, "")[model]
            if not kept:
                log.info(f"{folder / NAME} was from another model or version, and is replaced.")
        kept |= rows
        files.write_json(ledger, {model: kept})
        spreadsheets.write_csv(folder / NAME, table(kept))
