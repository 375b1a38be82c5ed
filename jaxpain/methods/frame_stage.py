"""The pooled method's first stage: a score for each frame that does not depend on who is shown.

Two linear scorers read frozen backbone features and landmark geometry. The relative one is fitted
on how each clip differs from its own mean, so it does not learn who the person is. The absolute
one is noisier, but sees a face that never relaxes. A frame's score is its relative score above
the clip's calmest moments, plus the pain in those: judged against a pain-free recording if there
is one, and else by the absolute scorer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from jaxpain.face.landmarks import POINTS
from jaxpain.methods.ridge import CrossRidge, Weights

CALM = 0.1  # the quantile of a clip that stands for its calmest moments
# The quantile of the absolute scorer's errors below which it is not believed. A lower one misses
# fewer faces that never relax, and takes more calm faces for them.
NOISE, SELF_TRAINED_NOISE = 0.5, 0.7
UNSHRINK = 2  # on new people, ridge regression gives about half of a strong expression's score
RELAXED = 2  # the further a clip rises, the surer it is that its calmest moments were calm
SELF_TRAINING_ROUNDS = 2
# On appearance and on geometry. They are fixed, because tuning them on 20 people did worse.
RELATIVE_PENALTIES = (3, 3)
ABSOLUTE_PENALTIES = (1, 10)  # faces differ in shape by more than expressions move them
GEOMETRY = 2 * POINTS  # the last columns of a clip
Clip = Float[np.ndarray, "frames features"]
Curves = Float[np.ndarray, "frames targets"]
Fitter = Callable[[list[Curves]], list[Weights]]  # from each clip's labels to each fold's weights


@dataclass
class FrameScorer:
    relative: Weights
    absolute: Weights
    smoothing: np.ndarray  # frames
    noise: Float[np.ndarray, " targets"]
    movement_per_score: Float[np.ndarray, "2"]

    def __call__(
        self, clip: Clip, reference: Clip | None
    ) -> tuple[Curves, Float[np.ndarray, "frames 2"]]:
        """Each frame's scores, and how far its appearance and its geometry are from no pain."""
        level, rise = _rise(self.relative, clip, self.smoothing)
        if reference is None:
            # The non-negative garrote: zero within the noise, and nearly all of what is far above.
            estimate = _at_rest(self.absolute, clip, rise)
            believed = estimate - self.noise**2 / np.maximum(estimate, 1e-9)
            at_rest = UNSHRINK * np.maximum(believed - RELAXED * rise.max(axis=0), 0)
        else:
            at_rest = np.maximum(level - _rise(self.relative, reference, self.smoothing)[0], 0)
        movement = _movement(clip, rise, self.smoothing) + at_rest[0] * self.movement_per_score
        return rise + at_rest, movement


