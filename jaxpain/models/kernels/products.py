"""Matrix products in the forms that XLA has its fastest CPU kernels for."""

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier, platform_dependent
from jaxtyping import Array, Float


@jax.custom_vjp
def matmul(x: Float[Array, "*n inputs"], weights: Float[Array, "inputs outputs"]) -> Array:
    """Multiplies in the precision of `weights`, and sums in float32."""
    rows = x.reshape(-1, len(weights)).astype(weights.dtype)
    return product(rows, weights).reshape(*x.shape[:-1], -1)


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    x, weights = saved
    grad = grad.reshape(-1, weights.shape[1]).astype(weights.dtype)
    grad_weights = outer_sum(x.reshape(len(grad), -1).astype(weights.dtype), grad)
    # A CPU's bfloat16 products take no transposed side, and `grad` is the smaller to transpose.
    is_narrow = weights.dtype != jnp.float32
    grad_x = product_by_output(grad, weights) if is_narrow else product(grad, weights.T)
    return grad_x.reshape(x.shape).astype(x.dtype), grad_weights.astype(weights.dtype)


matmul.defvjp(lambda x, weights: (matmul(x, weights), (x, weights)), _backward)


def matmul_by_output(
    x: Float[Array, "*n inputs"], weights: Float[Array, "outputs inputs"]
) -> Array:
    """`matmul` for a few rows on a CPU."""
    rows = x.reshape(-1, weights.shape[1]).astype(weights.dtype)
    return product_by_output(rows, weights).reshape(*x.shape[:-1], -1)


def product_by_output(
    rows: Float[Array, "*batch n inputs"], weights: Float[Array, "*batch outputs inputs"]
) -> Float[Array, "*batch n outputs"]:
    """Keeps the weights on the left, since XLA repacks a product's right side at every call."""
    return transposed(optimization_barrier(product(weights, transposed(rows))))


def outer_sum(left: Float[Array, "n i"], right: Float[Array, "n j"]) -> Float[Array, "i j"]:
    return product(transposed(left), right)


def matmul_in_loop(x: Float[Array, "n inputs"], weights: Float[Array, "outputs inputs"]) -> Array:
    """x @ weights', for a few rows, with no change to the layout of `weights`."""

    def on_cpu(x: Array) -> Array:
        if len(x) > 1:
            return product_by_output(x, weights)
        return (weights * x).sum(1)[None]  # XLA spreads this over the cores, and not `@`

    return platform_dependent(x, cpu=on_cpu, default=lambda x: x @ weights.T)


def product(left: Array, right: Array) -> Array:
    """Sums in float32, whatever the precision of the two sides."""
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)


def transposed(matrix: Array) -> Array:
    """Transposed in memory. Left to itself, XLA would fold that into a slower product."""

    def on_cpu(flipped: Array) -> Array:
        # Unless it is flat, XLA only relabels the axes, which slows whatever reads it next.
        return optimization_barrier(flipped.ravel()).reshape(flipped.shape)

    return platform_dependent(matrix.mT, cpu=on_cpu, default=lambda same: same)
