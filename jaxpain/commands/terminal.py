"""What the commands share: some flags, the settings of the process, and printing."""

import os
from argparse import ArgumentParser
from typing import Any

MISTAKE = 2  # the exit status for bad input


def take_overrides(command: ArgumentParser) -> None:
    command.set_defaults(takes_overrides=True)
    command.epilog = "Override a field as in --config.data.source=PATH; see docs/configs.md."


def take_config(command: ArgumentParser) -> None:
    take_overrides(command)
    add = command.add_argument
    add("--config", required=True, help="a file, or a name such as demo, vas4 or pooled")
    add("--workdir", metavar="DIR", help="where results go (default: under runs/)")


def take_photos(command: ArgumentParser) -> None:
    command.add_argument(
        "--photos", action="store_true", help="show faces, which identifies people"
    )


def take_face(command: ArgumentParser) -> None:
    about = "which of several faces to follow, from 1 at the left (default: the largest)"
    command.add_argument("--face", type=int, metavar="N", help=about)


def tune_process() -> None:
    """Settings for the whole process, which a library must not make on its own."""
    from jaxpain import process

    # NumPy's products are small here, and its idle threads would spin on the tracker's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    process.tune()


def print_table(table: Any, number: str = "{:.2f}") -> None:
    print(table.to_string(index=False, float_format=number.format, na_rep="-"))


def print_run(run: Any) -> None:
    from jaxpain.report import tables

    print_table(tables.results(run).iloc[:, :7])
    print("", *tables.headline(run), *run.notes, sep="\n")
    print(f"Report: {run.folder / 'report.html'}")


def print_page(page: Any, path: str) -> None:
    print(page.answer, page.verdict, *page.notes, f"Page: {path}", sep="\n")
