"""The result for one recording."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from jaxpain.data.source import Segment
from jaxpain.runtime import files

FAILED = "failed: "


@dataclass
class Prediction:
    """What a model made of one recording.

    Attributes:
      scores: the score on each scale. It is None, never 0, where there is no score.
      intervals: the 90% interval of each score, or None where none was measured.
      status: starts with "ok" if there are scores, and otherwise says why not.
      frames: a row for each frame, with `frame`, `time`, `face`, a column for each curve, and
        `left_out`, which gives the reason where a frame was not used.
      episodes: a row for each, with its `scale`, its `start`, `peak` and `end` in seconds, and the
        `score` at its peak.
      landmarks: [frames, 66, 2], in pixels. They are NaN where there is no face.
      segment: the part of the recording that was scored. Frames and times count from the
        beginning of the whole recording.
      filmed: the number of frames in the whole recording.
      summary: for `grimace`, the curve's `mean`, the `seconds_grimacing` and the number of
        `episodes`. It is empty for other models, and where there is no score.
    """

    scores: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]
    status: str
    frames: pd.DataFrame
    episodes: pd.DataFrame
    landmarks: np.ndarray = field(repr=False)
    segment: Segment = field(repr=False)
    filmed: int = field(default=0, repr=False)
    summary: dict[str, float] = field(default_factory=dict)

    @property
    def frames_with_face(self) -> int:
        return int(self.frames.face.sum())


def failure(fault: object) -> str:
    """The status of a recording that could not be read."""
    return files.printable(f"{FAILED}{fault}")
