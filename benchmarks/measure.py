"""Times one side of one benchmark, in a process of its own, and prints the result as JSON."""

import importlib
import json
import resource
import statistics
import sys
import time

from jaxpain import process

BUDGET_SECONDS = 4
MOST_REPEATS = 15


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(side, name, arguments):
    process.tune()  # for both sides
    forms = []
    for label, call, multiplier in getattr(importlib.import_module(f"benchmarks.{side}"), name)(
        *arguments
    ):
        first, warm = seconds(call), [seconds(call)]
        while sum(warm) < BUDGET_SECONDS and len(warm) < MOST_REPEATS:
            warm.append(seconds(call))
        middle = statistics.median(warm)
        forms.append(
            {"label": label, "warm": middle * multiplier, "cold": first + middle * (multiplier - 1)}
        )
    usage = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return min(forms, key=lambda form: form["warm"]) | {
        "bytes": 1024 * max(one.ru_maxrss for one in usage)
    }


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
