"""NCA's solver for large tables: mini-batch descent on the logarithms of the weights.

At w = 1 a wide table's softmax is one-hot and most gradients vanish. So the solver first scales
all weights together to the best common value. Its steps then multiply the weights and are
normalised, which leaves no rate to tune to the table.
"""

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxpain.runtime import progress
from jaxpain.shallow.nca_objective import best_common_weight, objective

BATCH = 128
PASSES = 2
LEAST_STEPS, MOST_STEPS = 60, 200
LARGEST_MOVE = 0.5  # of a weight's logarithm in one step
MEMORY = 0.9  # of the running size of the gradient


def minimise_by_sgd(
    X: Float[np.ndarray, "n features"],
    labels: Int[np.ndarray, " n"],
    regularization: float,
    rng: np.random.Generator,
) -> Float[np.ndarray, " features"]:
    table, size = jax.device_put(np.asarray(X, np.float32, order="C")), min(BATCH, len(X))
    steps = int(np.clip(PASSES * len(X) // size, LEAST_STEPS, MOST_STEPS))
    first, *batches = np.resize(rng.permutation(len(X)), (1 + steps, size))
    weights = np.full(X.shape[1], best_common_weight(table, labels, regularization, first))
    mean_square = 0.0
    for step, rows in enumerate(progress.bar("NCA", batches)):
        slope = objective(weights, table, labels, regularization, rows, rng)[1] / weights
        mean_square = MEMORY * mean_square + (1 - MEMORY) * np.mean(np.square(slope))
        usual = np.sqrt(mean_square / (1 - MEMORY ** (step + 1))) + 1e-30
        rate = min(1, 2 * (1 - step / steps)) / np.sqrt(steps)
        weights *= np.exp(-np.clip(rate * slope / usual, -LARGEST_MOVE, LARGEST_MOVE))
    return weights
