"""The pooled method's first stage: a score for each frame that does not depend on who is shown.

Two linear scorers read frozen backbone features and landmark geometry. The relative one is fitted
on how each clip differs from its own mean, so it does not learn who the person is. The absolute
one is noisier, but sees a face that never relaxes. A frame's score is its relative score above
the clip's calmest moments, plus the pain in those: judged against a pain-free recording if there
is one, and else by the absolute scorer.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from jaxpain.face.landmarks import POINTS
from jaxpain.methods.ridge import CrossRidge

CALM = 0.1  # the quantile of a clip that stands for its calmest moments
NOISE = 0.7  # the quantile of the absolute scorer's errors below which it is not believed
UNSHRINK = 2  # on new people, ridge regression gives about half of a strong expression's score
RELAXED = 2  # the further a clip rises, the surer it is that its calmest moments were calm
SELF_TRAINING_ROUNDS = 2
GEOMETRY = 2 * POINTS  # the last columns of a clip
Clip = Float[np.ndarray, "frames features"]


@dataclass
class FrameScorer:
    relative: Float[np.ndarray, "1+features targets"]
    absolute: Float[np.ndarray, "1+features targets"]
    smoothing: np.ndarray  # frames
    noise: Float[np.ndarray, " targets"] = field(default_factory=lambda: np.zeros(1))
    movement_per_score: Float[np.ndarray, "2"] = field(default_factory=lambda: np.zeros(2))

    def __call__(
        self, clip: Clip, reference: Clip | None
    ) -> tuple[Float[np.ndarray, "frames targets"], Float[np.ndarray, "frames 2"]]:
        """Each frame's scores, and how far its appearance and its geometry are from no pain."""
        level, rise = self.rise(clip)
        if reference is None:
            # The non-negative garrote: zero within the noise, and nearly all of what is far above.
            estimate = self.absolute_at_rest(clip, rise)
            believed = estimate - self.noise**2 / np.maximum(estimate, 1e-9)
            at_rest = UNSHRINK * np.maximum(believed - RELAXED * rise.max(axis=0), 0)
        else:
            at_rest = np.maximum(level - self.rise(reference)[0], 0)
        return rise + at_rest, self.movement(clip, rise) + at_rest[0] * self.movement_per_score

    def rise(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The relative score of the clip's calmest moments, and each frame's above that."""
        scores = self._smooth(_linear(self.relative, clip))
        level = np.quantile(scores, CALM, axis=0)
        return level, scores - level

    def absolute_at_rest(self, clip: Clip, rise: np.ndarray) -> Float[np.ndarray, " targets"]:
        return _linear(self.absolute, clip.mean(axis=0)) - rise.mean(axis=0)

    def movement(self, clip: Clip, rise: np.ndarray) -> Float[np.ndarray, "frames 2"]:
        """Distance from the calmest frames. It also counts a person's own ways of wincing."""
        smooth = self._smooth(clip)
        squares = np.square(
            smooth - smooth[rise[:, 0] <= np.quantile(rise[:, 0], 2 * CALM)].mean(0)
        )
        return np.sqrt(np.column_stack([part.mean(1) for part in np.hsplit(squares, [-GEOMETRY])]))

    def _smooth(self, values: np.ndarray) -> np.ndarray:
        return uniform_filter1d(values, int(self.smoothing), axis=0, mode="nearest")


class FrameStage:
    """Fits a scorer without each fold of subjects, and a last one on all of them."""

    def __init__(self, clips: list[Clip], folds: np.ndarray, smoothing: int) -> None:
        self._clips, self._folds, self._smoothing = clips, folds, np.array(smoothing)

    def from_frame_labels(self, labels: list[np.ndarray]) -> list[FrameScorer]:
        """`labels` has [frames, targets] for each clip, with NaN rows where there are none."""
        known = [~np.isnan(rows[:, 0]) for rows in labels]
        labels = [label[rows] for label, rows in zip(labels, known, strict=True)]
        relative, absolute = self._ridges(known)
        pairs = zip(relative.tuned([*map(_centred, labels)]), absolute.tuned(labels), strict=True)
        at_rest = [np.quantile(label, CALM, axis=0) if len(label) else None for label in labels]
        return self._calibrated([FrameScorer(*pair, self._smoothing) for pair in pairs], at_rest)

    def from_video_scores(self, scores: np.ndarray, subjects: np.ndarray) -> list[FrameScorer]:
        """Makes its own frame labels: a video's score at its peak, and zero at its calmest.

        It starts from how a person's mean face differs between their better and worse videos.
        Each fold's scorer is taught by labels that were made without that fold's scores.
        """
        rated = ~np.isnan(scores)
        relative, absolute = self._ridges(
            [np.full(len(c), r) for c, r in zip(self._clips, rated, strict=True)]
        )
        table = np.column_stack([scores, [clip.mean(axis=0) for clip in self._clips]])
        for subject in np.unique(subjects[rated]):
            own = rated & (subjects == subject)
            table[own] -= table[own].mean(axis=0) if own.sum() > 1 else 0
        rows = [row[None][:is_rated] for row, is_rated in zip(table, rated.tolist(), strict=True)]
        between_videos = CrossRidge([row[:, 1:] for row in rows], self._folds, GEOMETRY)

        scorers = []
        for fold in range(self._folds.max() + 2):
            weights = between_videos.without(fold, [row[:, :1] for row in rows])
            for _ in range(SELF_TRAINING_ROUNDS):
                scorer = FrameScorer(weights, weights, self._smoothing)
                labels = [
                    _stretched(scorer.rise(c)[1], s)
                    for c, s in zip(self._clips, scores, strict=True)
                ]
                weights = relative.without(fold, [*map(_centred, labels)])
            scorers.append(FrameScorer(weights, absolute.without(fold, labels), self._smoothing))
        return self._calibrated(scorers, [np.zeros(1) if is_rated else None for is_rated in rated])

    def _ridges(self, known: list[np.ndarray]) -> tuple[CrossRidge, CrossRidge]:
        clips = [c if rows.all() else c[rows] for c, rows in zip(self._clips, known, strict=True)]
        relative = CrossRidge([*map(_centred, clips)], self._folds, GEOMETRY)
        return relative, CrossRidge(clips, self._folds, GEOMETRY)

    def _calibrated(
        self, scorers: list[FrameScorer], at_rest: list[np.ndarray | None]
    ) -> list[FrameScorer]:
        """Measures, on left-out subjects, the absolute scorer's noise and how far pain moves."""
        errors, peaks, movements = [], [], []
        for fold, clip, truth in zip(self._folds, self._clips, at_rest, strict=True):
            if truth is not None:
                _, rise = scorers[fold].rise(clip)
                errors.append(np.abs(scorers[fold].absolute_at_rest(clip, rise) - truth))
                peaks.append(rise[:, 0].max())
                movements.append(scorers[fold].movement(clip, rise).max(axis=0))
        noise, per_score = (
            np.quantile(errors, NOISE, axis=0),
            np.sum(movements, 0) / max(sum(peaks), 1e-9),
        )
        return [replace(scorer, noise=noise, movement_per_score=per_score) for scorer in scorers]


def _linear(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return weights[0] + rows @ weights[1:].astype(rows.dtype)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=0) if len(rows) else rows


def _stretched(curve: np.ndarray, score: float) -> np.ndarray:
    """`curve` from 0 up to `score`, or no rows if there is no score."""
    return (
        curve[:0] if np.isnan(score) else score * (curve - curve.min()) / max(np.ptp(curve), 1e-9)
    )
