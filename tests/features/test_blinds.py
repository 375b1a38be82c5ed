import pickle

import jax
import numpy as np
import PIL.Image
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import jaxpain
from jaxpain.features.blinds import STRIPS, blind_features, blinds_extractor
from jaxpain.features.extract import Features, layer_of
from jaxpain.models.backbones import BACKBONES, build_backbone
from jaxpain.models.layers import prepared
from tests.support import assert_close


def test_the_strips_are_the_papers():
    assert [stop - start for start, stop in STRIPS] == [112] * 2 + [56] * 4 + [32] * 7 + [
        28
    ] * 8 + [224]


def test_each_strip_is_stretched_and_fed_in_turn(data):
    backbone, (face,) = (
        build_backbone("darknet19", "random", 0.03),
        data.faces(np.array([3]), "crop"),
    )
    strips = [
        PIL.Image.fromarray(face[a:b]).resize((256, 256), PIL.Image.BICUBIC) for a, b in STRIPS
    ]
    expected = Features(backbone, "logits")(np.array(strips))
    assert_close(blinds_extractor(backbone, True, "float32")(face[None])[0], expected.ravel(), 5e-3)


def test_a_pipeline_from_faces_to_classes(data):
    rows = np.argsort(data.pspi)[[0, 1, 2, 3, -4, -3, -2, -1]]
    faces, labels = (
        [face[::2, ::2] for face in data.faces(rows, "crop")],
        ["calm"] * 4 + ["wince"] * 4,
    )
    blinds = jaxpain.ShutterBlinds("resnet18", "random", stretch=False)
    pipeline = make_pipeline(blinds, MinMaxScaler(), jaxpain.INCA(5, 20, cv=2), jaxpain.KNN())
    assert pipeline.fit(faces, labels).predict(faces).tolist() == labels
    assert pipeline[1].n_features_in_ == 22_000


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("alexnet", 61_100_840),
        ("resnet18", 11_684_712),
        ("resnet50", 25_530_472),
        ("mobilenetv2", 3_487_816),
    ],
)
def test_sizes_are_the_published_ones_with_batch_norm_folded(name, parameters):
    from flax import nnx

    backbone = BACKBONES[name](None)
    assert sum(leaf.size for leaf in jax.tree.leaves(nnx.state(backbone, nnx.Param))) == parameters
    images = jax.ShapeDtypeStruct((2, 224, 224, 3), np.uint8)
    assert jax.eval_shape(
        lambda b, x: layer_of(prepared(b), x, "logits"), backbone, images
    ).shape == (2, 1000)


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
def test_the_blinds_lower_for_accelerators(platform):
    def features(backbone, faces):
        return blind_features(
            prepared(jax.tree.unflatten(structure, backbone), platform=platform), faces, True
        )

    leaves, structure = jax.tree.flatten(BACKBONES["darknet19"](None))
    exported = jax.export.export(jax.jit(features), platforms=[platform])(
        leaves, np.zeros((2, 224, 224, 3), np.uint8)
    )
    assert exported.out_avals[0].shape == (2, 22_000)
    assert exported.mlir_module().count("stablehlo.convolution") == 18


def test_weights_are_prepared_once_and_a_used_transformer_pickles(monkeypatch):
    made = []

    def extractor(*arguments):
        made.append(arguments)
        return lambda faces: faces[:, 0, 0]

    monkeypatch.setattr("jaxpain.features.shutter_blinds.blinds_extractor", extractor)
    transformer = jaxpain.ShutterBlinds("mobilenetv2", "random").fit()
    faces = np.full((1, 8, 8, 3), 7, np.uint8)
    transformer.transform(faces)
    transformer.transform(faces)
    assert len(made) == 1
    assert pickle.loads(pickle.dumps(transformer)).transform(faces).tolist() == [[7, 7, 7]]
