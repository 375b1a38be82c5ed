"""Draw a run's report again."""

from argparse import ArgumentParser, Namespace

from jaxpain.commands import terminal


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("folder", metavar="RUN")
    terminal.take_photos(command)


def run(args: Namespace) -> None:
    from jaxpain.evaluation.runs import Run
    from jaxpain.report.run_report import write_report

    write_report(Run(args.folder), args.photos)
    print(f"Report: {args.folder}/report.html")
