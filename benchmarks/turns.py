"""Times the sides of a benchmark in turns, so that a change in the machine's load reaches all."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jaxpain.runtime import files

LEAST_ROUNDS, MOST_ROUNDS = 3, 7
PAUSE_SECONDS = 0.3  # for the last side's idle threads to stop spinning


class Failed(Exception):
    """A side stopped with an error, or its input could not be made."""


def in_turns(sides, seconds, weights):
    """For each (module, function, arguments): its labels, peak bytes, and cold and warm seconds."""
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(_side(*side, weights)) for side in sides]
        rounds, deadline = [], time.monotonic() + seconds
        while len(rounds) < (MOST_ROUNDS if time.monotonic() < deadline else LEAST_ROUNDS):
            rounds.append([take_turn() for _, take_turn in started])
    return [
        start
        | turns[-1]
        | {"warm": statistics.median(turn["warm"] for turn in turns), "turns": len(turns)}
        for (start, _), turns in zip(started, zip(*rounds, strict=True), strict=True)
    ]


@contextlib.contextmanager
def fresh_home(weights):
    """An environment with only these of the user's weights, and none of their compiled programs."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "weights").mkdir()
        for name in weights:
            if (folder := files.home().absolute() / "weights" / name).exists():
                Path(home, "weights", name).symlink_to(folder)
        kept = {name: value for name, value in os.environ.items() if "JAX_COMPILATION" not in name}
        # The sides share a GPU, so JAX must not take most of its memory at the start.
        yield kept | {"JAXPAIN_HOME": home, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@contextlib.contextmanager
def _side(module, function, arguments, weights):
    job = json.dumps([module, function, arguments], default=str)
    command = [sys.executable, "-m", "benchmarks.measure", job]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        fresh_home(weights) as environment,
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stderr=log, env=environment, **pipes) as child,
    ):

        def reply():
            if not (line := child.stdout.readline()):
                log.seek(0)
                raise Failed(f"{module}.{function} failed:\n{log.read()[-3000:]}")
            return json.loads(line)

        def take_turn():
            time.sleep(PAUSE_SECONDS)
            print(file=child.stdin, flush=True)
            return reply()

        yield reply(), take_turn
