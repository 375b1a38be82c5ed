import functools
import os
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest
from etils import epath

from jaxpain.config import Config
from jaxpain.data.loader import Batching, Loader
from jaxpain.errors import Preempted
from jaxpain.models.alexnet import AlexNet
from jaxpain.models.layers import get_weights
from jaxpain.models.regressor import VideoRegressor
from jaxpain.runtime import devices
from jaxpain.training.loop import Trainer
from jaxpain.training.step import compiled_steps
from tests.training import toy

POINT = (1e-2, 0.3, 1e-4)


@pytest.mark.parametrize("faces", [False, True])
def test_padding_changes_nothing(faces, monkeypatch):
    short = toy.loss_and_gradients(*toy.problem([19, 3], 32, faces))
    monkeypatch.setattr(AlexNet, "is_light", False)  # nor does computing activations twice
    toy.assert_same(toy.loss_and_gradients(*toy.problem([19, 3], 64, faces)), short)


def test_an_unrolled_gru_is_the_same():
    plain = toy.loss_and_gradients(*toy.problem([11, 3], 24, platform="cpu"))
    toy.assert_same(toy.loss_and_gradients(*toy.problem([11, 3], 24, platform="gpu")), plain)


def test_four_devices_and_pmap_give_one_devices_result():
    result = subprocess.run([sys.executable, toy.__file__], capture_output=True, text=True)
    assert result.stdout == "equal\n", result.stderr


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
def test_the_step_lowers_for_accelerators(platform):
    recipe, inputs = toy.problem([19], 32, faces=True, platform=platform, precision="bfloat16")
    step = compiled_steps(recipe, devices.mesh_of(jax.devices()[:1]), False)[0]
    leaves, structure = jax.tree.flatten(inputs)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(step(*jax.tree.unflatten(structure, leaves))))
    assert (
        "stablehlo.convolution"
        in jax.export.export(flat, platforms=[platform])(*leaves).mlir_module()
    )


@pytest.fixture(scope="module")
def train():
    rng = np.random.default_rng(0)
    targets, lengths = rng.random((12, 1)), rng.integers(1, 9, 12)
    clips = [
        np.float32(y + rng.normal(0, 0.1, (n, 5))) for y, n in zip(targets, lengths, strict=True)
    ]
    loader = Loader(
        clips.__getitem__,
        lengths,
        targets,
        Batching(2, 8, scored_at_once=8),
        devices.mesh_of(jax.devices()),
    )
    trainer = Trainer(
        VideoRegressor(5, 6, 2, 1, rng, None), loader, targets[:, 0].round(), Config()
    )
    return functools.partial(trainer.train, np.arange(9), np.arange(9, 12), epochs=8)


@pytest.mark.parametrize("damaged", [False, True])
def test_a_resumed_fit_equals_an_uninterrupted_one(train, tmp_path, damaged):
    folder, shares = epath.Path(tmp_path), []
    whole = train([POINT], folder=folder)
    assert whole.losses[0, -1] < whole.losses[0, 0]

    def preempt(share):
        shares.append(share)
        if len(shares) == 12:
            os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(Preempted):
        train([POINT], folder=folder, advance=preempt)
    for path in tmp_path.glob("*.safetensors") if damaged else []:
        path.write_bytes(b"damaged")
    resumed = train([POINT], folder=folder, advance=shares.append)
    assert len(shares) == 12 + (40 if damaged else 1 + 28)
    np.testing.assert_array_equal(resumed.scores, whole.scores)
    np.testing.assert_equal(get_weights(resumed.model), get_weights(whole.model))


def test_grid_points_side_by_side_equal_one_at_a_time(train, tmp_path):
    points = [POINT, (1e-3, 0.5, 0.0)]
    apart = [train([point], folder=epath.Path(tmp_path)).scores[0] for point in points]
    np.testing.assert_allclose(train(points, folder=epath.Path(tmp_path)).scores, apart, atol=1e-4)
