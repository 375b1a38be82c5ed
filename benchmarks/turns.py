"""Times the sides of a benchmark in turns, so that a change in the machine's load reaches all."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

LEAST_ROUNDS, MOST_ROUNDS, BUDGET_SECONDS = 3, 7, 40
PAUSE_SECONDS = 0.3  # for the last side's idle threads to stop spinning


def in_turns(sides, name, arguments):
    """For each (Python, module) of `sides`: its label, peak bytes, and cold and warm seconds."""
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(_side(*side, name, arguments)) for side in sides]
        rounds, deadline = [], time.monotonic() + BUDGET_SECONDS
        while len(rounds) < (MOST_ROUNDS if time.monotonic() < deadline else LEAST_ROUNDS):
            rounds.append([take_turn() for _, take_turn in started])
    return [
        start | turns[-1] | {"warm": statistics.median(turn["warm"] for turn in turns)}
        for (start, _), turns in zip(started, zip(*rounds, strict=True), strict=True)
    ]


@contextlib.contextmanager
def _side(python, module, name, arguments):
    command = [python, "-m", "benchmarks.measure", json.dumps([module, name, arguments])]
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # the sides share a GPU
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stderr=log, env=environment, **pipes) as child,
    ):

        def reply():
            if not (line := child.stdout.readline()):
                log.seek(0)
                sys.exit(f"{module}.{name} failed:\n{log.read()[-3000:]}")
            return json.loads(line)

        def take_turn():
            time.sleep(PAUSE_SECONDS)
            print(file=child.stdin, flush=True)
            return reply()

        yield reply(), take_turn
