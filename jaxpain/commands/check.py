"""List what an archive or manifest holds, and every fault in it."""

import os
from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal
from jaxpain.errors import InputError


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("path", metavar="PATH")
    command.add_argument("--out", metavar="FILE.csv", help="write the study as it was read")


def run(args: Namespace) -> int:
    from jaxpain.data.check import check, write_study
    from jaxpain.runtime import files, outputs

    out = files.absolute(args.out) if args.out else None
    if out:
        outputs.require_marked(out)
    found = check(args.path)
    source = found.source
    subjects = len({clip.subject for clip in source.clips})
    clips = f"{len(source.clips)} {'face tables' if source.has_tables else 'videos'}"
    print(f"{source.layout}: {subjects} subjects, {clips}, {found.frames:,} frames")
    for line in source.reading():
        print(line)
    if len(found.spread):
        terminal.print_table(found.spread, "{:g}")
    if out:
        if source.table and os.path.realpath(out) == os.path.realpath(source.table):
            raise InputError(f"--out is the manifest itself, {source.table}. Give another name.")
        write_study(out, source)
        print(f"As read: {args.out}")
    print(*source.notes, f"{len(found.faults) or 'No'} fault(s).", *found.faults, sep="\n")
    return terminal.MISTAKE if found.faults else 0
