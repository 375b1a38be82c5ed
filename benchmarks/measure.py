"""Times one side of one benchmark, in a process of its own.

It replies in lines of JSON: first with its fastest form, and then once for each line of input.
"""

import importlib
import json
import os
import resource
import statistics
import sys
import time

from jaxpain import process

TURN_SECONDS = 0.5


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def turn(call):
    times = [seconds(call)]
    while sum(times) < TURN_SECONDS:
        times.append(seconds(call))
    return statistics.median(times)


def peak_bytes():
    usage = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return 1024 * max(one.ru_maxrss for one in usage)


def replies(side, name, arguments):
    process.tune()  # for both sides
    forms = getattr(importlib.import_module(f"benchmarks.{side}"), name)(*arguments)
    timed = ((seconds(call), turn(call), label, call, times) for label, call, times in forms)
    first, warm, label, call, multiplier = min(timed, key=lambda form: form[1])
    yield {"label": label, "cold": first + warm * (multiplier - 1)}
    for _ in sys.stdin:
        yield {"warm": turn(call) * multiplier, "bytes": peak_bytes()}


if __name__ == "__main__":
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print too
    for reply in replies(*json.loads(sys.argv[1])):
        print(json.dumps(reply), file=channel, flush=True)
