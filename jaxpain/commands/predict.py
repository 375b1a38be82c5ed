"""Score videos, images, folders of them, or the rows of a manifest."""

import sys
from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal


def add_flags(command: ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="MODEL", help="a finished run, its model folder, or grimace")
    add("inputs", metavar="INPUT", nargs="+")
    add("--out", metavar="DIR", required=True)
    add("--reference", metavar="FILE", help="the same person at rest, for pooled and grimace")
    add("--overlay", action="store_true", help="also write each video with its score drawn on it")
    terminal.take_face(command)
    terminal.take_photos(command)


def run(args: Namespace) -> int:
    terminal.tune_process()
    from jaxpain.inference.prediction import FAILED
    from jaxpain.report.scores import predict_all

    table, notes = predict_all(
        args.folder, args.inputs, args.out, args.reference, args.overlay, args.photos, args.face
    )
    failed = table.status.str.startswith(FAILED)
    if not failed.all():
        terminal.print_table(
            table.loc[~failed, :"status"].drop(columns=["frames", "frames_with_face"])
        )
    print(*notes, f"Scores: {args.out}/scores.csv", sep="\n")
    for status in table.status[failed].unique():
        print(f"jaxpain: {status}", file=sys.stderr)
    return terminal.MISTAKE if failed.any() else 0
