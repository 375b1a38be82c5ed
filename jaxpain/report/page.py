"""One self-contained page: an answer, then sections of tables and plots."""

import base64
import contextlib
import functools
import importlib.resources
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import jinja2
import pandas as pd
from etils import epath

from jaxpain.runtime import files, spreadsheets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, GREY, ORANGE = "#1f6fb2", "#9aa5b1", "#d9730d"
COLOURS = (BLUE, ORANGE, "#2e9466", "#8a5cc2", "#c23b52", "#7a6a3a", "#3aa7b8")
STYLE = {
    "text.parse_math": False,  # a dollar sign in a name is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "jaxpain",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def legible(text: str) -> str:
    """SVG cannot hold control characters."""
    return "".join(char if char.isprintable() else " " for char in text)


@dataclass
class Table:
    name: str
    caption: str
    table: pd.DataFrame

    @property
    def is_wide(self) -> bool:
        return sum(len(str(name)) + 4 for name in self.table.columns) > 50


@dataclass
class Plot:
    name: str
    caption: str
    is_wide: bool = False
    svg: bytes = b""

    @contextlib.contextmanager
    def drawing(self, height: float = 3.1) -> Iterator[Figure]:
        import matplotlib.figure  # `predict` does without it

        with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw it
            figure = matplotlib.figure.Figure(
                (9.6 if self.is_wide else 5.2, height), layout="constrained"
            )
            yield figure
            buffer = io.BytesIO()
            figure.savefig(
                buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        self.svg = buffer.getvalue()


@dataclass
class Text:
    name: str
    caption: str
    paragraphs: list[str]
    is_wide = True


Item = Table | Plot | Text


@dataclass
class Page:
    title: str
    answer: str
    verdict: str = ""
    notes: list[str] = field(default_factory=list)
    sections: dict[str, list[Item]] = field(default_factory=dict)
    footer: str = ""

    def write(self, path: epath.Path) -> None:
        files.write(path, _template().render(page=self))

    def save(self, path: epath.Path) -> None:
        """Writes the page, and beside it each plot as SVG and each table as CSV and LaTeX."""
        folder, items = path.parent, [item for items in self.sections.values() for item in items]
        _remove_parts(path)
        for item in items:
            if isinstance(item, Plot):
                files.write(folder / "figures" / f"{item.name}.svg", item.svg)
            elif isinstance(item, Text):
                text = "\n\n".join([*item.paragraphs, *self.notes])
                files.write(folder / "tables" / f"{item.name}.txt", text + "\n")
            else:
                spreadsheets.write_csv(folder / "tables" / f"{item.name}.csv", item.table)
                latex = spreadsheets.to_latex(item.table, " ".join([item.caption, *self.notes]))
                files.write(folder / "tables" / f"{item.name}.tex", latex)
        self.write(path)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["shown"] = spreadsheets.shown
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = importlib.resources.files(__package__).joinpath("page.html")
    return environment.from_string(page.read_text("utf-8"))


def _remove_parts(page: epath.Path) -> None:
    """Deletes the plots and tables of an earlier page, so that none outlives it."""
    text = page.read_bytes().decode(errors="replace") if page.exists() else ""
    for name in re.findall(r'<figure id="(\w+)"', text):
        for part in ("figures/{}.svg", "tables/{}.csv", "tables/{}.tex", "tables/{}.txt"):
            (page.parent / part.format(name)).unlink(missing_ok=True)
