import copy
import dataclasses
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import jaxpain
from jaxpain import InputError
from jaxpain.commands import cli
from jaxpain.data import synthetic
from jaxpain.models.backbones import build_backbone
from jaxpain.runtime import files, locks
from jaxpain.runtime.files import absolute
from tests.support import start, tiny, tiny_flags


def test_importing_and_help_load_nothing_heavy():
    heavy = "{'jax', 'numpy', 'pandas'} & set(sys.modules)"
    script = f"import sys, jaxpain.commands.cli as c; c.parser().format_help(); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_end_to_end_training_learns(archive, data, tmp_path):
    config = tiny(
        "cnn_gru",
        archive,
        "model.train_backbone=True model.width=0.06 train.lr=1e-4 train.dropout=0 train.epochs=3",
    )
    run = jaxpain.train(config, tmp_path, data)
    assert all(fold["losses"][-1] < fold["losses"][0] for fold in run.details["folds"])
    start_of = build_backbone("alexnet", "random", 0.06)
    tuned = jaxpain.load(tmp_path).model.encoder.backbone
    assert not np.array_equal(tuned.conv1.kernel[...], start_of.conv1.kernel[...])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("data.source=", "um-spread"),
        ("data.source=nowhere", "nowhere does not exist"),
        ("model.weights=pretrained model.width=1", "jaxpain weights alexnet --from"),
        ("scales=VAS,NRS", "--config.scales=VAS"),
        ("eval.folds=7", "--config.eval.folds=6"),
        ("eval.protocol=random_frames", "whole videos"),
        ("train.lr=1e38", "diverged"),
        ("train.consistency=correlation", "several videos"),
    ],
)
def test_a_mistake_gives_status_2_and_the_fix(
    archive, tmp_path, capsys, monkeypatch, settings, message
):
    monkeypatch.setenv("JAXPAIN_HOME", str(tmp_path / "home"))
    assert (
        cli.main(["train", *tiny_flags("cnn_gru", archive, settings), f"--workdir={tmp_path}/run"])
        == 2
    )
    assert message in capsys.readouterr().err


def test_another_config_or_other_data_is_refused(trained, archive, data):
    folder = trained("cnn_gru").folder
    before = (folder / "config.json").read_text()
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        jaxpain.train(tiny("cnn_gru", archive, "seed=1"), folder, data)
    other = copy.copy(data)
    other.fingerprint = "other"
    with pytest.raises(InputError, match="data has changed"):
        jaxpain.train(tiny("cnn_gru", archive), folder, other)
    with locks.exclusive(absolute(folder)), pytest.raises(InputError, match="Another run"):
        jaxpain.train(tiny("cnn_gru", archive), folder, data)
    assert (folder / "config.json").read_text() == before


def test_refit_adds_the_model_to_a_finished_run(trained, archive, data, tmp_path):
    jaxpain.train(tiny("pooled", archive, "eval.refit=False"), tmp_path, data)
    assert not (tmp_path / "model").exists()
    fits = {path: path.stat().st_mtime_ns for path in tmp_path.glob("fits/*")}
    jaxpain.train(tiny("pooled", archive), tmp_path, data)
    assert fits == {path: path.stat().st_mtime_ns for path in tmp_path.glob("fits/*")}
    name = "model/model.safetensors"
    assert (tmp_path / name).read_bytes() == (trained("pooled").folder / name).read_bytes()


def test_another_versions_numbers_are_never_served(trained, archive, data, tmp_path):
    whole = trained("pooled").folder
    folder = shutil.copytree(whole, tmp_path / "run")
    record = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(record | {"code": "older"}))
    with pytest.raises(InputError, match="finished by another version"):
        jaxpain.train(tiny("pooled", archive), folder, data)
    assert cli.main(["report", str(folder)]) == 0

    (folder / "details.json").unlink()  # so it was interrupted
    fit = files.read_arrays(folder / "fits/outer-0.safetensors")
    files.write_arrays(folder / "fits/outer-0.safetensors", fit | {"scores": fit["scores"] + 1})
    jaxpain.train(tiny("pooled", archive), folder, data)
    assert (folder / "predictions.csv").read_bytes() == (whole / "predictions.csv").read_bytes()


