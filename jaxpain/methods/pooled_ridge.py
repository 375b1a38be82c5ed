"""Ridge regression on several subsets of one table's rows, which share most of the work."""

import numpy as np
import scipy.linalg
from jaxtyping import Float
from sklearn.linear_model import Ridge


def ridge_fits(
    rows: Float[np.ndarray, "rows features"],
    targets: Float[np.ndarray, "fits rows"],
    penalty: float,
) -> tuple[Float[np.ndarray, "fits features"], Float[np.ndarray, " fits"]]:
    """The weights and bias of each fit. It leaves out the rows whose target is NaN.

    With fewer rows than features, the cost lies in the rows' products, which are computed once.
    """
    products = rows @ rows.T if len(rows) < rows.shape[1] else None
    weights, biases = np.zeros((len(targets), rows.shape[1]), rows.dtype), np.zeros(len(targets))
    for fit, target in enumerate(targets):
        if not (used := ~np.isnan(target)).any():
            continue
        if products is None:
            ridge = Ridge(penalty, copy_X=False).fit(rows[used], target[used])
            weights[fit], biases[fit] = ridge.coef_, ridge.intercept_
        else:
            duals = np.zeros(len(rows), rows.dtype)
            duals[used], biases[fit] = _dual(products[np.ix_(used, used)], target[used], penalty)
            weights[fit] = duals @ rows
    return weights, biases


def _dual(
    products: Float[np.ndarray, "rows rows"], target: Float[np.ndarray, " rows"], penalty: float
) -> tuple[Float[np.ndarray, " rows"], float]:
    """Each row's share in the weights, and the bias. Centring keeps the penalty off the bias."""
    means = products.mean(axis=0, dtype=float)
    centred = products - means - (means - means.mean())[:, None]
    centred[np.diag_indices_from(centred)] += penalty
    duals = scipy.linalg.solve(centred, target - target.mean(), assume_a="pos", overwrite_a=True)
    return duals, target.mean() - means @ duals
