"""`jaxpain compare`: runs side by side."""

import os
from collections.abc import Sequence

from jaxpain import files
from jaxpain.errors import InputError
from jaxpain.evaluation.runs import Run
from jaxpain.report.comparison import comparison_page
from jaxpain.report.page import Page


def compare(folders: Sequence[str], out: files.PathLike, scale: str | None = None) -> Page:
    runs = {os.fspath(files.absolute(folder)): Run(folder) for folder in folders}
    if len(runs) < 2:
        raise InputError(f"{folders[0]} is the only run. Give two or more different ones.")
    if os.fspath(files.absolute(out)) in runs:
        raise InputError(f"{out} is one of the runs. Give another folder as --out.")
    names_differ = len({run.folder.name for run in runs.values()}) == len(runs)
    page = comparison_page(
        {run.folder.name if names_differ else path: run for path, run in runs.items()}, scale
    )
    page.export(files.absolute(out))
    page.write(files.absolute(out) / "compare.html")
    return page