class FrameStage:
    """Fits a scorer without each fold of subjects, and a last one on all of them."""

    def __init__(
        self, clips: Callable[[], Iterator[Clip]], folds: np.ndarray, smoothing: int
    ) -> None:
        """Each call of `clips` goes through them again, so that they need not fit in memory."""
        self._clips, self._folds, self._smoothing = clips, folds, np.array(smoothing)

    def from_frame_labels(self, labels: list[Curves]) -> list[FrameScorer]:
        """`labels` has NaN rows where there are none."""
        known = [~np.isnan(rows[:, 0]) for rows in labels]
        labels = [label[rows] for label, rows in zip(labels, known, strict=True)]
        relative, absolute = self._fitters(known)
        at_rest = [np.quantile(label, CALM, axis=0) if len(label) else None for label in labels]
        return self._calibrated(relative(labels), absolute(labels), at_rest, NOISE)

    def from_video_scores(self, scores: np.ndarray, subjects: np.ndarray) -> list[FrameScorer]:
        """Makes its own frame labels: a video's score at its peak, and zero at its calmest.

        It starts from how a person's mean face differs between their better and worse videos.
        Each fold's scorer is taught by labels that were made without that fold's scores.
        """
        rated = ~np.isnan(scores)
        table = np.column_stack([scores, [clip.mean(axis=0) for clip in self._clips()]])
        for subject in np.unique(subjects[rated]):
            own = rated & (subjects == subject)
            table[own] -= table[own].mean(axis=0) if own.sum() > 1 else 0
        rows = [row[None][:is_rated] for row, is_rated in zip(table, rated.tolist(), strict=True)]
        faces, targets = [row[:, 1:] for row in rows], [row[:, :1] for row in rows]
        relatives = CrossRidge(faces, self._folds, GEOMETRY, RELATIVE_PENALTIES).fit(faces, targets)

        relative, absolute = self._fitters([slice(None if r else 0) for r in rated])
        for _ in range(SELF_TRAINING_ROUNDS):
            weights = np.hstack(relatives)  # so the labels have a column for each fold
            labels = [
                _stretched(_rise(weights, clip, self._smoothing)[1], score)
                for clip, score in zip(self._clips(), scores, strict=True)
            ]
            relatives = _own_columns(relative(labels))
        at_rest = [np.zeros(1) if is_rated else None for is_rated in rated]
        absolutes = _own_columns(absolute(labels))
        return self._calibrated(relatives, absolutes, at_rest, SELF_TRAINED_NOISE)

    def _fitters(self, known: Sequence[np.ndarray | slice]) -> tuple[Fitter, Fitter]:
        """The relative and the absolute regression, on the `known` frames of each clip."""

        def fitter(view: Callable[[Clip], Clip], penalties: tuple[float, float]) -> Fitter:
            def clips() -> Iterator[Clip]:
                return (view(clip[rows]) for clip, rows in zip(self._clips(), known, strict=True))

            ridge = CrossRidge(clips(), self._folds, GEOMETRY, penalties)
            return lambda labels: ridge.fit(clips(), map(view, labels))

        return fitter(_centred, RELATIVE_PENALTIES), fitter(np.asarray, ABSOLUTE_PENALTIES)

    def _calibrated(
        self,
        relatives: list[Weights],
        absolutes: list[Weights],
        at_rest: list[np.ndarray | None],
        quantile: float,
    ) -> list[FrameScorer]:
        """Measures, on left-out subjects, the absolute scorer's noise and how far pain moves."""
        errors, peaks, movements = [], [], []
        for fold, clip, truth in zip(self._folds, self._clips(), at_rest, strict=True):
            if truth is not None:
                _, rise = _rise(relatives[fold], clip, self._smoothing)
                errors.append(np.abs(_at_rest(absolutes[fold], clip, rise) - truth))
                peaks.append(rise[:, 0].max())
                movements.append(_movement(clip, rise, self._smoothing).max(axis=0))
        noise = np.quantile(errors, quantile, axis=0)
        per_score = np.sum(movements, axis=0) / max(sum(peaks), 1e-9)
        return [
            FrameScorer(relative, absolute, self._smoothing, noise, per_score)
            for relative, absolute in zip(relatives, absolutes, strict=True)
        ]


def _rise(relative: Weights, clip: Clip, smoothing: np.ndarray) -> tuple[np.ndarray, Curves]:
    """The relative score of the clip's calmest moments, and each frame's above that."""
    scores = _smooth(_linear(relative, clip), smoothing)
    level = np.quantile(scores, CALM, axis=0)
    return level, scores - level


def _at_rest(absolute: Weights, clip: Clip, rise: Curves) -> Float[np.ndarray, " targets"]:
    return _linear(absolute, clip.mean(axis=0)) - rise.mean(axis=0)


def _movement(clip: Clip, rise: Curves, smoothing: np.ndarray) -> Float[np.ndarray, "frames 2"]:
    """Distance from the calmest frames. It also counts a person's own ways of wincing."""
    smooth = _smooth(clip, smoothing)
    squares = np.square(smooth - smooth[rise[:, 0] <= np.quantile(rise[:, 0], 2 * CALM)].mean(0))
    return np.sqrt(np.column_stack([part.mean(1) for part in np.hsplit(squares, [-GEOMETRY])]))


def _smooth(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return uniform_filter1d(values, int(frames), axis=0, mode="nearest")


def _linear(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return weights[0] + rows @ weights[1:].astype(rows.dtype)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=0) if len(rows) else rows


def _own_columns(fits: list[Weights]) -> list[Weights]:
    return [weights[:, [fold]] for fold, weights in enumerate(fits)]


def _stretched(curves: Curves, score: float) -> Curves:
    """Each curve from 0 up to `score`, or no rows if there is no score."""
    if np.isnan(score):
        return curves[:0]
    return score * (curves - curves.min(axis=0)) / np.maximum(np.ptp(curves, axis=0), 1e-9)
