"""Erekat's loss, Eq. 1 to 3, on scores scaled to [0, 1], for any subset of the scales."""

from collections.abc import Iterable

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Scores = Float[Array, "videos scales"]
Scalar = Float[Array, ""]
Mask = Bool[Array, " videos"] | None  # False for the videos that only fill a batch


def total_loss(
    predictions: Scores,
    targets: Scores,
    kernels: Iterable[Array],
    alpha: float,
    l2: Array | float,
    consistency: str = "variance",
    is_real: Mask = None,
) -> Scalar:
    """Eq. 1: alpha L_MAE + (1 - alpha) L_C + lambda ||W||."""
    term = consistency_loss if consistency == "variance" else correlation_loss
    fit = alpha * mae_loss(predictions, targets) + (1 - alpha) * term(predictions, is_real)
    return fit + l2 * weight_norm(kernels)


def mae_loss(predictions: Scores, targets: Scores) -> Scalar:
    """Eq. 2: the mean absolute error, over the targets that are not NaN."""
    if predictions.shape != targets.shape:
        raise ValueError(f"predictions are {predictions.shape} but targets are {targets.shape}")
    known = ~jnp.isnan(targets)
    errors = jnp.abs(predictions - jnp.where(known, targets, 0))
    return errors.sum(where=known) / jnp.maximum(known.sum(), 1)


def consistency_loss(predictions: Scores, is_real: Mask = None) -> Scalar:
    """Erekat's Eq. 3: the population variance across each video's scales, averaged over videos.

    Args:
      predictions: [videos, scales], with each scale mapped to [0, 1].
      is_real: [videos], False for any that only fill a batch. By default all count.

    Returns:
      A scalar, which is zero if the scales agree or there is only one.

    Example:
      >>> import jaxpain
      >>> round(float(jaxpain.consistency_loss([[0.2, 0.6]])), 4)
      0.04
    """
    predictions = jnp.asarray(predictions)
    if predictions.ndim != 2:
        raise ValueError(f"predictions must be [videos, scales], not {predictions.shape}")
    return predictions.var(axis=1).mean(where=is_real)


def correlation_loss(predictions: Scores, is_real: Mask = None) -> Scalar:
    """The paper's future work: 1 - Pearson's r over the batch, averaged over pairs of scales."""
    scales = predictions.shape[1]
    if scales == 1:
        return jnp.zeros(())
    real = jnp.ones((len(predictions), 1), bool) if is_real is None else is_real[:, None]
    centred = jnp.where(real, predictions - predictions.mean(axis=0, where=real), 0)
    unit = centred / jnp.sqrt(jnp.square(centred).sum(axis=0) + 1e-12)
    correlations = (unit[:, :, None] * unit[:, None, :]).sum(axis=0)
    return 1 - correlations[jnp.triu_indices(scales, k=1)].mean()


def weight_norm(kernels: Iterable[Array]) -> Scalar:
    """The L2 norm of all kernels together. Eq. 1 does not square it."""
    return jnp.sqrt(sum(jnp.vdot(kernel, kernel, precision="highest") for kernel in kernels))
