"""Prints each job's time beside its fastest peer's, as a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.turns import Failed, in_turns
from benchmarks.works import WORKS, Bench

PEAK = """
import jax, time
a = jax.random.normal(jax.random.key(0), (2048 if jax.default_backend() == "cpu" else 8192,) * 2)
times = []
for _ in range(8):
    start = time.perf_counter()
    (a @ a).block_until_ready()
    times.append(time.perf_counter() - start)
print(2 * len(a) ** 3 / min(times), jax.devices()[0].device_kind, "with jax", jax.__version__)
"""
USAGE = ["Cold, s", "Warm, s", "GB"]
HEADINGS = ["Work", "Size", *USAGE, "Peer", *USAGE, "Cold ratio", "Warm ratio", "Turns"]


def parse():
    names = list(dict.fromkeys(work.name for work in WORKS))
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, path = parser.add_argument, os.path.abspath
    add("names", nargs="*", choices=names, metavar="NAME", help=f"default: {' '.join(names)}")
    add("--size", choices=("small", "large", "both"), default="large", help="(default: large)")
    add("--video", type=path, help="a video of one face, from which the input videos are made")
    add("--mediapipe", type=path, metavar="PYTHON", help="that of `make .venv/mediapipe`")
    add("--task", type=path, metavar="FILE", help="MediaPipe's face_landmarker.task")
    add("--inputs", type=path, metavar="DIR", help="keeps the input files for the next run")
    add("--seconds", type=float, default=6, help="for turns after the third (default: 6)")
    return parser.parse_args()


def main():
    args, failures = parse(), []
    peak, machine = subprocess.check_output([sys.executable, "-c", PEAK], text=True).split(" ", 1)
    print(f"{machine.strip()}; a large matrix product runs at {float(peak) / 1e9:,.0f} GFLOP/s.\n")
    print_row(HEADINGS)
    print("|---" * len(HEADINGS) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(args.inputs or scratch), args.video, args.mediapipe, args.task)
        for work in WORKS:
            is_chosen = work.name in args.names or not args.names
            if not is_chosen or args.size == ("large" if work.is_small else "small"):
                continue
            if lacking := bench.lacks(work):
                print(f"{work.name} is skipped. It needs {lacking}.", file=sys.stderr)
                continue
            try:
                print_row(cells(work, *in_turns(work.sides(bench), args.seconds, work.weights)))
            except Failed as error:
                print(f"{work.name}: {error}", file=sys.stderr)
                failures.append(work.name)
    return f"Failed: {', '.join(failures)}." if failures else 0


def cells(work, ours, peer=None):
    against = [""] * 6
    if peer:
        ratios = [f"{peer[kind] / ours[kind]:,.2f}x" for kind in ("cold", "warm")]
        label = peer["label"]
        if peer["cold_label"] != label:
            label += f"; cold: {peer['cold_label']}"
        against = [label, *figures(peer), *ratios]
    return [work.name, work.size, *figures(ours), *against, str(ours["turns"])]


def figures(result):
    times = (result["cold"], result["warm"])
    return *(f"{t:,.0f}" if t > 100 else f"{t:.3g}" for t in times), f"{result['bytes'] / 1e9:.1f}"


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


sys.exit(main())
