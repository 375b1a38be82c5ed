"""Set runs side by side, with significance tests."""

import os
from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal
from jaxpain.errors import InputError


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("folders", metavar="RUN", nargs="+")
    command.add_argument("--out", metavar="DIR", required=True)
    command.add_argument("--scale", help="by default the first that all runs predict")


def run(args: Namespace) -> None:
    from jaxpain.evaluation.runs import Run
    from jaxpain.report.comparison import comparison_page
    from jaxpain.report.page import Table
    from jaxpain.runtime import files, outputs

    runs = {os.fspath(files.absolute(folder)): Run(folder) for folder in args.folders}
    if len(runs) < 2:
        raise InputError(f"{args.folders[0]} is the only run. Give two or more different ones.")
    if os.fspath(files.absolute(args.out)) in runs:
        raise InputError(f"{args.out} is one of the runs. Give another folder as --out.")
    if len({one.folder.name for one in runs.values()}) == len(runs):
        runs = {one.folder.name: one for one in runs.values()}
    outputs.require_room_for_page(files.absolute(args.out) / "compare.html")
    page = comparison_page(runs, args.scale)
    page.save(files.absolute(args.out) / "compare.html")
    for item in (item for items in page.sections.values() for item in items):
        if isinstance(item, Table):
            print(item.caption)
            terminal.print_table(item.table, "{:.3g}")
    terminal.print_page(page, f"{args.out}/compare.html")
