"""The `jaxpain` command: finds the command that was named, and turns errors into messages.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

import argparse
import errno
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

import jaxpain
from jaxpain.commands.terminal import MISTAKE
from jaxpain.errors import InputError, Preempted

COMMANDS = [
    "train",
    "audit",
    "check",
    "track",
    "predict",
    "evaluate",
    "report",
    "compare",
    "reproduce",
    "app",
    "weights",
]
INTERRUPTED, TERMINATED = 130, 143


def parser() -> argparse.ArgumentParser:
    about: str | None = "Pain intensity from facial video."
    top = argparse.ArgumentParser("jaxpain", description=about, suggest_on_error=True)
    top.add_argument("--version", action="version", version=jaxpain.__version__)
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"jaxpain.commands.{name}")
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(run=module.run, takes_overrides=False)
        module.add_flags(command)
    return top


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
