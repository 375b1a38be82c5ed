"""Makes a benchmark's input file: `python -m benchmarks.make JOB`, where JOB is JSON.

It has a process of its own, so that its memory counts against neither side.
"""

import itertools
import json
import sys
from pathlib import Path

import av
import numpy as np

from benchmarks import inputs

FPS = 30
SUBJECTS = 25  # as in UNBC


def video(path, source, height, seconds):
    """`source`, scaled to `height` and played forwards and backwards, as H.264 at 30 frames."""
    _encode(path, _decoded(source), height, seconds, start=0)


def study(folder, source, count, seconds):
    """Excerpts of `source` at 360p, each from another start, with a manifest of made-up scores."""
    Path(folder).mkdir()
    frames, rows = _decoded(source), ["video,subject,VAS"]
    for number in range(count):
        _encode(f"{folder}/{number:03}.mp4", frames, 360, seconds, start=7 * number)
        rows.append(f"{number:03}.mp4,s{number % min(SUBJECTS, count // 2)},{7 * number % 11}")
    Path(folder, "manifest.csv").write_text("\n".join(rows) + "\n")


def _decoded(source):
    with av.open(source) as container:
        frames = list(itertools.islice(container.decode(video=0), 20 * FPS))
    return frames + frames[-2:0:-1]


def _encode(path, frames, height, seconds, start):
    width = 2 * round(height * frames[0].width / frames[0].height / 2)
    with av.open(path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = width, height
        for number in range(round(seconds * FPS)):
            scaled = frames[(start + number) % len(frames)].reformat(width, height, "yuv420p")
            fresh = av.VideoFrame.from_ndarray(scaled.to_ndarray(), "yuv420p")  # without its time
            container.mux(stream.encode(fresh))
        container.mux(stream.encode())


def exported(path, name, weights="random"):
    """One of the peer's networks as ONNX. `weights` are for the grid."""
    import torch

    from benchmarks import torch_models
    from jaxpain.models.backbones import build_backbone

    if name == "grid":
        network = torch_models.Grid().take_weights(build_backbone("resnet18", weights))
    else:
        network = torch_models.FromPixels(getattr(torch_models, name)())
    shape = {"grid": (112, 112, 1), "resnet18": (224, 224, 3), "darknet19": (256, 256, 3)}[name]
    example = (torch.zeros(2, *shape, dtype=torch.uint8),)
    names = {"input_names": ["images"], "dynamic_axes": {"images": {0: "n"}}}
    torch.onnx.export(network.eval(), example, path, dynamo=False, **names)


def nca_weights(path, rows, columns):
    """At weights of 1 a wide table's softmax is one-hot, which would spare us the gradient."""
    import jaxpain

    with open(path, "wb") as file:
        np.save(file, jaxpain.NCA().fit(*inputs.table(rows, columns)).weights_)


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    {job.__name__: job for job in (video, study, exported, nca_weights)}[name](*arguments)
