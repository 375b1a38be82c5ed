"""A sign-flip test, Friedman's test, and Wilcoxon's signed-rank tests with Holm's correction."""

import itertools

import numpy as np
import pandas as pd
import scipy.stats

LEVEL, SIGN_PATTERNS = 0.05, 9999


def sign_flip(gains: np.ndarray) -> float:
    """The chance of so large a total, if each subject's gain might as well have been a loss."""
    if 2 ** len(gains) <= SIGN_PATTERNS:
        signs = np.array(list(itertools.product((1, -1), repeat=len(gains))))
    else:
        signs = np.random.default_rng(0).choice((1, -1), (SIGN_PATTERNS + 1, len(gains)))
        signs[0] = 1
    return float(np.mean(signs @ gains >= gains.sum() - 1e-9))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def paired_tests(errors: pd.DataFrame) -> pd.DataFrame:
    """Tests on a table with a column for each run, and a row for each video or subject."""
    errors = errors.round(12)  # so that equal means tie
    rows = []
    for first, second in itertools.combinations(errors.columns, 2):
        differences = (errors[first] - errors[second]).round(12)
        result = scipy.stats.wilcoxon(differences) if differences.any() else (0.0, 1.0)
        rows.append(["Wilcoxon", f"{first} vs {second}", len(errors), *result])
    table = pd.DataFrame(rows, columns=["test", "runs", "n", "statistic", "p"])
    table["p (Holm)"] = holm(table.p.to_numpy())
    if errors.shape[1] < 3:
        return table
    differ = errors.nunique(axis=1).max() > 1
    result = scipy.stats.friedmanchisquare(*errors.to_numpy().T) if differ else (0.0, 1.0)
    friedman = pd.DataFrame(
        [["Friedman", "all", len(errors), *result, np.nan]], columns=table.columns
    )
    return pd.concat([friedman, table], ignore_index=True)
