"""The resting face from which `grimace` measures."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxpain.methods.grimace_readings import (
    BROWS,
    FROWN,
    MOVEMENTS,
    POSITIONS,
    STRANGENESS,
    Readings,
    constants,
    positions,
)

REFERENCE, OWN, AVERAGE = (
    f"measured from {rest}" for rest in ("the reference", "its own calm frames", "an average face")
)
BOTH = "measured from its calmest frames and an average face"
NEVER_CALM = f"{AVERAGE}, because no frame looks calm"
CALMEST = 0.05  # the share of a recording's frames that count in full towards its rest
# The rest are in standard deviations of neutral faces.
FURTHEST_AT_REST = 3
# Over these readings of a frown, low brows go from a person's build to an expression. The calmest
# of many frames is the likelier to be at rest, so it gets the benefit of the first deviation.
FROWN_IN_A_PHOTOGRAPH, FROWN_WHEN_CALMEST = (0, 3), (1, 3)
UNUSUAL = (5, 8)  # the same for the whole face; 71 of the London Set's 72 are within 5
LEEWAY = np.isin(MOVEMENTS, ("nose_wrinkling", "lip_raising", "smile"))  # these differ most
PLAIN = np.isin(MOVEMENTS, ("eye_closure", "smile"))  # these go far beyond how people differ


class Rest(NamedTuple):
    positions: Float[np.ndarray, "6"]
    remark: str  # for the status


def find_rest(readings: Readings, reference: Readings | None) -> Rest:
    """A face that frowns or is contorted even at its calmest gives way to an average one."""
    known = constants()
    neutral = positions(known.neutral)
    average = neutral + LEEWAY * known.spread
    # Eyes that stay shut, or a smile that never fades, are not how the person rests.
    limit: np.ndarray = np.where(PLAIN, neutral + FURTHEST_AT_REST * known.spread, np.inf)
    if reference is not None:
        usual: np.ndarray = np.median(reference[:, POSITIONS], axis=0)
        return Rest(usual.clip(max=limit), REFERENCE)
    calm, is_photograph = _calm(readings), len(readings) == 1
    frowns = FROWN_IN_A_PHOTOGRAPH if is_photograph else FROWN_WHEN_CALMEST
    doubt = max(_ramp(calm[FROWN], *frowns), _ramp(calm[STRANGENESS], *UNUSUAL))
    own = calm[POSITIONS].clip(max=limit)
    rest = own - doubt * (own - average).clip(min=0)
    if is_photograph:
        return Rest(np.where(PLAIN, average, rest), AVERAGE)
    return Rest(rest, {0.0: OWN, 1.0: NEVER_CALM}.get(doubt, BOTH))


def _calm(readings: Readings) -> Float[np.ndarray, "11"]:
    """The median frame, where those nearest to a neutral face count most.

    The nearest alone would not do: a passing lift of the brows can be nearer than the usual face.
    """
    # A frown can bring high brows nearer to the average, so low brows count against a frame.
    unrest = readings[:, STRANGENESS] + readings[:, BROWS] / constants().spread[BROWS]
    weights = np.exp(-(unrest - np.quantile(unrest, CALMEST)).clip(min=0))
    return np.quantile(readings, 0.5, axis=0, weights=weights, method="inverted_cdf")


def _ramp(value: float, start: float, end: float) -> float:
    return min(max(float(value - start) / (end - start), 0.0), 1.0)
