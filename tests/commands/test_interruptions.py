"""A run that is killed, or runs out of space, gives the uninterrupted result when repeated.

JAXPAIN_KILLS sets how often each phase is killed.
"""

import itertools
import math
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from jaxpain.commands import cli
from tests.support import tiny_flags

KILLS = int(os.environ.get("JAXPAIN_KILLS", "1"))
# Each phase lasts from when its path appears until the next one's does.
PHASES = {
    "build": "data/unbc_mcmaster/face-cache",
    "extraction": "run/config.json",
    "training": "run/checkpoints",
    "saving": "run/predictions.csv",
    "report": "run/figures",
}
RESULTS = ("predictions.csv", "metrics.json", "model/model.json", "model/model.safetensors")
COMMAND = """
import resource, sys, jaxpain.commands.cli, jaxpain.training.loop
jaxpain.training.loop.CHECKPOINT_SECONDS = 0.005
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(jaxpain.commands.cli.main(sys.argv[2:]))
"""


def arguments(archive, folder):
    flags = tiny_flags("cnn_gru", archive, f"data.dir={folder}/data train.epochs=2")
    return ["train", *flags, f"--workdir={folder}/run"]


def launch(archive, folder, largest_file=10**9):
    command = [sys.executable, "-c", COMMAND, str(largest_file), *arguments(archive, folder)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for(path, process, seconds=math.inf):
    deadline = time.monotonic() + seconds
    while not path.exists() and time.monotonic() < deadline:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return time.monotonic()


@pytest.fixture(scope="module")
def whole(archive, trained, tmp_path_factory):
    """An uninterrupted run, and how long each phase took."""
    trained("cnn_gru")  # so that compiling does not count
    folder = tmp_path_factory.mktemp("whole")
    with launch(archive, folder) as process:
        starts = [wait_for(folder / path, process) for path in PHASES.values()]
        assert process.wait() == 0
    return folder, dict(zip(PHASES, np.diff(starts), strict=False))


def assert_a_repeat_gives(whole, archive, folder, monkeypatch):
    monkeypatch.setattr("jaxpain.report.run_report.write_report", lambda *args: None)  # for speed
    monkeypatch.setattr("jaxpain.commands.terminal.tune_process", lambda: None)
    assert cli.main(arguments(archive, folder)) == 0
    for name in RESULTS:
        assert (folder / "run" / name).read_bytes() == (whole / "run" / name).read_bytes(), name


@pytest.mark.parametrize(("phase", "seed"), [*itertools.product(list(PHASES)[:-1], range(KILLS))])
def test_a_killed_run(phase, seed, whole, archive, tmp_path, monkeypatch):
    folder, seconds = whole
    if phase != "build":
        shutil.copytree(folder / "data/unbc_mcmaster", tmp_path / "data/unbc_mcmaster")
    with launch(archive, tmp_path) as process:
        wait_for(tmp_path / PHASES[phase], process)
        end = dict(itertools.pairwise(PHASES))[phase]
        wait_for(
            tmp_path / PHASES[end], process, np.random.default_rng(seed).uniform(0, seconds[phase])
        )
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert_a_repeat_gives(folder, archive, tmp_path, monkeypatch)
    assert not list((tmp_path / "run").rglob("*.partial"))


@pytest.mark.parametrize("is_built", [False, True])
def test_a_full_disk(is_built, whole, archive, tmp_path, monkeypatch):
    if is_built:
        shutil.copytree(whole[0] / "data", tmp_path / "data")

    with launch(archive, tmp_path, largest_file=60_000) as process:
        errors = process.stderr.read()
    assert process.returncode == 2, errors
    assert "Traceback" not in errors
    assert str(tmp_path) in errors.splitlines()[-1]
    assert "space" in errors.splitlines()[-1]
    assert_a_repeat_gives(whole[0], archive, tmp_path, monkeypatch)
