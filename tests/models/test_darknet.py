import glob
import subprocess
import sys

import numpy as np
import pytest

import jaxpain
from tests.support import assert_close

LIBRARIES = glob.glob("/usr/lib/darknet/libdarknet.so")
# In its own process, because the library calls exit().
ORACLE = """
import ctypes as c, sys, numpy as np
library, folder, layer = c.CDLL(sys.argv[1]), sys.argv[2], int(sys.argv[3])
class Image(c.Structure):
    _fields_ = [("w", c.c_int), ("h", c.c_int), ("c", c.c_int), ("data", c.POINTER(c.c_float))]
library.load_network.restype, library.get_network_image_layer.restype = c.c_void_p, Image
paths = [f"{folder}/a.{kind}".encode() for kind in ("cfg", "weights")]
net = c.c_void_p(library.load_network(*paths, 0))
image = np.load(f"{folder}/in.npy")
library.network_predict(net, image.ctypes.data_as(c.c_void_p))
np.save(f"{folder}/out.npy", library.get_network_image_layer(net, layer).data[:1000])
"""
DARKNET19 = (
    "32/3 pool 64/3 pool 128/3 64/1 128/3 pool 256/3 128/1 256/3 pool 512/3 256/1 512/3 256/1 "
    "512/3 pool 1024/3 512/1 1024/3 512/1 1024/3 head mean"
)
STAGES = zip((64, 128, 256, 512, 1024), (1, 2, 8, 8, 4), strict=True)
DARKNET53 = (
    "32/3 " + "".join(f"{n}/3/2 " + f"{n // 2}/1 {n}/3 add " * k for n, k in STAGES) + "mean head"
)
SECTIONS = {
    "pool": "[maxpool]\nsize=2\nstride=2",
    "mean": "[avgpool]",
    "add": "[shortcut]\nfrom=-3\nactivation=linear",
}


def write_network(folder, layers, header):
    rng, inputs = np.random.default_rng(0), 3
    sections, values = ["[net]\nbatch=1\nheight=72\nwidth=72\nchannels=3"], []
    for layer in layers.split():
        if layer in SECTIONS:
            sections.append(SECTIONS[layer])
            continue
        is_head = layer == "head"
        outputs, size, stride, *_ = (1000, 1, 1) if is_head else (*map(int, layer.split("/")), 1)
        kind = "activation=linear" if is_head else "activation=leaky\nbatch_normalize=1"
        sections.append(
            f"[convolutional]\nfilters={outputs}\nsize={size}\nstride={stride}\npad=1\n{kind}"
        )
        values.append(rng.normal(0, 0.1, outputs))
        if not is_head:
            values += [
                rng.uniform(0.7, 1.3, outputs),
                rng.normal(0, 0.1, outputs),
                rng.uniform(0.5, 1.5, outputs),
            ]
        values.append(
            rng.standard_normal(outputs * inputs * size**2, "f") / (inputs * size**2) ** 0.5
        )
        inputs = outputs
    (folder / "a.cfg").write_text("\n\n".join([*sections, "[softmax]\n"]))
    (folder / "a.weights").write_bytes(
        np.int32(header).tobytes() + np.concatenate(values, dtype="<f4").tobytes()
    )


@pytest.mark.skipif(not LIBRARIES, reason="Debian's darknet is not installed")
@pytest.mark.parametrize(
    ("name", "layers", "header", "layer"),
    [("darknet19", DARKNET19, [0, 1, 0, 7], 24), ("darknet53", DARKNET53, [0, 2, 0, 7, 0], 76)],
    ids=["19", "53"],
)
def test_matches_the_original_library(tmp_path, name, layers, header, layer):
    write_network(tmp_path, layers, header)
    image = np.random.default_rng(1).integers(0, 256, (72, 72, 3), np.uint8)
    np.save(tmp_path / "in.npy", np.ascontiguousarray(image.transpose(2, 0, 1) / 255, "f"))
    subprocess.run(
        [sys.executable, "-c", ORACLE, LIBRARIES[0], tmp_path, str(layer)],
        check=True,
        capture_output=True,
    )
    ours = jaxpain.load_backbone(name, weights=tmp_path / "a.weights")(image[None])[0]
    assert_close(ours, np.load(tmp_path / "out.npy"))


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [(b"", 83_427_116, "short"), (b"", 83_427_124, "long"), (b"\n<!DOCTYPE html>", 500, "HTML")],
)
def test_refusals(tmp_path, start, size, message):
    with (tmp_path / "a.weights").open("wb") as file:
        file.write(start)
        file.truncate(size)
    with pytest.raises(jaxpain.InputError, match=message):
        jaxpain.load_backbone("darknet19", weights=tmp_path / "a.weights")
