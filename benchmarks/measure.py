"""Times one side of one benchmark, in a process of its own.

It replies in lines of JSON: first with its best cold time, and then with a warm time for each
line of input. Its first turn tries every form, and the later ones only the fastest.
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
    forms, colds = [], {}
    for label, call, multiplier in getattr(importlib.import_module(f"benchmarks.{side}"), name)(
        *arguments
    ):
        forms.append((label, call, multiplier))
        # A sample stands for `multiplier` like it, and only the first of those is cold.
        colds[label] = seconds(call) + (turn(call) * (multiplier - 1) if multiplier > 1 else 0)
    best = min(colds, key=colds.get)
    yield {"cold_label": best, "cold": colds[best]}
    if side == "commands":  # a peer's command keeps nothing, so its fastest cold form stays so
        forms = [form for form in forms if form[0] == best]
    for _ in sys.stdin:
        timed = ((turn(form[1]) * form[2], form) for form in forms)
        warm, fastest = min(timed, key=lambda pair: pair[0])
        forms = [fastest]
        yield {"label": fastest[0], "warm": warm, "bytes": peak_bytes()}


if __name__ == "__main__":
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print too
    for reply in replies(*json.loads(sys.argv[1])):
        print(json.dumps(reply), file=channel, flush=True)
