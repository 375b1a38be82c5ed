import os
import pickle
import zipfile

import jax
import numpy as np
import pytest
from flax import nnx

import jaxpain
from jaxpain.models.backbones import build_backbone
from jaxpain.models.layers import get_weights, prepared, set_weights
from jaxpain.models.regressor import VideoRegressor
from jaxpain.models.torch_weights import read_state_dict
from jaxpain.training.loss import total_loss
from jaxpain.training.step import split
from tests.support import assert_close

torch = pytest.importorskip("torch")
peers = pytest.importorskip("benchmarks.torch_models")


@pytest.fixture(scope="module")
def alexnet(tmp_path_factory):
    torch.manual_seed(0)
    network, path = peers.AlexNet().eval(), tmp_path_factory.mktemp("weights") / "alexnet.pth"
    for weight in network.parameters():
        if weight.ndim > 1:
            torch.nn.init.kaiming_normal_(weight)
    torch.save(network.state_dict(), path)
    return network, path


def temporal_weights(state):
    weights = {"head.kernel": state["head.weight"].T, "head.bias": state["head.bias"]}
    for n in range(2):
        weights[f"grus.{n}.input_kernel"] = state[f"gru.weight_ih_l{n}"].T
        weights[f"grus.{n}.hidden_kernel"] = state[f"gru.weight_hh_l{n}"]
        weights[f"grus.{n}.input_bias"] = state[f"gru.bias_ih_l{n}"]
        weights[f"grus.{n}.hidden_bias"] = state[f"gru.bias_hh_l{n}"]
    return weights


@pytest.mark.parametrize("sides", [(224, 224), (100, 270)])
def test_alexnet_features(alexnet, sides):
    images = np.random.default_rng(0).integers(0, 256, (1, *sides, 3), np.uint8)
    theirs = alexnet[0](peers.normalise(torch.from_numpy(images))).detach()
    assert_close(jaxpain.load_backbone("alexnet", weights=alexnet[1])(images), theirs)


def test_the_whole_model_and_loss_in_outputs_and_gradients(alexnet, tmp_path):
    (cnn, path), temporal = alexnet, peers.Temporal().eval()
    torch.save(temporal.state_dict(), tmp_path / "temporal.pth")
    # A gradient jumps where a ReLU or a pool ties. Of seeds 0 to 7, this keeps furthest from a tie.
    rng = np.random.default_rng(5)
    videos, lengths = rng.integers(0, 256, (2, 4, 224, 224, 3), np.uint8), np.array([3, 2])
    targets = rng.random((2, 4), np.float32)

    named = dict([*cnn.named_parameters(), *temporal.named_parameters()])
    kernels = [p for name, p in named.items() if p.ndim > 1 and "classifier.6" not in name]
    cnn.double(), temporal.double()
    clips = [
        peers.normalise(torch.from_numpy(video[:n])).double()
        for video, n in zip(videos, lengths, strict=True)
    ]
    scores = torch.cat([temporal(cnn(clip)) for clip in clips])
    loss = peers.erekat_loss(scores, torch.from_numpy(targets), kernels, 0.7, 1e-2)
    loss.backward()
    cnn.float(), temporal.float()
    grads = {name: p.detach() if p.grad is None else p.grad for name, p in named.items()}
    torch.save({name: grads[name] for name in cnn.state_dict()}, tmp_path / "grads.pth")

    backbone = build_backbone("alexnet", path)
    weights = temporal_weights(read_state_dict(tmp_path / "temporal.pth"))
    weights |= {f"backbone.{name}": array for name, array in get_weights(backbone).items()}
    weights |= {"centre": np.zeros(4096), "spread": np.ones(4096)}
    graph, params, frozen = split(
        set_weights(VideoRegressor(4096, 1024, 2, 4, None, backbone), weights, "")
    )

    def our_loss(params, frozen, videos):
        scores = prepared(nnx.merge(graph, params, frozen))(videos, lengths)
        kernels = [leaf for leaf in jax.tree.leaves(params) if leaf.ndim > 1]
        return total_loss(scores, targets, kernels, 0.7, 1e-2), scores

    (value, our_scores), ours = jax.jit(jax.value_and_grad(our_loss, has_aux=True))(
        params, frozen, videos
    )
    assert_close(our_scores, scores.detach())
    assert_close(value, loss.item())
    expected = temporal_weights({name: grad.numpy() for name, grad in grads.items()})
    expected |= {
        f"backbone.{n}": g for n, g in backbone.read_weights(tmp_path / "grads.pth").items()
    }
    ours = {".".join(map(str, name)): grad[...] for name, grad in nnx.to_flat_state(ours)}
    assert len(ours) == 24
    for name, grad in ours.items():
        assert_close(grad, expected[name])


@pytest.mark.parametrize(
    ("name", "theirs"), [("resnet18",) * 2, ("resnet50",) * 2, ("mobilenetv2", "mobilenetv2_100")]
)
def test_timm_networks(name, theirs, tmp_path):
    network = pytest.importorskip("timm").create_model(
        theirs, **{"zero_init_last": False} if "res" in name else {}
    )
    images = np.random.default_rng(0).integers(0, 256, (8, 224, 224, 3), np.uint8)
    with torch.no_grad():
        for _ in range(3):  # moves the batch norms' statistics off their defaults
            network(peers.normalise(torch.from_numpy(images)))
        expected = network.eval()(peers.normalise(torch.from_numpy(images[:1])))
    torch.save(network.state_dict(), tmp_path / "a.pth")
    assert_close(jaxpain.load_backbone(name, tmp_path / "a.pth")(images[:1]), expected)


def test_offsets_strides_and_parameters(tmp_path):
    base = torch.arange(24.0).reshape(4, 6)
    state = {"view": base[1:, ::2].T, "parameter": torch.nn.Parameter(base[2])}
    torch.save(state, tmp_path / "a.pth")
    for name, array in read_state_dict(tmp_path / "a.pth").items():
        np.testing.assert_array_equal(array, state[name].detach())


def test_refusals(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with zipfile.ZipFile(tmp_path / "trap.pth", "w") as archive:
        archive.writestr("a/data.pkl", pickle.dumps(Trap()))
    torch.save({"a": torch.ones(1)}, tmp_path / "legacy.pth", _use_new_zipfile_serialization=False)
    torch.save({"a": torch.ones(1)}, tmp_path / "other.pth")
    for name, message in {
        "trap": "mkdir",
        "legacy": "7be5be79",
        "other": "another network",
    }.items():
        with pytest.raises(jaxpain.InputError, match=message):
            build_backbone("alexnet", tmp_path / f"{name}.pth")
    assert not (tmp_path / "ran").exists()
