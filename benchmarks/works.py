"""The rows of the table: what each side is asked to do, and on which inputs."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands import OUT
from benchmarks.runtimes import RUNTIMES
from benchmarks.turns import Failed
from jaxpain.runtime import downloads, files

JAXPAIN = (sys.executable, "-m", "jaxpain")
VIDEO = ("video", "mediapipe")  # the flags that a row on raw video needs
MIXED = [96, 177, 225, 431]  # frames, with UNBC's mean
FEW_VIDEOS = (10, 0.5)  # and their seconds: enough to fit a model for `predict`


class Work(NamedTuple):
    name: str
    size: str
    sides: Callable  # from a `Bench` to each side's (module, function, arguments)
    is_small: bool = False
    flags: tuple[str, ...] = ()

    @property
    def weights(self):
        """Training measures `grimace` as a baseline if it finds its weights, which takes time."""
        return ["face", "resnet18", *(["face_landmarker"] if "grimace" in self.name else [])]


@dataclass
class Bench:
    """The command's flags, and the input files, each made on first use."""

    folder: Path
    video: str | None
    mediapipe: str | None
    task: str | None

    def lacks(self, work):
        if "bfloat16" in work.name and not _has_bfloat16():
            return "a processor with bfloat16 instructions"
        if "grimace" in work.name and not downloads.is_present("face_landmarker"):
            return "`jaxpain weights face_landmarker`"
        return " and ".join(f"--{flag}" for flag in work.flags if not getattr(self, flag))

    def made(self, name, *arguments, suffix=""):
        """The path of what that function of make.py writes."""

        def command(path):
            job = json.dumps([name, str(path), *arguments])
            return [sys.executable, "-m", "benchmarks.make", job]

        return self._kept(f"{name}-{files.digest(*arguments)}{suffix}", command)

    def clip(self, height, seconds):
        return self.made("video", self.video, height, seconds, suffix=".mp4")

    def study(self, count, seconds):
        return self.made("study", self.video, count, seconds)

    def network(self, *arguments):
        return self.made("exported", *arguments, suffix=".onnx")

    def pipeline(self, *arguments):
        return [self.mediapipe, "-m", "benchmarks.pipeline", *arguments]

    def pooled_pipelines(self, job, *arguments):
        grid = self.network("grid", "pretrained")
        return {
            f"MediaPipe and {name}": self.pipeline(job, name, grid, *arguments) for name in RUNTIMES
        }

    def models(self):
        """Ours and the peer's, each from its own training on a few videos."""
        manifest = self.study(*FEW_VIDEOS) / "manifest.csv"

        def theirs(path):
            path.mkdir()
            return next(iter(self.pooled_pipelines("train", manifest, path).values()))

        ours = self._kept("our-model", partial(_train, manifest))
        return ours / "run", self._kept("peer-model", theirs)

    def _kept(self, name, command):
        if not (self.folder / name).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                done = subprocess.run(command(Path(scratch, name)), capture_output=True, text=True)
                if done.returncode:
                    raise Failed(f"{name} could not be made:\n{done.stderr[-3000:]}")
                Path(scratch, name).rename(self.folder / name)
        return self.folder / name


def _has_bfloat16():
    """An NVIDIA GPU, or an x86 or Arm CPU with the instructions. Without them it takes hours."""
    cpu = Path("/proc/cpuinfo")
    return Path("/dev/nvidia0").exists() or (cpu.exists() and "bf16" in cpu.read_text())


def _train(manifest, out):
    places = [f"--config.data.source={manifest}", f"--config.data.dir={out}/data"]
    return [*JAXPAIN, "train", "--config=pooled", *places, f"--workdir={out}/run"]


def _commands(ours, peers=None):
    sides = [{"jaxpain": ours}, *([peers] if peers else [])]
    return [("commands", "whole", [commands]) for commands in sides]


def _predict(videos, bench):
    ours, theirs = bench.models()
    return _commands(
        [*JAXPAIN, "predict", ours, *videos, f"--out={OUT}"],
        bench.pooled_pipelines("predict", theirs, OUT, *videos),
    )


def predict(height, seconds, bench):
    return _predict([bench.clip(height, seconds)], bench)


def predict_many(count, seconds, bench):
    return _predict(sorted(bench.study(count, seconds).glob("*.mp4")), bench)


def first_run(count, seconds, bench):
    manifest = bench.study(count, seconds) / "manifest.csv"
    return _commands(_train(manifest, OUT), bench.pooled_pipelines("train", manifest, OUT))


