"""Two processes on this machine stand for two hosts."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from jaxpain.runtime import hosts
from tests.support import start, tiny_flags

JOINED = """
import jax, sys, time
from jaxpain.runtime import hosts
hosts.join(True, None, None, None)
print(jax.config.read("jax_cuda_visible_devices"), flush=True)
with hosts.stopping_together():
    if hosts.is_first():
        {first}
    else:
        {second}
"""


@contextlib.contextmanager
def under_slurm(launch):
    """Each host's process, started with the variables that `srun` sets on two nodes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    job = {
        "JAX_PLATFORMS": "cpu",
        "JAX_COORDINATOR_PORT": str(port),
        "JAX_COORDINATOR_BIND_ADDRESS": f"127.0.0.1:{port}",
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_STEP_NUM_NODES": "2",
        "SLURM_NTASKS": "2",
        "SLURM_LOCALID": "0",
    }
    processes = [launch(n, os.environ | job | {"SLURM_PROCID": str(n)}) for n in (0, 1)]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def script(first, second):
    command = [sys.executable, "-c", JOINED.format(first=first, second=second)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda _, env: subprocess.Popen(command, env=env, **pipes)


def test_a_bad_file_on_one_host_stops_both_with_its_message(data, tmp_path):
    """Each host has its own copy of the built data, and the second's faces are damaged."""
    copies = [tmp_path / name for name in ("good", "bad")]
    for copy in copies:
        shutil.copytree(data.folder, copy)
    for video in json.loads((copies[1] / "jaxpain.json").read_text())["videos"]:
        (copies[1] / video["shard"]).write_bytes(b"damaged")

    def train(number, env):
        settings = f"hosts.distributed=True data.dir={tmp_path}/data"
        flags = tiny_flags("cnn_gru", copies[number], settings)
        return start("train", *flags, f"--workdir={tmp_path}/run", env=env)

    with under_slurm(train) as processes:
        while not (tmp_path / "run/config.json").exists() and processes[0].poll() is None:
            time.sleep(0.1)
        deadline = time.monotonic() + 60
        for process in processes:
            _, errors = process.communicate(timeout=deadline - time.monotonic())
            assert process.returncode == 2, errors
            assert f"Host 1 stopped the run. {copies[1]}" in errors.splitlines()[-1]
            assert "missing or damaged" in errors.splitlines()[-1]


def test_a_bug_on_the_first_host_stops_another_inside_a_collective():
    with under_slurm(script("1 / 0", "hosts.any_host(True)")) as processes:
        for process in processes:
            _, errors = process.communicate(timeout=120)
            assert process.returncode == 1, errors
            assert "ZeroDivisionError" in errors


def test_a_host_alone_on_its_node_takes_every_gpu_and_obeys_sigterm():
    with under_slurm(script("time.sleep(300)", "hosts.barrier()")) as processes:
        for process in processes:
            while (line := process.stdout.readline()).startswith("[Gloo]"):
                continue
            assert line == "all\n"
        for process in reversed(processes):
            process.terminate()
            assert process.wait(10) == -signal.SIGTERM


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", False),
        ("SLURM_STEP_NUM_NODES=2 SLURM_NTASKS=8", False),
        ("SLURM_STEP_NUM_NODES=2 SLURM_NTASKS=4 SLURM_GPUS_PER_TASK=2", True),
        ("SLURM_STEP_NUM_NODES=2 SLURM_NTASKS=2 JAX_LOCAL_DEVICE_IDS=1", False),
        ("SLURM_STEP_NUM_NODES=2 SLURM_NTASKS=2 OMPI_COMM_WORLD_LOCAL_SIZE=4", False),
        ("OMPI_COMM_WORLD_LOCAL_SIZE=1", True),
    ],
)
def test_processes_that_see_the_same_gpus_get_one_each(variables, expected):
    assert hosts._owns_visible_gpus(dict(one.split("=") for one in variables.split())) == expected
