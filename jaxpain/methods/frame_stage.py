"""The pooled method's first stage: a score for each frame that does not depend on who is shown.

Two linear scorers read frozen backbone features and landmark geometry. The relative one is fitted
on how each clip differs from its own mean, so it does not learn who the person is. The absolute
one is noisier, but sees a face that never relaxes. A frame's score is its relative score above
the person's rest, which is a pain-free recording if there is one, else the clip's calmest moments.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from jaxpain.face.landmarks import POINTS
from jaxpain.methods.ridge import CrossRidge

CALM = 0.1  # the quantile of a clip that stands for its calmest moments
NOISE = 0.9  # the quantile of the absolute scorer's errors below which it is not believed
SELF_TRAINING_ROUNDS = 2
Clip = Float[np.ndarray, "frames features"]


@dataclass
class FrameScorer:
    relative: Float[np.ndarray, "1+features targets"]
    absolute: Float[np.ndarray, "1+features targets"]
    noise: Float[np.ndarray, " targets"]
    smoothing: np.ndarray  # frames

    def raw(self, weights: np.ndarray, clip: Clip) -> Float[np.ndarray, "frames targets"]:
        scores = weights[0] + clip @ weights[1:].astype(clip.dtype)
        return uniform_filter1d(scores, int(self.smoothing), axis=0, mode="nearest")

    def rest(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The relative and absolute scores of the clip's calmest moments."""
        relative, absolute = self.raw(self.relative, clip), self.raw(self.absolute, clip)
        level = np.quantile(relative, CALM, axis=0)
        return level, np.mean(absolute, axis=0) - (np.mean(relative, axis=0) - level)

    def __call__(self, clip: Clip, reference: Clip | None) -> Float[np.ndarray, "frames targets"]:
        relative = self.raw(self.relative, clip)
        if reference is not None:
            return relative - np.median(self.raw(self.relative, reference), axis=0)
        level, pain_at_rest = self.rest(clip)
        # The non-negative garrote: zero within the noise, and nearly all of what is far above it.
        believed = pain_at_rest - self.noise**2 / np.maximum(pain_at_rest, 1e-9)
        return relative - level + np.maximum(believed, 0)


class FrameStage:
    """Fits a scorer without each fold of subjects, and a last one on all of them."""

    def __init__(self, clips: list[Clip], folds: np.ndarray, smoothing: int) -> None:
        self._clips, self._folds, self._smoothing = clips, folds, np.array(smoothing)

    def from_frame_labels(self, labels: list[np.ndarray]) -> list[FrameScorer]:
        """`labels` has [frames, targets] for each clip, with NaN rows where there are none."""
        known = [~np.isnan(rows[:, 0]) for rows in labels]
        clips = [clip[rows] for clip, rows in zip(self._clips, known, strict=True)]
        labels = [label[rows] for label, rows in zip(labels, known, strict=True)]
        relative = self._fit([_centred(clip) for clip in clips], [_centred(y) for y in labels])
        pairs = zip(relative, self._fit(clips, labels), strict=True)
        scorers = [FrameScorer(*pair, np.zeros(0), self._smoothing) for pair in pairs]
        errors = [
            np.abs(scorers[fold].rest(clip)[1] - np.quantile(label, CALM, axis=0))
            for fold, clip, label in zip(self._folds, clips, labels, strict=True)
            if len(clip)
        ]
        for scorer in scorers:
            scorer.noise = np.quantile(errors, NOISE, axis=0)
        return scorers

    def from_video_scores(self, scores: np.ndarray, subjects: np.ndarray) -> list[FrameScorer]:
        """Makes its own frame labels: a video's score at its peak, and zero at its calmest.

        Each fold's scorer is taught by labels that were made without that fold's scores.
        """
        folds = range(self._folds.max() + 2)  # the last leaves nobody out
        return [
            self._self_train(np.where(self._folds == f, np.nan, scores), subjects) for f in folds
        ]

    def _self_train(self, scores: np.ndarray, subjects: np.ndarray) -> FrameScorer:
        """Starts from how a person's mean face differs between their better and worse videos."""
        rated = np.flatnonzero(~np.isnan(scores))
        table = np.column_stack([scores, [clip.mean(axis=0) for clip in self._clips]])[rated]
        _, person, counts = np.unique(subjects[rated], return_inverse=True, return_counts=True)
        usual = np.array([table[person == n].mean(axis=0) for n in range(len(counts))])
        table -= np.where(counts[person, None] > 1, usual[person], table.mean(axis=0))
        by_fold = [table[self._folds[rated] == fold] for fold in range(self._folds.max() + 1)]
        ridge = CrossRidge([rows[:, 1:] for rows in by_fold], 2 * POINTS)
        weights = ridge.fit([rows[:, :1] for rows in by_fold])[-1]
        scorer = FrameScorer(weights, weights, np.zeros(1), self._smoothing)
        for _ in range(SELF_TRAINING_ROUNDS):
            curves = [scorer.raw(scorer.relative, clip) for clip in self._clips]
            rises = [(curve - curve.min()) / max(np.ptp(curve), 1e-9) for curve in curves]
            scorer = self.from_frame_labels(
                [s * rise for s, rise in zip(scores, rises, strict=True)]
            )[-1]
        return scorer

    def _fit(self, clips: list[Clip], labels: list[np.ndarray]) -> np.ndarray:
        members = [np.flatnonzero(self._folds == fold) for fold in range(self._folds.max() + 1)]
        inputs, targets = (
            [np.concatenate([part[n] for n in fold]) for fold in members]
            for part in (clips, labels)
        )
        return CrossRidge(inputs, 2 * POINTS).fit(targets)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=0) if len(rows) else rows
