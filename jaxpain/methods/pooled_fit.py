"""Fits the readouts of `pooled`. It reads a clip at a time, so features need not fit in memory.

A video's score belongs to its strongest moment, which is not known. So the regression and the
choice of that moment take turns. Each scale is fitted both ways up, and the better way is kept.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Bool, Float
from sklearn.model_selection import GroupKFold

from jaxpain.errors import InputError
from jaxpain.methods.pooled_readout import CALM, REST_SHARE, Readout, smoothed
from jaxpain.methods.pooled_ridge import ridge_fits
from jaxpain.methods.standardise import as_float32, feature_scaling

PENALTY = 0.3  # on features whose squared length is 1 on average
ROUNDS = 3
INNER_FOLDS = 5
STRETCH = 1.14  # least squares underscores the worst pain, so its slope is raised by this much
FLOORS = (0, 0.1, 0.25, 0.4)  # quantiles of the readings, below which the line may be flat
REST_DEVIATIONS = 2  # how far above the usual a face at rest may read
LABELLED_MOMENTS = (1.0, 0.5, 0.0)  # shares of a video's highest frame label that are trained on
LEAST_REFERENCES = 10  # for them to get a line of their own
Scaling = Callable[[Iterable[np.ndarray]], tuple[np.ndarray, np.ndarray]]  # centre and spread


@dataclass
class Clip:
    subject: str
    features: Callable[[], np.ndarray]
    reference: Callable[[], np.ndarray | None]
    degraded: Callable[[], np.ndarray]  # the features of one frame in each smoothing window
    labels: Float[np.ndarray, " frames"]  # in [0, 1]; NaN where a frame has none


class Moment(NamedTuple):
    """One row of a regression."""

    features: np.ndarray
    clip: int
    frame: int
    share: float  # its place from the calm end of the scale, at 0, to its clip's score, at 1


def fit(
    clips: list[Clip],
    scores: Float[np.ndarray, "clips scales"],
    smoothing: int,
    scaling: Scaling = feature_scaling,
) -> list[Readout]:
    """A readout for each column of `scores`, and one more for the frame labels if there are any."""
    peaks = np.array([np.fmax.reduce(clip.labels) for clip in clips])
    count, has_labels = scores.shape[1], not np.isnan(peaks).all()
    targets = np.vstack([scores.T, 1 - scores.T, *[peaks] * has_labels])
    regress = _Regression(*scaling(clip.features() for clip in clips))
    moments = _choose_moments(clips, targets, regress, smoothing)
    _add_poor_copies(clips, moments, smoothing)
    folds = _inner_folds([clip.subject for clip in clips])
    # A fit without each inner fold, and last one on all the clips.
    weights, biases = regress(moments, targets, folds == np.arange(folds.max() + 2)[:, None])
    readings = _read_left_out(clips, folds, weights, biases, smoothing)

    def readout(column: int, truth: np.ndarray, sign: int) -> tuple[float, Readout]:
        highest, calmest, rests = readings[:, column] - biases[-1, column]
        spread = scipy.stats.median_abs_deviation(calmest, scale="normal")
        limit = np.median(calmest) + REST_DEVIATIONS * spread
        error, line = _line(highest - REST_SHARE * np.minimum(calmest, limit), truth, sign)
        reference_line = line
        if np.isfinite(rests + truth).sum() >= LEAST_REFERENCES:
            reference_line = _line(highest - REST_SHARE * rests, truth, sign)[1]
        return error, Readout(weights[-1, :, column].copy(), limit, line, reference_line)

    chosen = []
    for column, truth in enumerate(scores.T):
        ways = [readout(column, truth, 1), readout(count + column, truth, -1)]
        chosen.append(min(ways, key=lambda way: way[0])[1])
    return chosen + [readout(2 * count, peaks, 1)[1] for _ in range(has_labels)]


@dataclass
class _Regression:
    mean: np.ndarray
    spread: np.ndarray

    def __call__(
        self,
        moments: list[list[Moment]],
        targets: Float[np.ndarray, "targets clips"],
        left_out: Bool[np.ndarray, "fits clips"],
    ) -> tuple[Float[np.ndarray, "fits features targets"], Float[np.ndarray, "fits targets"]]:
        """Weights and biases for raw features. Each row of `targets` has its own moments."""
        fits = [
            self._fit(own, np.where(left_out, np.nan, scores))
            for own, scores in zip(moments, targets, strict=True)
        ]
        weights, biases = (np.stack(part, axis=-1) for part in zip(*fits, strict=True))
        return weights, biases

    def _fit(
        self, moments: list[Moment], scores: Float[np.ndarray, "fits clips"]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, clips, _, shares = map(np.array, zip(*moments, strict=True))
        rows -= self.mean
        rows /= self.spread
        lows = [[np.nan if np.isnan(own).all() else np.nanquantile(own, CALM)] for own in scores]
        calm = np.minimum(scores[:, clips], lows)
        weights, biases = ridge_fits(rows, calm + shares * (scores[:, clips] - calm), PENALTY)
        weights /= self.spread
        return weights, biases - weights @ self.mean.astype(float)


def _choose_moments(
    clips: list[Clip], targets: np.ndarray, regress: _Regression, smoothing: int
) -> list[list[Moment]]:
    """What to train on, for each row of `targets`."""
    labelled, whole = list[Moment](), list[Moment]()
    for number, clip in enumerate(clips):
        if np.isnan(clip.labels).all():
            whole.append(Moment(as_float32(clip.features()).mean(axis=0), number, 0, 1))
        else:
            labelled += _labelled_moments(clip, number, smoothing)
    chosen, calm = [labelled + whole for _ in targets], np.nanquantile(targets, CALM, axis=1)
    for _ in range(ROUNDS if whole else 0):
        (weights,), (biases,) = regress(chosen, targets, np.zeros((1, len(clips)), bool))
        chosen = [list(labelled) for _ in targets]
        for _, number, *_ in whole:
            features = as_float32(clips[number].features())
            heights = smoothed(features @ weights, smoothing) + biases - calm
            for moments, curve in zip(chosen, heights.T, strict=True):
                moments.append(_moment(features, number, int(curve.argmax()), 1, smoothing))
                if len(curve) > smoothing and curve.min() < curve.max() / 2:  # the face relaxes
                    moments.append(_moment(features, number, int(curve.argmin()), 0, smoothing))
    return chosen


def _labelled_moments(clip: Clip, number: int, smoothing: int) -> list[Moment]:
    """Frame labels say where a clip's peak is, and how its other moments compare."""
    known, features = np.flatnonzero(~np.isnan(clip.labels)), clip.features()
    labels = smoothed(clip.labels[known, None], smoothing)[:, 0]
    shares = labels / labels.max() if labels.max() > 1e-9 else np.ones(len(labels))
    places = sorted({np.abs(shares - share).argmin() for share in LABELLED_MOMENTS})
    return [_moment(features, number, int(known[at]), shares[at], smoothing) for at in places]


