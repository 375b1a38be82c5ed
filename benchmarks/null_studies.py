"""How often `beats_baseline` fires on simulated studies in which it should not.

python -m benchmarks.null_studies
"""

import numpy as np
import pandas as pd

from jaxpain.evaluation import summary
from jaxpain.evaluation.baselines import best_constant
from jaxpain.scales import VAS

STUDIES, SUBJECTS, FOLDS = 1000, (5, 10, 25), 5


def _study(rng: np.random.Generator, subjects: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Each video's subject, and unrelated values of which half the variance is the subject's."""
    subject = np.repeat(np.arange(subjects), rng.integers(2, 13, subjects))
    own = rng.normal(size=(columns, subjects))[:, subject]
    return subject, own + rng.normal(size=own.shape)


def _rows(subject: np.ndarray, **scores: np.ndarray) -> pd.DataFrame:
    rounded = {name: VAS.round(values) for name, values in scores.items()}
    return pd.DataFrame(rounded).assign(subject=subject, scale=VAS.name)


def equally_good(rng: np.random.Generator, subjects: int) -> pd.DataFrame:
    """The hardest case: the model errs differently from the baseline, but just as much."""
    subject, (truth, first, second) = _study(rng, subjects, 3)
    return _rows(subject, truth=5 + 2 * truth, rounded=5 + first, baseline=5 + second)


def fitted_to_noise(rng: np.random.Generator, subjects: int) -> pd.DataFrame:
    """A regression on features that say nothing, cross-validated beside the training median."""
    subject, (truth, *features) = _study(rng, subjects, 4)
    truth, x = VAS.round(3 + 2 * truth), np.transpose(features)
    rounded, baseline = np.zeros((2, len(truth)))
    for fold in range(FOLDS):
        train = subject % FOLDS != fold
        seen, mean = x[train] - x[train].mean(axis=0), truth[train].mean()
        weights = np.linalg.solve(seen.T @ seen + len(seen) * np.eye(3), seen.T @ truth[train])
        rounded[~train] = mean + (x[~train] - x[train].mean(axis=0)) @ weights
        baseline[~train] = best_constant(VAS, truth[train])
    return _rows(subject, truth=truth, rounded=rounded, baseline=baseline)


NULLS = {"equally good": equally_good, "fitted to noise": fitted_to_noise}


def false_claims(null: str, subjects: int, studies: int) -> int:
    rng = np.random.default_rng(subjects)
    rows = (NULLS[null](rng, subjects) for _ in range(studies))
    return sum(summary.against(one, "baseline")["beats"] for one in rows)


if __name__ == "__main__":
    for name in NULLS:
        for count in SUBJECTS:
            print(f"{name}, {count} subjects: {false_claims(name, count, STUDIES) / STUDIES:.1%}")
