"""`jaxpain check`: what an archive or manifest holds, and every fault in it."""

import collections
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxpain import files, progress, scales
from jaxpain.data.layouts import read_source
from jaxpain.data.source import Clip, Source
from jaxpain.errors import InputError
from jaxpain.threads import parallel_map


@dataclass
class Findings:
    source: Source
    frames: int
    spread: pd.DataFrame  # a row for each scale
    faults: list[str]


def check(path: files.PathLike) -> Findings:
    """Reads every label and decodes every frame. It does not look for faces."""
    source = read_source(path)
    inspected = list(
        progress.bar("Checking", parallel_map(_inspect, source.clips), len(source.clips))
    )
    scores = {
        str(scale): [clip.scores.get(scale.name, np.nan) for clip in source.clips]
        for scale in source.scales
    }
    pspi = np.concatenate([np.zeros(0), *(values for values, _ in inspected)])
    if not np.isnan(pspi).all():
        scores[f"{scales.label('PSPI', source.partial_pspi)} (frames)"] = list(pspi)
    rows = [
        (name, column.count(), column.isna().sum(), column.min(), column.median(), column.max())
        for name, column in (
            (name, pd.Series(values, dtype=float)) for name, values in scores.items()
        )
    ]
    spread = pd.DataFrame(rows, columns=["scale", "scores", "gaps", "least", "median", "most"])
    faults = source.faults + [fault for _, found in inspected for fault in found]
    return Findings(source, len(pspi), spread, list(dict.fromkeys(faults)))


def _inspect(clip: Clip) -> tuple[np.ndarray, list[str]]:
    """The PSPI of each frame, and the clip's faults."""
    pieces, faults = [np.zeros(0)], []
    for piece in clip.pieces() if clip.pieces else [clip]:
        try:
            known = piece.annotate()
            if clip.pieces:  # a video has just been decoded, for its timestamps
                collections.deque(piece.read(known), maxlen=0)
            pieces.append(known.pspi)
        except (InputError, OSError) as error:
            faults.append(str(error))
    return np.concatenate(pieces), faults
