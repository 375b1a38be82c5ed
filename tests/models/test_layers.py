import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxpain.models.backbones import build_backbone
from jaxpain.models.kernels.pooling import max_pool_3x3
from jaxpain.models.kernels.products import matmul
from jaxpain.models.layers import Conv, prepared
from tests.support import assert_close


def with_gradients(function, *inputs):
    def run(*inputs):
        result, pullback = jax.vjp(function, *inputs)
        return result, pullback(
            jnp.cos(jnp.arange(result.size)).reshape(result.shape).astype(result.dtype)
        )

    return jax.tree.leaves(jax.jit(run)(*inputs))


@pytest.mark.parametrize(
    ("size", "stride", "padding", "sides", "options"),
    [
        (3, 1, 1, (13, 8), {}),
        (3, 1, 1, (13, 6), {"tile": 5}),
        (3, 1, 1, (1, 2), {}),
        (5, 1, 2, (9, 27), {}),
        (11, 4, 2, (40, 35), {}),
        (1, 2, 0, (7, 6), {}),
        (3, 2, 1, (7, 6), {}),
        (3, 2, 1, (7, 6), {"depthwise": True}),
    ],
)
@pytest.mark.parametrize(
    ("platform", "dtype", "share"),
    [("cpu", "float32", 2e-5), ("cpu", "bfloat16", 3e-2), ("cuda", "bfloat16", 3e-2)],
)
def test_each_form_equals_a_plain_convolution(
    size, stride, padding, sides, options, platform, dtype, share
):
    rng = np.random.default_rng(0)
    groups = 4 if "depthwise" in options else 1
    conv = Conv(4, 4 if groups > 1 else 6, size, rng, stride, padding, **options)
    images = rng.normal(size=(2, *sides, 4)).astype("f")

    def plain(conv, images):
        layout = ("NHWC", "HWIO", "NHWC")
        kernel, edges = conv.kernel[...] * conv.gain[...], [(padding, padding)] * 2
        return (
            jax.lax.conv_general_dilated(
                images, kernel, (stride, stride), edges, None, None, layout, groups
            )
            + conv.bias[...]
        )

    ours = with_gradients(
        lambda conv, x: prepared(conv, dtype, platform)(x).astype("float32"), conv, images
    )
    for mine, theirs in zip(ours, with_gradients(plain, conv, images), strict=True):
        assert_close(mine, theirs, share)


@pytest.mark.parametrize(
    ("size", "stride", "form"),
    [(3, 1, "winograd"), (5, 1, "winograd"), (11, 4, "winograd"), (3, 2, "patches")],
)
def test_a_frozen_convolution_multiplies_in_bfloat16_on_a_cpu(size, stride, form):
    rng = np.random.default_rng(0)
    conv, images = Conv(16, 8, size, rng, stride), rng.normal(size=(2, 23, 14, 16)).astype("f")
    narrow, plain = prepared(conv, "bfloat16", "cpu", frozen=True), prepared(conv, platform="cuda")
    assert (narrow.form, narrow.kernel.dtype) == (form, jnp.bfloat16)
    ours, theirs = (jax.jit(Conv.__call__)(one, images) for one in (narrow, plain))
    assert np.linalg.norm(ours - theirs) < 0.025 * np.linalg.norm(theirs)


@pytest.mark.parametrize(
    ("size", "stride", "frozen"), [(7, 2, True), (7, 2, False), (11, 4, True), (3, 1, True)]
)
def test_grey_equals_three_equal_channels(size, stride, frozen):
    rng = np.random.default_rng(0)
    conv = prepared(Conv(3, 5, size, rng, stride), platform="cpu", frozen=frozen)
    grey, run = rng.normal(size=(2, 20, 17, 1)).astype("f"), jax.jit(Conv.__call__)
    assert_close(run(conv, grey), run(conv, grey.repeat(3, axis=-1)), 2e-5)


def test_a_bfloat16_product_and_its_gradients():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(3, 5, 7)).astype("f"), rng.normal(size=(7, 4)).astype("f")
    ours = with_gradients(lambda x, w: matmul(x, w.astype(jnp.bfloat16)), x, weights)
    for mine, theirs in zip(ours, with_gradients(jnp.matmul, x, weights), strict=True):
        assert_close(mine, theirs, 2e-2)


def test_a_wide_frozen_convolution_equals_the_plain_one():
    rng = np.random.default_rng(0)
    conv, images = Conv(512, 6, 3, rng), rng.normal(size=(2, 7, 5, 512)).astype("f")
    frozen, plain = prepared(conv, platform="cpu", frozen=True), prepared(conv, platform="cuda")
    assert frozen.form == "winograd_by_output"
    assert_close(*(jax.jit(Conv.__call__)(one, images) for one in (frozen, plain)), 2e-5)


@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "darknet53"])
def test_groups_of_images_on_cpu_equal_the_plain_network(name):
    backbone = build_backbone(name, "random", width=0.03)
    images = np.random.default_rng(0).normal(size=(6, 224, 160, 3)).astype("f")
    trunk = jax.jit(lambda net, x, on: prepared(net, platform=on).trunk(x), static_argnums=2)
    assert_close(trunk(backbone, images, "cpu"), trunk(backbone, images, "cuda"), 2e-5)


@pytest.mark.parametrize("sides", [(13, 13), (8, 5)])
def test_max_pool_equals_reduce_window_even_on_ties(sides):
    images = np.random.default_rng(0).integers(0, 3, (2, *sides, 4)).astype("f")

    def plain(images):
        return jax.lax.reduce_window(
            images, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "VALID"
        )

    for ours, theirs in zip(
        with_gradients(max_pool_3x3, images), with_gradients(plain, images), strict=True
    ):
        assert_close(ours, theirs, 1e-6)
