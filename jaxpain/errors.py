"""The exceptions that the command line turns into short messages."""

import difflib
from collections.abc import Callable, Iterable, Sequence

FAULTS_SHOWN = NAMES_SHOWN = 10


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the fix."""


class NewerFormat(InputError):
    """A file from a later release, which must not be taken for a damaged one."""


def raise_faults(faults: Sequence[str]) -> None:
    """Raises all of `faults` as one error, if there are any."""
    if len(faults) > FAULTS_SHOWN:
        rest = f"... and {len(faults) - FAULTS_SHOWN} more. `jaxpain check` lists them all."
        faults = [*faults[:FAULTS_SHOWN], rest]
    if faults:
        raise InputError("\n".join(faults))


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if value not in choices:
        close = difflib.get_close_matches(str(value), choices, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."
        raise InputError(f"Unknown {what} {value!r}. {hint}")


def fault_of(job: Callable[[], object]) -> str | None:
    """Runs `job`, and returns the message of the InputError that it raised, if any."""
    try:
        job()
    except InputError as error:
        return str(error)
    return None


class Preempted(Exception):
    """SIGTERM arrived, and a checkpoint has been saved."""
