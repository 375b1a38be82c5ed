"""Writes tables as CSV and LaTeX in which users' text stays text, and reads that CSV back."""

import re
from collections.abc import Sequence

import pandas as pd

from jaxpain.runtime import files

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
LATEX_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*"},  # after \\ these would be its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "\r": " ",
    }
)


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = files.printable(cell) if isinstance(cell, str) else cell
    is_risky = isinstance(cell, str) and cell.startswith(FORMULA_STARTS)
    return f"'{cell}" if is_risky and not re.fullmatch(r"-\d+(\.\d+)?", str(cell)) else cell


def write_csv(path: files.PathLike, table: pd.DataFrame) -> None:
    words = table.select_dtypes(exclude="number").columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in words})
    with files.atomic(path) as scratch, scratch.open("wb") as file:
        safe.rename(columns=_as_text).to_csv(file, index=False, float_format="%.10g", mode="wb")


def read_csv(path: files.PathLike, text_columns: Sequence[str]) -> pd.DataFrame:
    """Names such as 007 and NA stay as they are."""
    with files.as_path(path).open("rb") as file:
        types = dict.fromkeys(text_columns, str)
        table = pd.read_csv(file, dtype=types, keep_default_na=False, na_values=[""])
    return table.assign(**{name: table[name].str.removeprefix("'") for name in text_columns})


def shown(cell: object) -> str:
    """A cell as people read it."""
    if isinstance(cell, float):
        if cell != cell:
            return ""
        return f"{cell:.1e}" if 0 < abs(cell) < 0.001 else f"{cell:.3f}"
    return "" if cell is None or cell is pd.NA else str(cell)


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """A table for the booktabs package."""

    def line(cells: Sequence[object]) -> str:
        return " & ".join(shown(cell).translate(LATEX_ESCAPES) for cell in cells) + r" \\"

    sides = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption.translate(LATEX_ESCAPES)}}}",
            rf"\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            line(list(table.columns)),
            r"\midrule",
            *map(line, table.itertuples(index=False)),
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )
