"""List what an archive or manifest holds, and every fault in it."""

from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("path", metavar="PATH")


def run(args: Namespace) -> int:
    from jaxpain.data.check import check

    found = check(args.path)
    source = found.source
    subjects = len({clip.subject for clip in source.clips})
    print(
        f"{source.layout}: {subjects} subjects, {len(source.clips)} videos, {found.frames:,} frames"
    )
    if len(found.spread):
        terminal.print_table(found.spread, "{:g}")
    if source.ignored_columns:
        ignored = ", ".join(source.ignored_columns)
        print(f"Not used: {ignored}. To use a column as a scale, name it like 'NRS 0-10'.")
    print(*source.notes, f"{len(found.faults) or 'No'} fault(s).", *found.faults, sep="\n")
    return terminal.MISTAKE if found.faults else 0
