import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from jaxpain.runtime import devices

# Each frame's feature is a pixel of its own and the number of the device that got it.
EXTRACTION = """
import json, sys, jax, jax.numpy as jnp, numpy as np
from jaxpain import config
from jaxpain.data.dataset import Dataset
from jaxpain.features import encoder, extract
from jaxpain.runtime import devices, files

def mark(backbone, faces, option):
    pixels = faces[:, 100, 100, 0].astype(int)
    return jnp.stack([pixels, jnp.full_like(pixels, jax.lax.axis_index(devices.AXIS))], axis=1)

encoder.OUTPUTS["marks"] = encoder.Output("crop", lambda n, _: extract.Features(n, 0, forward=mark))
marks = encoder.Encoder.of(config.Model("alexnet", "random", width=0.02), "marks", "float32", 0)
data = Dataset(sys.argv[1])
rows = np.arange(len(data.frame))
results = [marks.cache(data, files.as_path(sys.argv[2]))[rows]]
results += [marks.extract(data.faces(rows[:count], "crop")) for count in (3, 10, 70)]
print(json.dumps([result.tolist() for result in results]))
"""
LIBRARY = """
import jax, jaxpain, numpy as np
jax.numpy.ones(3).sum()  # a program that has used JAX already
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("cache_hits")))
jaxpain.KNN().fit(np.eye(40), np.arange(40) % 2).predict(np.eye(40))
print(any(hits))
"""


def python(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    kept = {name: value for name, value in os.environ.items() if "JAX_COMPILATION" not in name}
    return subprocess.check_output(command, env=kept | variables, text=True)


def test_each_of_four_devices_extracts_its_share_of_real_frames(data, tmp_path):
    printed = python(
        EXTRACTION, data.folder, tmp_path, JAX_NUM_CPU_DEVICES="4", JAX_PLATFORMS="cpu"
    )
    expected = data.faces(np.arange(len(data.frame)), "crop")[:, 100, 100, 0]
    for result, count in zip(json.loads(printed), (len(expected), 3, 10, 70), strict=True):
        pixels, owners = np.transpose(result)
        np.testing.assert_array_equal(pixels, expected[:count])
        assert np.ptp(np.bincount(owners, minlength=4)) <= 1


def test_a_library_users_second_program_loads_what_the_first_compiled(tmp_path):
    assert [python(LIBRARY, JAXPAIN_HOME=str(tmp_path)) for _ in range(2)] == ["False\n", "True\n"]


@pytest.mark.parametrize(("mode", "is_used"), [(0o700, True), (0o770, False), (0o707, False)])
def test_compiled_programs_are_kept_only_where_nobody_else_writes(
    mode, is_used, tmp_path, monkeypatch
):
    (tmp_path / "compiled").mkdir()
    (tmp_path / "compiled").chmod(mode)
    monkeypatch.setenv("JAXPAIN_HOME", str(tmp_path))
    before = jax.config.jax_compilation_cache_dir
    try:
        jax.config.update("jax_compilation_cache_dir", None)
        devices.keep_compiled_programs()
        assert bool(jax.config.jax_compilation_cache_dir) == is_used
    finally:
        jax.config.update("jax_compilation_cache_dir", before)
