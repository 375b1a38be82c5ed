"""Which of a model's outputs is compared with which of a study's labels."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxpain.data.frame_labels import FrameLabels
from jaxpain.data.source import Source
from jaxpain.errors import InputError
from jaxpain.scales import ACTION_UNITS, PSPI, PSPI_GROUP, Scale, pspi_group

# Outputs that follow facial movement in units of their own, and the coded units nearest to each.
# They are never on a label's scale, so they are only correlated with it.
OVERALL = "grimace"
MOVEMENTS = {
    "brow_lowering": (4,),
    "eye_narrowing": (6, 7),
    "nose_wrinkling": (9,),
    "lip_raising": (10,),
    "eye_closure": (43,),
    "smile": (12,),
}
CURVES = {PSPI.name, PSPI_GROUP.name, OVERALL, *MOVEMENTS}  # that frame labels can test
EYES_CLOSED, STRONGEST = 43, 5


class Pairing(NamedTuple):
    output: str  # the name of a score, or of a curve
    scale: Scale  # of the label

    @property
    def same_scale(self) -> bool:
        return self.output == self.scale.name


def of_videos(outputs: Sequence[Scale], source: Source) -> list[Pairing]:
    """A scale is the model's own if it has the same name and range."""
    rated = [s for s in source.scales if any(s.name in clip.scores for clip in source.clips)]
    if any(scale.name == OVERALL for scale in outputs):
        return [Pairing(OVERALL, scale) for scale in rated]
    return [Pairing(scale.name, scale) for scale in outputs if scale in rated]


def unmatched(outputs: Sequence[Scale], source: Source) -> list[str]:
    """Notes on the scales that share a name, but not a range."""
    return [
        f"{theirs} is not compared with the model's {ours}, because their ranges differ."
        for ours in outputs
        for theirs in source.scales
        if ours.name == theirs.name and ours != theirs
    ]


def mismatch(outputs: Sequence[Scale], source: Source, place: object) -> InputError:
    theirs = [str(scale) for scale in source.scales]
    theirs += ["frame labels"] * any(clip.labels for clip in source.clips)
    return InputError(
        f"The model scores {', '.join(map(str, outputs))}, but {place} has "
        f"{', '.join(theirs) or 'no scores'}. A scale must have scores, and match by name and "
        "range. Head its column as the model names it, and convert scores from another range."
    )


def of_frames(curves: Collection[str], labels: FrameLabels) -> dict[Pairing, np.ndarray]:
    """The true values of the labelled frames, for each curve that has some."""
    found = {
        Pairing(PSPI_GROUP.name, PSPI_GROUP): pspi_group(labels.pspi),
        Pairing(PSPI.name, PSPI): labels.pspi,
        Pairing(OVERALL, PSPI): labels.pspi,
    }
    coded = dict(zip(ACTION_UNITS, labels.action_units.T, strict=True))
    for name, nearest in MOVEMENTS.items():
        if units := [unit for unit in nearest if np.isfinite(coded[unit]).any()]:
            top = 1 if EYES_CLOSED in units else STRONGEST
            scale = Scale("/".join(f"AU{unit}" for unit in units), 0, top)
            found[Pairing(name, scale)] = np.fmax.reduce([coded[unit] for unit in units])
    return {
        pairing: truth
        for pairing, truth in found.items()
        if pairing.output in curves and np.isfinite(truth).any()
    }
