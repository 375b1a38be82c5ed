"""Prints each feature's time beside its fastest peer's, as a Markdown table."""

import argparse
import os
import subprocess
import sys
from typing import NamedTuple

from benchmarks.turns import in_turns

# Operations of the plain algorithm. Winograd does fewer, so a share of peak can pass 100%.
GRU_FRAME = 2 * 3072 * (2 * 4096 + 9 * 1024)
ALEXNET_FRAME = 3 * 1.42e9 - 0.14e9
RESNET_FRAME = 3.63e9
DARKNET_FACE = 22 * 7.16e9
MIXED = [96, 177, 225, 431]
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


class Work(NamedTuple):
    name: str  # of a function in ours.py and peers.py
    size: str
    arguments: tuple
    operations: float = 0
    is_small: bool = False


def works(video):
    def training(lengths, precision, **more):
        operations = sum(lengths) * (ALEXNET_FRAME + GRU_FRAME)
        return Work(
            "end_to_end", f"{lengths} frames, {precision}", (lengths, precision), operations, **more
        )

    yield Work("gru_step", "60 frames", (60,), 60 * GRU_FRAME, is_small=True)
    yield Work("gru_step", "240 frames", (240,), 240 * GRU_FRAME)
    yield training([48], "float32", is_small=True)
    yield training(MIXED, "float32")
    yield Work("nested_search", "an epoch of each inner fit on 80 videos, sampled", (MIXED,))
    yield Work("blinds", "1 face", (1,), DARKNET_FACE, is_small=True)
    yield Work("blinds", "8 faces", (8,), 8 * DARKNET_FACE)
    yield Work("features", "ResNet18 on 1 face", (1,), RESNET_FRAME, is_small=True)
    yield Work("features", "ResNet18 on 128 faces", (128,), 128 * RESNET_FRAME)
    yield Work("nca", "300 x 2,000", (300, 2000, 300), 3 * 300 * 300 * 2000, is_small=True)
    yield Work("nca", "128 rows against 2,000 x 22,000", (2000, 22000, 128), 3 * 128 * 2000 * 22000)
    yield Work(
        "inca", "1,000 rows, sampled for the peer on CPU", (1000,), 3.6e3 * 1000**2, is_small=True
    )
    yield Work("inca", "10,852 rows, sampled for the peer on CPU", (10852,), 3.6e3 * 10852**2)
    yield Work("knn", "100 against 500 x 100", (500, 100, 100), 3 * 500 * 100 * 100, is_small=True)
    yield Work("knn", "1,085 against 9,767 x 768", (9767, 768, 1085), 3 * 9767 * 768 * 1085)
    yield Work("help_command", "", ())
    if video:
        yield Work("track", os.path.basename(video), (video,))
        yield Work("predict", os.path.basename(video), (video,))
        yield Work("predict_command", "5 seconds", (video, 5))
    yield training([48], "bfloat16", is_small=True)._replace(name="end_to_end_bfloat16")
    yield training(MIXED, "bfloat16")._replace(name="end_to_end_bfloat16")


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="by default all but end_to_end_bfloat16")
    parser.add_argument("--large", action="store_true", help="skip the small inputs")
    parser.add_argument("--small", action="store_true", help="skip the large inputs")
    parser.add_argument("--video", help="a face video, for track and predict")
    parser.add_argument("--mediapipe", metavar="PYTHON", help="one with mediapipe and torch")
    parser.add_argument(
        "--also", metavar="PYTHON", help="times jaxpain there too, as on a newer jax"
    )
    args = parser.parse_args()
    peak, machine = subprocess.check_output([sys.executable, "-c", PEAK], text=True).split(" ", 1)
    print(f"{machine.strip()}; a large matrix product runs at {float(peak) / 1e9:,.0f} GFLOP/s.\n")
    usage = ["Warm, s", "Cold, s", "GB"]
    headings = ["Work", "Size", *usage, "Of peak", "Peer", *usage, "Ratio"]
    headings += ["Also: warm, s", "Ratio"] * bool(args.also)
    print_row(headings)
    print("|---" * len(headings) + "|")
    for work in works(args.video and os.path.abspath(args.video)):
        is_chosen = work.name in args.names if args.names else "bfloat16" not in work.name
        if not is_chosen or (args.large if work.is_small else args.small):
            continue
        sides = {"ours": (sys.executable, "ours"), "also": (args.also, "ours")}
        if not work.name.endswith("_command"):
            python = args.mediapipe if work.name in ("track", "predict") else sys.executable
            sides["peer"] = (python, "peers")
        sides = {role: side for role, side in sides.items() if side[0]}
        results = in_turns(sides.values(), work.name.removesuffix("_bfloat16"), work.arguments)
        print_row(cells(work, float(peak), **dict(zip(sides, results, strict=True))))


def cells(work, peak, ours, peer=None, also=None):
    share = f"{work.operations / ours['warm'] / peak:.0%}" if work.operations else ""
    row = [work.name, work.size, *figures(ours), share]
    row += [peer["label"], *figures(peer), ratio(peer, ours)] if peer else [""] * 5
    return [*row, figures(also)[0], ratio(peer, also)] if also else row


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(peer, ours):
    return f"{peer['warm'] / ours['warm']:,.2f}x" if peer else ""


def figures(result):
    times = (
        f"{result[kind]:,.0f}" if result[kind] > 100 else f"{result[kind]:.3g}"
        for kind in ("warm", "cold")
    )
    return *times, f"{result['bytes'] / 1e9:.1f}"


main()
