"""The `jaxpain` command: parses arguments, calls down, and prints results and errors.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jaxpain
from jaxpain.errors import InputError, Preempted

MISTAKE, INTERRUPTED, TERMINATED = 2, 130, 143
OVERRIDES = "Any field can be overridden, as in --config.data.source=PATH; see docs/configs.md."


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("jaxpain", description="Pain intensity from facial video.")
    top.add_argument("--version", action="version", version=jaxpain.__version__)
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Any, overrides: bool = False) -> Any:
        epilog = OVERRIDES if overrides else None
        sub = commands.add_parser(
            run.__name__,
            help=run.__doc__,
            description=run.__doc__,
            epilog=epilog,
            allow_abbrev=False,
        )
        sub.set_defaults(run=run, takes_overrides=overrides)
        return sub.add_argument

    photos: dict[str, Any] = {"action": "store_true", "help": "show faces, which identifies people"}
    for run in (train, audit):
        add = command(run, overrides=True)
        add("--config", required=True, help="a file, or a name such as demo, vas4 or pooled")
        add("--workdir", metavar="DIR", help="where results go (default: under runs/)")
    command(check)("path", metavar="PATH")
    add = command(track)
    add("video", metavar="VIDEO")
    add("--out", metavar="FILE.csv", required=True)
    add = command(predict)
    add("folder", metavar="RUN")
    add("inputs", metavar="INPUT", nargs="+")
    add("--out", metavar="DIR", required=True)
    add("--reference", metavar="FILE", help="the same person without pain, for pooled models")
    add("--overlay", action="store_true", help="also write each video with its score drawn on it")
    add("--photos", **photos)
    add = command(report)
    add("folder", metavar="RUN")
    add("--photos", **photos)
    add = command(compare)
    add("folders", metavar="RUN", nargs="+")
    add("--out", metavar="DIR", required=True)
    add("--scale", help="by default the first that all runs predict")
    add = command(reproduce, overrides=True)
    add("paper", choices=("erekat", "barua"))
    add("--out", metavar="DIR", required=True)
    add("--disfa", metavar="PATH", help="the DISFA archive, for Barua's Table 3")
    add = command(weights)
    add("name", metavar="NAME", nargs="?", help="a backbone, or face")
    add("--from", dest="source", metavar="PATH", help="import this in place of downloading")
    return top


def train(args: argparse.Namespace) -> None:
    """Cross-validate a config, then fit and save a model."""
    config = jaxpain.load_config(args.config, args.overrides)
    _tune_process()
    from jaxpain import hosts
    from jaxpain.report import tables

    run = jaxpain.train(config, args.workdir or Path("runs", Path(args.config).stem))
    if hosts.is_first():
        _print_table(tables.results(run).iloc[:, :7])
        print(
            "", *tables.headline(run), *run.notes, f"Report: {run.folder / 'report.html'}", sep="\n"
        )


def audit(args: argparse.Namespace) -> None:
    """Measure how much of a frame-level score comes from leaks."""
    config = jaxpain.load_config(args.config, args.overrides)
    _tune_process()
    from jaxpain.workflows.audit import audit

    folder = args.workdir or Path("runs", f"{Path(args.config).stem}_audit")
    _print_page(audit(config, folder), f"{folder}/audit.html")


def check(args: argparse.Namespace) -> int:
    """List what an archive or manifest holds, and every fault in it."""
    from jaxpain.workflows.check import check

    found = check(args.path)
    source = found.source
    subjects = len({clip.subject for clip in source.clips})
    print(
        f"{source.layout}: {subjects} subjects, {len(source.clips)} videos, {found.frames:,} frames"
    )
    if len(found.spread):
        _print_table(found.spread, "{:g}")
    if source.ignored_columns:
        ignored = ", ".join(source.ignored_columns)
        print(f"Not used: {ignored}. To use a column as a scale, name it like 'NRS 0-10'.")
    print(*source.notes, f"{len(found.faults) or 'No'} fault(s).", *found.faults, sep="\n")
    return MISTAKE if found.faults else 0


def track(args: argparse.Namespace) -> None:
    """Write the 66 landmarks of each frame."""
    _tune_process(uses_jax=False)
    from jaxpain.workflows.track import track

    found = track(args.video, args.out)
    others = " Other people were in view." * found.saw_others
    print(f"{args.out}: {found.frames} frames, {found.frames_with_face} with a face.{others}")


def predict(args: argparse.Namespace) -> int:
    """Score videos, images or folders of them."""
    _tune_process()
    from jaxpain.workflows.predict import FAILED, predict_all

    table, notes = predict_all(
        args.folder, args.inputs, args.out, args.reference, args.overlay, args.photos
    )
    failed = table.status.str.startswith(FAILED)
    if not failed.all():
        _print_table(table[~failed].drop(columns=["frames", "frames_with_face"]))
    print(*notes, f"Scores: {args.out}/scores.csv", sep="\n")
    for status in table.status[failed].unique():
        print(f"jaxpain: {status}", file=sys.stderr)
    return MISTAKE if failed.any() else 0


def report(args: argparse.Namespace) -> None:
    """Draw a run's report again."""
    from jaxpain.evaluation.runs import Run
    from jaxpain.report.run_report import write_report

    write_report(Run(args.folder), args.photos)
    print(f"Report: {args.folder}/report.html")