def _moment(features: np.ndarray, clip: int, frame: int, share: float, smoothing: int) -> Moment:
    window = features[max(frame - smoothing // 2, 0) : frame + smoothing // 2 + 1]
    return Moment(as_float32(window).mean(axis=0), clip, frame, share)


def _add_poor_copies(clips: list[Clip], chosen: list[list[Moment]], smoothing: int) -> None:
    """Each moment is also trained on as a poor camera would show it."""
    by_clip: dict[int, list[tuple[list[Moment], Moment]]] = {}
    for moments in chosen:
        for moment in moments:
            by_clip.setdefault(moment.clip, []).append((moments, moment))
    for number, own in by_clip.items():
        clip = clips[number]
        changes = as_float32(clip.degraded()) - as_float32(clip.features()[::smoothing])
        for moments, moment in own:
            change = changes[min(round(moment.frame / smoothing), len(changes) - 1)]
            moments.append(moment._replace(features=moment.features + change))


def _read_left_out(
    clips: list[Clip], folds: np.ndarray, weights: np.ndarray, biases: np.ndarray, smoothing: int
) -> Float[np.ndarray, "3 targets clips"]:
    """Each clip's highest, calmest and reference readings, by the fit that lacks its fold."""
    readings = np.full((3, biases.shape[1], len(clips)), np.nan)
    for number, (clip, fold) in enumerate(zip(clips, folds, strict=True)):
        curves = smoothed(as_float32(clip.features()) @ weights[fold], smoothing)
        readings[:2, :, number] = np.quantile(curves, (1, CALM), axis=0)
        if (rest := clip.reference()) is not None:
            readings[2, :, number] = np.median(as_float32(rest) @ weights[fold], axis=0)
        readings[..., number] += biases[fold]
    return readings


def _line(readings: np.ndarray, truth: np.ndarray, sign: int) -> tuple[float, np.ndarray]:
    """The mean error of the line from readings to scores, and that line.

    With no relation between them, it is the median score.
    """
    known = ~np.isnan(truth + readings)
    y, lines = truth[known], []
    for floor in np.quantile(readings[known], FLOORS):
        x, slope = np.maximum(readings[known], floor), 0.0
        if np.ptp(x) > 1e-9 and np.ptp(y) > 0:
            # It is never so steep that predictions would spread wider than the scores do.
            agreement = np.clip(STRETCH * sign * np.corrcoef(x, y)[0, 1], 0, 1)
            slope = sign * agreement * y.std() / x.std()
        offset = np.median(y - slope * x)
        lines.append(
            (float(np.abs(offset + slope * x - y).mean()), np.array([floor, offset, slope]))
        )
    return min(lines, key=lambda line: line[0])


def _inner_folds(subjects: list[str]) -> np.ndarray:
    people = len(set(subjects))
    if people < 2:
        raise InputError(
            "pooled calibrates itself on left-out subjects, so each fold needs two to train on. "
            "Add subjects, or raise eval.folds."
        )
    folds = np.zeros(len(subjects), int)
    for fold, (_, members) in enumerate(
        GroupKFold(min(INNER_FOLDS, people)).split(folds, groups=subjects)
    ):
        folds[members] = fold
    return folds