def track(height, seconds, bench):
    clip, out = bench.clip(height, seconds), f"{OUT}/track.csv"
    peer = bench.pipeline("track", clip, out)
    return _commands([*JAXPAIN, "track", clip, f"--out={out}"], {"MediaPipe FaceMesh": peer})


def grimace(height, seconds, bench):
    clip = bench.clip(height, seconds)
    peer = bench.pipeline("grimace", bench.task, clip, f"{OUT}/blendshapes.csv")
    ours = [*JAXPAIN, "predict", "grimace", clip, f"--out={OUT}"]
    return _commands(ours, {"MediaPipe FaceLandmarker": peer})


def calls(function, *arguments):
    """The function of that name in ours.py and in peers.py."""
    return lambda bench: [(module, function, arguments) for module in ("ours", "peers")]


def inference(function, network, count, precision, bench):
    exported = bench.network(network)
    return [
        ("ours", function, [count, precision]),
        ("peers", function, [count, precision, exported]),
    ]


def nca(rows, columns, batch, bench):
    return calls("nca", rows, columns, batch, bench.made("nca_weights", rows, columns))(bench)


def _on_video():
    small = {"is_small": True}
    yield Work("predict", "2 seconds of 720p", partial(predict, 720, 2), **small)
    yield Work("predict", "a minute of 720p", partial(predict, 720, 60))
    yield Work("predict_1080p", "10 seconds", partial(predict, 1080, 10))
    yield Work("predict_4k", "half a second", partial(predict, 2160, 0.5), **small)
    yield Work("predict_4k", "5 seconds", partial(predict, 2160, 5))
    for name, sides, count in (("predict_many", predict_many, 30), ("first_run", first_run, 200)):
        yield Work(name, "10 videos of half a second, 360p", partial(sides, *FEW_VIDEOS), **small)
        yield Work(name, f"{count} videos of 1.5 seconds, 360p", partial(sides, count, 1.5))
    yield Work("first_run_with_grimace", "the same 200 videos", partial(first_run, 200, 1.5))
    for sides, flags in ((grimace, ("task",)), (track, ())):
        yield Work(sides.__name__, "2 seconds of 720p", partial(sides, 720, 2), True, flags)
        yield Work(sides.__name__, "a minute of 720p", partial(sides, 720, 60), False, flags)


def _in_precision(precision):
    suffix = "" if precision == "float32" else f"_{precision}"
    for function, network, what, large in (
        ("blinds", "darknet19", "DarkNet19", 4),
        ("features", "resnet18", "ResNet18", 128),
        ("grid", "grid", "ResNet18's layer2 and mirror", 256),
    ):
        for count in (1, large):
            sides = partial(inference, function, network, count, precision)
            size = f"{what}, {count} face{'s' * (count > 1)}"
            yield Work(function + suffix, size, sides, is_small=count == 1)
    yield Work(f"end_to_end{suffix}", "48 frames", calls("end_to_end", [48], precision), True)
    yield Work(
        f"end_to_end{suffix}", "96 and 225 frames", calls("end_to_end", [96, 225], precision)
    )


WORKS = [
    *(work._replace(flags=VIDEO + work.flags) for work in _on_video()),
    *_in_precision("float32"),
    *_in_precision("bfloat16"),
    Work("cold_epoch", "1 video of 48 frames", calls("cold_epoch", 1), is_small=True),
    Work("cold_epoch", "20 videos of 48 to 428 frames", calls("cold_epoch", 20)),
    Work("gru_step", "60 frames", calls("gru_step", 60), is_small=True),
    Work("gru_step", "240 frames", calls("gru_step", 240)),
    Work("nested_search", "20 short videos", calls("nested_search", [8]), is_small=True),
    Work("nested_search", "80 videos", calls("nested_search", MIXED)),
    Work("nca", "300 x 2,000", partial(nca, 300, 2000, 300), is_small=True),
    Work("nca", "128 rows against 2,000 x 22,000", partial(nca, 2000, 22000, 128)),
    Work("inca", "1,000 rows", calls("inca", 1000), is_small=True),
    Work("inca", "10,852 rows", calls("inca", 10852)),
    Work("knn", "100 against 500 x 100", calls("knn", 500, 100, 100), is_small=True),
    Work("knn", "1,085 against 9,767 x 768", calls("knn", 9767, 768, 1085)),
    Work("help", "", lambda bench: _commands([*JAXPAIN, "--help"])),
]