def compare(args: argparse.Namespace) -> None:
    """Set runs side by side, with significance tests."""
    from jaxpain.workflows.compare import compare

    page = compare(args.folders, args.out, args.scale)
    for item in (item for items in page.sections.values() for item in items):
        if hasattr(item, "table"):
            print(item.caption)
            _print_table(item.table, "{:.3g}")
    _print_page(page, f"{args.out}/compare.html")


def reproduce(args: argparse.Namespace) -> None:
    """Run every experiment of a paper, and write its tables."""
    _tune_process()
    from jaxpain import files
    from jaxpain.workflows import barua, erekat

    if args.paper == "erekat":
        page = erekat.reproduce(args.out, args.overrides)
    else:
        page = barua.reproduce(args.out, args.overrides, args.disfa)
    page.export(files.absolute(args.out))
    page.write(files.absolute(args.out) / f"{args.paper}.html")
    _print_page(page, f"{args.out}/{args.paper}.html")


def weights(args: argparse.Namespace) -> None:
    """List, download or import weights."""
    from jaxpain import downloads

    if args.name is None and args.source:
        raise InputError(f"Say what {args.source} is: jaxpain weights NAME --from=PATH.")
    if args.name == "face":
        downloads.import_face_models(Path(args.source)) if args.source else downloads.fetch("face")
    elif args.name:
        from jaxpain.models.backbones import build_backbone

        build_backbone(args.name, Path(args.source) if args.source else "pretrained")
        if args.source:
            downloads.import_backbone(args.name, Path(args.source))
    for name in [args.name] if args.name else downloads.WEIGHTS:
        place = (
            downloads.folder(name) if downloads.is_present(name) else f"run: jaxpain weights {name}"
        )
        print(f"{name:12} {'present' if downloads.is_present(name) else 'missing'}  {place}")


def _tune_process(uses_jax: bool = True) -> None:
    """Settings for the whole process, which a library must not make on its own."""
    from jaxpain import process

    process.tune()
    if uses_jax:
        from jaxpain import devices

        devices.keep_compiled_programs()


def _print_table(table: Any, number: str = "{:.2f}") -> None:
    print(table.to_string(index=False, float_format=number.format, na_rep="-"))


def _print_page(page: Any, path: str) -> None:
    print(page.answer, page.verdict, *page.notes, f"Page: {path}", sep="\n")


def _explain(error: OSError) -> str:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = "Free some space" if full else "Check the path, its permissions and the free space"
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"{cause}. {fix}, and repeat the command."


def main(argv: Sequence[str] | None = None) -> int:
    top = parser()
    args, overrides = top.parse_known_args(argv)
    args.overrides = overrides
    if overrides and not args.takes_overrides:
        top.error(f"unrecognized arguments: {' '.join(overrides)}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the terminal cannot show
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    log = logging.getLogger("jaxpain")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        return args.run(args) or 0
    except InputError as error:
        message, status = str(error), MISTAKE
    except OSError as error:
        message, status = _explain(error), MISTAKE
    except Preempted:
        message, status = "Stopped and saved. Repeat the command to go on.", TERMINATED
    except KeyboardInterrupt:
        message, status = "Interrupted. Repeat the command to go on.", INTERRUPTED
    finally:
        log.handlers, log.propagate = [], True
        log.setLevel(logging.NOTSET)
    print(f"jaxpain: {message}", file=sys.stderr)
    return status
