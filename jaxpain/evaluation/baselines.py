"""What a model must beat: a constant, and simple measures of a video mapped to the scale."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import scipy.optimize
from jaxtyping import Float

from jaxpain.face.landmarks import Shapes, fixed_mean_shape, is_face, to_complex
from jaxpain.face.patch import INNER
from jaxpain.methods.pooled_readout import smoothed, smoothing_frames
from jaxpain.scales import PSPI_GROUP, Scale, has_fractions

MOVEMENT, GRIMACE = "movement", "grimace"
# By name, how each measure is spoken of.
MEASURES = {MOVEMENT: "how much the face moved", GRIMACE: "the built-in grimace score"}
Measured = Mapping[str, np.ndarray]  # by name, a number for each video; NaN where it has none


def column(measure: str) -> str:
    return f"{measure}_baseline"


def known(measured: Measured) -> Measured:
    """The measures that some video has."""
    return {name: values for name, values in measured.items() if np.isfinite(values).any()}


@dataclass
class Baselines:
    """What one scale's training scores give."""

    constant: float
    lines: dict[str, list[float]]  # from each measure to the scale: an offset and a slope
    is_whole: bool  # whether the scores were whole numbers

    @classmethod
    def fit(cls, scale: Scale, scores: np.ndarray, measured: Measured) -> Baselines:
        lines = {name: median_line(values, scores) for name, values in measured.items()}
        return cls(best_constant(scale, scores), lines, not has_fractions(scores))

    def finish(self, scale: Scale, truth: np.ndarray) -> Callable[..., np.ndarray]:
        """What makes a prediction one of the scale's scores."""
        return scale.round if self.is_whole and not has_fractions(truth) else scale.clip

    def columns(self, scale: Scale, truth: np.ndarray, measured: Measured) -> dict[str, np.ndarray]:
        """Each baseline's scores for other videos. One that lacks a measure gets the constant."""
        found = {"baseline": np.full(len(truth), self.constant)}
        for name in (name for name in self.lines if name in measured):
            offset, slope = self.lines[name]
            found[column(name)] = np.nan_to_num(offset + slope * measured[name], nan=self.constant)
        return {name: self.finish(scale, truth)(own).round(6) for name, own in found.items()}


def best_constant(scale: Scale, training_scores: np.ndarray) -> float:
    """The commonest class, or the median, which has the least absolute error."""
    scores = training_scores[~np.isnan(training_scores)]
    if scale == PSPI_GROUP:
        return float(np.bincount(scores.astype(int)).argmax())
    return float(np.median(scores))


def median_line(x: np.ndarray, y: np.ndarray) -> list[float]:
    """The offset and slope with the least absolute error, which is what a baseline is judged by."""
    both = np.isfinite(x + y)
    if not both.any() or np.ptp(x[both]) < 1e-9 or not np.ptp(y[both]):
        return [float(np.nanmedian(y)), 0.0]
    x, y = x[both], y[both]
    unit = y.std() / x.std()

    def error(angle: float) -> float:  # an angle reaches every slope, and has one minimum
        rest = y - unit * np.tan(angle) * x
        return np.abs(rest - np.median(rest)).sum()

    best = scipy.optimize.minimize_scalar(
        error, bounds=(-np.pi / 2, np.pi / 2), options={"xatol": 1e-10}
    )
    slope = unit * np.tan(best.x)
    return [float(np.median(y - slope * x)), float(slope)]


def movement(time: Float[np.ndarray, " frames"], landmarks: Shapes) -> float:
    """How far the brows, eyes, nose and mouth get from their usual places, in eye distances.

    Moving, tilting or nearing the head does not count, nor does a tracker's jitter.
    """
    time, firsts = np.unique(time, return_index=True)
    shapes = landmarks[firsts].astype(float)
    if not (seen := is_face(shapes)).any():
        return np.nan
    points, mean = (to_complex(one[..., INNER, :]) for one in (shapes[seen], fixed_mean_shape()))
    points, mean = points - points.mean(axis=1, keepdims=True), mean - mean.mean()
    placed = points / (points @ mean.conj() / np.vdot(mean, mean))[:, None]
    fps = round(1 / np.median(np.diff(time)), 3) if len(time) > 1 else 1
    steady = smoothed(np.hstack([placed.real, placed.imag]), smoothing_frames(fps))
    away = np.square(steady - np.median(steady, axis=0)).sum(axis=1) / len(mean)
    return float(np.sqrt(away.max()))
