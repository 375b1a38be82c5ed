import numpy as np
import pytest

from jaxpain.face.preprocess import TrackedFrame
from jaxpain.inference.stream import Stream


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([7, 7.02, 7.5, 8], [0, 0.02, 0.5, 1]),
        ([5, 5.2, 0, 0.2], [0, 0.2, 0.3, 0.5]),
        *(([stuck] * 3, [0, 0.1, 0.2]) for stuck in (None, 0, -1, np.nan, np.inf)),
        ([3, 2, 1], [0, 0.1, 0.2]),
        ([0, np.nan, np.inf, 0.3, 0.35], [0, 0.1, 0.2, 0.3, 0.35]),
    ],
)
def test_time_always_goes_on(given, expected):
    times = []

    def preprocess(frame):
        times.append(frame.time)
        return TrackedFrame(frame.index, frame.time, 1)

    stream = Stream(preprocess, lambda frames: [], None, lambda preprocess: [], fps=10)
    for time in given:
        stream.push(np.zeros((4, 4, 3), np.uint8), time)
    assert times == pytest.approx(expected)
