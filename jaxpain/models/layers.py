"""The layers that every backbone is built from.

Weights start from NumPy's generator, which needs no compilation. With `rng=None` they are zeros,
to be filled from a file.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxpain.errors import InputError
from jaxpain.models.kernels import winograd
from jaxpain.models.kernels.products import matmul, matmul_by_output
from jaxpain.models.kernels.winograd import Images
from jaxpain.runtime import files

Rng = np.random.Generator | None
WINOGRAD_LEAST_CHANNELS = 4  # on RGB, the transforms cost more than they save
BY_OUTPUT_LEAST_CHANNELS = 512  # such layers have large kernels and small maps


def uniform(rng: Rng, shape: tuple[int, ...], bound: float) -> nnx.Param:
    if rng is None:
        return nnx.Param(np.zeros(shape, np.float32))
    values = rng.random(shape, np.float32)
    values -= 0.5
    values *= 2 * bound
    return nnx.Param(values)


class Use(NamedTuple):
    """How a network is about to be run."""

    dtype: Any
    on_cpu: bool
    frozen: bool  # on a few rows at a time, without gradients

    def cast(self, weights: Array) -> Array:
        return weights.astype(self.dtype, copy=False)


class Layer(nnx.Module):
    def prepare(self, use: Use) -> None:
        """Puts the weights in the form that this layer runs fastest with."""


class Dense(Layer):
    def __init__(self, inputs: int, outputs: int, rng: Rng, spread: float = 6) -> None:
        self.kernel = uniform(rng, (inputs, outputs), math.sqrt(spread / inputs))
        self.bias = uniform(None, (outputs,), 0)
        self.by_output = False

    def prepare(self, use: Use) -> None:
        kernel, self.by_output = use.cast(self.kernel[...]), use.on_cpu and use.frozen
        self.kernel = nnx.Param(kernel.T if self.by_output else kernel)

    def __call__(self, x: Float[Array, "*n inputs"]) -> Float[Array, "*n outputs"]:
        multiply = matmul_by_output if self.by_output else matmul
        return multiply(x, self.kernel[...]) + self.bias[...]


class Conv(Layer):
    """A convolution with a frozen batch norm folded into `gain` and `bias`.

    Frozen statistics keep a frame's features independent of its batch, and of padding.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        rng: Rng,
        stride: int = 1,
        padding: int | None = None,
        depthwise: bool = False,
        gain: float = 1,
        tile: int = 4,
    ) -> None:
        """`tile` is Winograd's, and affects only speed: 5 suits maps of 13 or 14 pixels."""
        groups = inputs if depthwise else 1
        shape = (size, size, inputs // groups, outputs)
        self.kernel = uniform(rng, shape, math.sqrt(6 / math.prod(shape[:3])))
        self.bias = uniform(None, (outputs,), 0)
        self.gain = nnx.BatchStat(np.full(outputs, gain, np.float32))
        self.size, self.stride, self.groups, self.tile = size, stride, groups, tile
        self.padding = size // 2 if padding is None else padding
        self.form, self.on_cpu = "stored", False

    @property
    def _gathers_pixels(self) -> bool:
        """AlexNet's 11 x 11 at stride 4 runs as a 3 x 3 on blocks of 4 x 4 pixels."""
        return self.stride > 2

    def prepare(self, use: Use) -> None:
        kernel = self.kernel[...] * self.gain[...]
        if self._gathers_pixels:
            spare = (0, -self.size % self.stride)
            kernel = kernel.__array_namespace__().pad(kernel, [spare, spare, (0, 0), (0, 0)])
            kernel = _space_to_depth(kernel.transpose(3, 0, 1, 2), self.stride).transpose(
                1, 2, 3, 0
            )
        self.form, self.on_cpu = "direct", use.on_cpu
        # A CPU trains in float32: bfloat16 would lose a gradient that is summed over chunks.
        is_narrow = use.dtype != jnp.float32 and (use.frozen or not use.on_cpu)
        if use.on_cpu:
            self.form = self._form_on_cpu(kernel.shape, use.frozen, is_narrow)
            is_narrow &= self.form not in ("direct", "depthwise")  # only products can be
        if self.form.startswith("winograd"):
            if is_narrow:
                self.tile = min(self.tile, winograd.NARROW_SPAN + 1 - len(kernel))
            by_output = self.form == "winograd_by_output"
            kernel = winograd.transform_kernel(kernel.mT if by_output else kernel, self.tile)
        self.kernel = nnx.Param(use.cast(kernel) if is_narrow else kernel)

    def _form_on_cpu(self, shape: tuple[int, ...], frozen: bool, is_narrow: bool) -> str:
        size, _, inputs, _ = shape
        dense, deep = self.stride == 1 or self._gathers_pixels, inputs >= WINOGRAD_LEAST_CHANNELS
        if self.groups > 1:
            return "depthwise"  # XLA's own is several times slower
        if size == 1:
            return "pointwise"
        if dense and deep and size in winograd.SIZES:
            by_output = frozen and not is_narrow and inputs >= BY_OUTPUT_LEAST_CHANNELS
            return "winograd_by_output" if by_output else "winograd"
        # XLA's own convolution has a very slow gradient when strided, and no bfloat16.
        return "patches" if not frozen or (is_narrow and deep) else "direct"

    def __call__(self, images: Images) -> Images:
        """Images with one channel are grey, and stand for RGB with three equal ones."""
        assert self.form != "stored", "run the network through `prepared`"
        kernel, stride, padding = self.kernel[...], self.stride, self.padding
        dtype = jnp.float32 if self.on_cpu else kernel.dtype  # of the maps between layers
        images = images.astype(dtype)
        if images.shape[-1] == 1 and self.form == "direct" and not self._gathers_pixels:
            kernel = kernel.sum(axis=2, keepdims=True)  # a third of the work
        elif images.shape[-1] == 1:
            images = images.repeat(3, axis=-1)
        if self._gathers_pixels:
            images, stride, padding = self._gather_pixels(images), 1, 0
        if self.form == "winograd":
            result = winograd.convolve(images, kernel, self.tile, padding)
        elif self.form == "winograd_by_output":
            result = winograd.convolve_by_output(images, kernel, self.tile, padding)
        elif self.form == "pointwise":
            result = matmul(_shifts(images, 1, stride, padding)[0], kernel[0, 0])
        elif self.form == "patches":
            patches = jnp.concatenate(_shifts(images, len(kernel), stride, padding), axis=-1)
            result = matmul(patches, kernel.reshape(patches.shape[-1], -1))
        elif self.form == "depthwise":
            shifts = _shifts(images, len(kernel), stride, padding)
            terms = map(jnp.multiply, shifts, kernel.reshape(len(shifts), -1), strict=True)
            result = functools.reduce(jnp.add, terms)
        else:
            result = jax.lax.conv_general_dilated(
                images,
                kernel,
                (stride, stride),
                [(padding, padding)] * 2,
                dimension_numbers=("NHWC", "HWIO", "NHWC"),
                feature_group_count=self.groups,
            )
        return (result + self.bias[...]).astype(dtype)  # its gradient sums in float32

    def _gather_pixels(self, images: Images) -> Images:
        reach = math.ceil(self.size / self.stride)
        edges = [(0, 0, 0)] * 4
        for axis in (1, 2):
            outputs = (images.shape[axis] + 2 * self.padding - self.size) // self.stride + 1
            side = (outputs - 1 + reach) * self.stride
            edges[axis] = (self.padding, side - images.shape[axis] - self.padding, 0)
        return _space_to_depth(jax.lax.pad(images, jnp.zeros((), images.dtype), edges), self.stride)


def _space_to_depth(images: Images, block: int) -> Images:
    n, height, width, channels = images.shape
    blocks = images.reshape(n, height // block, block, width // block, block * channels)
    return blocks.swapaxes(2, 3).reshape(n, height // block, width // block, -1)


def _shifts(images: Images, size: int, stride: int, padding: int) -> list[Images]:
    """What each position of a kernel sees."""
    images = jnp.pad(images, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    rows, columns = (side - size + 1 for side in images.shape[1:3])
    offsets = np.ndindex(size, size)
    return [images[:, i : i + rows : stride, j : j + columns : stride] for i, j in offsets]


def prepared[Module: nnx.Module](
    module: Module, dtype: Any = jnp.float32, platform: str | None = None, frozen: bool = False
) -> Module:
    """A copy of `module` that is ready to run. Gradients flow through this to the weights.

    NumPy weights stay in NumPy, so loading a model compiles nothing.
    """
    use = Use(jnp.dtype(dtype), (platform or jax.default_backend()) == "cpu", frozen)
    module = nnx.clone(module)
    for _, layer in nnx.iter_modules(module):
        if isinstance(layer, Layer):
            layer.prepare(use)
    return module


def dropout(x: Array, rate: Array | float, key: Array | None) -> Array:
    """Does nothing without a key. The rate may be traced, so one program serves a whole grid."""
    if key is None:
        return x
    return x * (jax.random.uniform(key, x.shape) >= rate) / (1 - rate)


def get_weights(module: nnx.Module) -> files.Arrays:
    return {name: np.asarray(variable.get_value()) for name, variable in _variables(module).items()}


def set_weights[Module: nnx.Module](
    module: Module, weights: files.Arrays, origin: object
) -> Module:
    """Fills every variable of `module`, or says at once all that does not fit."""
    variables = _variables(module)
    faults = [f"{name} is not expected" for name in weights.keys() - variables.keys()]
    for name, variable in variables.items():
        if name not in weights:
            faults.append(f"{name} is missing")
        elif weights[name].shape != variable.shape:
            faults.append(f"{name} has shape {weights[name].shape}, not {variable.shape}")
    if faults:
        raise InputError(
            f"{origin} does not fit {type(module).__name__}: {'; '.join(faults[:5])}"
            f"{' and more' * (len(faults) > 5)}. Give the weights of this network."
        )
    for name, variable in variables.items():
        variable.set_value(np.asarray(weights[name], np.float32, order="C"))
    return module


def _variables(module: nnx.Module) -> dict[str, nnx.Variable]:
    nodes = nnx.iter_graph(module)
    return {
        ".".join(map(str, path)): node for path, node in nodes if isinstance(node, nnx.Variable)
    }
