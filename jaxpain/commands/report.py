"""Draw a run's report again."""

from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal
from jaxpain.errors import InputError


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("folder", metavar="RUN")
    command.add_argument("--out", metavar="DIR", help="where to write it (default: in RUN)")
    terminal.take_photos(command)
    about = "leave out subjects' names, file names, paths and each person's landmarks"
    command.add_argument("--anonymous", action="store_true", help=about)


def run(args: Namespace) -> None:
    from jaxpain.evaluation.runs import Run
    from jaxpain.report.run_report import write_report

    if args.photos and args.anonymous:
        raise InputError("Photographs identify people. Leave out --photos or --anonymous.")
    write_report(Run(args.folder), args.photos, args.anonymous, args.out)
    print(f"Report: {args.out or args.folder}/report.html")
    if args.anonymous and not args.out:
        print("Share only it, figures/ and tables/. The run's other files still hold names.")
