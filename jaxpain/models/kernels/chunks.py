"""Maps a network over chunks of frames, in bounded memory and without work on padding."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

Function = Callable[[Any, Array], Array]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def map_where(
    function: Function, keep: bool, weights: Any, chunks: Array, is_real: Bool[Array, " chunks"]
) -> Array:
    """`function(weights, chunk)` for each real chunk, and zeros for the others.

    Differentiable in `weights`. With `keep`, each chunk's activations are stored for the backward
    pass. Without, they are computed again, so that only one chunk's are ever held.
    """
    return _stack_where(is_real, lambda at: function(weights, chunks[at]))


def _forward(
    function: Function, keep: bool, weights: Any, chunks: Array, is_real: Array
) -> tuple[Array, tuple]:
    def run(at: Array) -> tuple[Array, list[Array]]:
        result, pullback = jax.vjp(lambda weights: function(weights, chunks[at]), weights)
        return result, _activations(pullback, weights) if keep else []

    results, stored = _stack_where(is_real, run)
    return results, (weights, chunks, is_real, stored)


def _backward(function: Function, keep: bool, saved: tuple, grads: Array) -> tuple:
    weights, chunks, is_real, stored = saved

    def add(at: Array, total: Any) -> Any:
        _, pullback = jax.vjp(lambda weights: function(weights, chunks[at]), weights)
        if keep:  # with its activations replaced, the forward pass above is dead code
            fresh = _activations(pullback, weights)
            kept = {id(leaf): store[at] for leaf, store in zip(fresh, stored, strict=True)}
            pullback = jax.tree.map(lambda leaf: kept.get(id(leaf), leaf), pullback)
        return jax.tree.map(jnp.add, total, pullback(grads[at])[0])

    return _fold_where(is_real, add, jax.tree.map(jnp.zeros_like, weights)), None, None


map_where.defvjp(_forward, _backward)


def _activations(pullback: Any, weights: Any) -> list[Array]:
    """What a pullback holds, less the weights, which are the same for every chunk."""
    held = {id(leaf): leaf for leaf in jax.tree.leaves(pullback)}
    same = {id(leaf) for leaf in jax.tree.leaves(weights)}
    return [leaf for key, leaf in held.items() if key not in same]


def _fold_where(is_real: Array, step: Callable[[Array, Any], Any], initial: Any) -> Any:
    order = jnp.argsort(~is_real)
    return jax.lax.fori_loop(0, is_real.sum(), lambda n, state: step(order[n], state), initial)


def _stack_where(is_real: Array, function: Callable[[Array], Any]) -> Any:
    def store(at: Array, stacks: Any) -> Any:
        return jax.tree.map(lambda stack, part: stack.at[at].set(part), stacks, function(at))

    shapes = jax.eval_shape(function, jnp.int32(0))
    empty = jax.tree.map(lambda x: jnp.zeros((len(is_real), *x.shape), x.dtype), shapes)
    return _fold_where(is_real, store, empty)
