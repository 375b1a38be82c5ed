"""Tiny configs, small videos and ways to run the command."""

import subprocess
import sys
from fractions import Fraction

import av
import numpy as np

from jaxpain.commands.configs import read_config

NARROW = "model.weights=random model.width=0.02"
TINY = {
    "cnn_gru": f"vas4 {NARROW} model.train_backbone=False model.hidden=8 "
    "train.epochs=3 train.lr=1e-2 eval.search=False",
    "pooled": f"pooled {NARROW} model.backbone=alexnet",
    "deepfacelift": "deepfacelift_vas_opi train.epochs=10",
    "blinds": f"blinds_unbc {NARROW} blinds.stretch=False "
    "blinds.k_min=2 blinds.k_max=12 blinds.inca_folds=2",
}


def flags(*settings):
    return [f"--config.{one}" for group in settings for one in group.split()]


def tiny_flags(method, source, *more):
    name, _, settings = TINY[method].partition(" ")
    return [f"--config={name}", *flags("eval.folds=3", settings, f"data.source={source}", *more)]


def tiny(method, source, *more):
    name, *overrides = tiny_flags(method, source, *more)
    return read_config(name.removeprefix("--config="), overrides)


def start(*args, **options):
    command = [sys.executable, "-m", "jaxpain", *map(str, args)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def stand_in(shared, layout, folder, *options):
    script = shared / "tools" / "make_archive.py"
    subprocess.run([sys.executable, script, layout, folder, *map(str, options)], check=True)
    return folder


def write_video(path, frames, fps=20, rotation=0, codec="h264", options=None):
    """With `rotation`, the pixels are stored turned, under a flag that turns them back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        quality = {"crf": "14", "preset": "ultrafast"} if codec == "h264" else {}
        stream = container.add_stream(codec, rate=Fraction(fps), options=quality)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, frame in enumerate(frames):
            stored = np.ascontiguousarray(np.rot90(frame, -rotation // 90))
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = stored.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, format="rgb24")))
        container.mux(stream.encode())
    return path


def noise_video(path, count=10, seed=0, **options):
    frames = np.random.default_rng(seed).integers(0, 255, (count, 48, 64, 3), np.uint8)
    return write_video(path, frames, **options)


def assert_close(ours, theirs, share=1e-4):
    """Equal to within a share of the largest value."""
    theirs = np.asarray(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max())