def test_a_damaged_fit_and_model_are_made_again(trained, archive, data, tmp_path):
    whole = trained("cnn_gru").folder
    folder = shutil.copytree(whole, tmp_path / "run")
    for name in ("fits/outer-1.safetensors", "model/model.safetensors"):
        (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"model\.safetensors is missing or damaged"):
        jaxpain.load(folder)
    jaxpain.train(tiny("cnn_gru", archive), folder, data)
    for name in ("predictions.csv", "model/model.safetensors"):
        assert (folder / name).read_bytes() == (whole / name).read_bytes()


def test_one_subject(tmp_path):
    synthetic.write_archive(tmp_path / "one", people=1, clips=2, frames=1)
    with pytest.raises(InputError, match="1 labelled subjects"):
        jaxpain.train(tiny("cnn_gru", tmp_path / "one"), tmp_path / "run")


@pytest.mark.parametrize("method", ["cnn_gru", "pooled", "deepfacelift", "blinds"])
def test_constant_labels_and_clips_of_one_frame(method, tmp_path):
    synthetic.write_archive(tmp_path / "a", people=6, clips=2, frames=1)
    for path in [
        *tmp_path.glob("a/Sequence_Labels/*/*/*"),
        *tmp_path.glob("a/Frame_Labels/PSPI/*/*/*"),
    ]:
        path.write_text("1")
    run = jaxpain.train(tiny(method, tmp_path / "a"), tmp_path / "run")
    assert np.isfinite(run.predictions.prediction).all()
    assert not json.loads((tmp_path / "run/metrics.json").read_text())[run.lead]["beats_baseline"]


def test_gaps_and_a_class_that_a_fold_lacks(archive, data, tmp_path):
    data = copy.copy(data)
    data.videos = [
        dataclasses.replace(v, scores={"OPI": 1}) if n % 5 == 0 else v
        for n, v in enumerate(data.videos)
    ]
    data.pspi = np.where(
        data.subjects[data.video_of_row] == data.subjects[0], data.pspi, data.pspi.clip(max=3)
    )
    assert jaxpain.train(tiny("pooled", archive), tmp_path / "a", data).metrics["VAS"]["n"] == 19
    assert (
        jaxpain.train(tiny("blinds", archive), tmp_path / "b", data).metrics["PSPI_group"][
            "per_class"
        ]["recall"][3]
        == 0
    )


def test_two_hosts_with_one_killed_give_one_processes_predictions(archive, data, tmp_path):
    settings = "train.batch_size=4 train.lr=1e-3 eval.refit=False"
    alone = jaxpain.train(tiny("cnn_gru", archive, settings), tmp_path / "alone", data).predictions

    def launch():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            hosts = f"hosts.coordinator=127.0.0.1:{probe.getsockname()[1]} hosts.count=2"
        env = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
        flags = [
            tiny_flags(
                "cnn_gru", data.folder, settings, hosts, f"hosts.index={n} data.dir={tmp_path}"
            )
            for n in (0, 1)
        ]
        return [start("train", *own, f"--workdir={tmp_path}/two", env=env) for own in flags]

    first, second = launch()
    while len(list(tmp_path.glob("two/fits/*"))) < 2 and first.poll() is None:
        time.sleep(0.01)
    for process in (second, first):
        process.kill()
        process.communicate()
    assert first.returncode == -signal.SIGKILL
    for process in launch():
        _, errors = process.communicate(timeout=240)
        assert process.returncode == 0, errors
    together = pd.read_csv(tmp_path / "two/predictions.csv")
    np.testing.assert_allclose(together.prediction, alone.prediction, atol=1e-4)
