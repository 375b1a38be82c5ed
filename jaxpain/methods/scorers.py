"""Scores a recording of any length as it is read, with one continuous curve, in bounded memory."""

import abc
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Values = dict[str, float]


@dataclass
class Scores:
    video: Values
    frames: dict[str, np.ndarray]  # curves over time
    remarks: Sequence[str] = ()  # for the status


class Scorer(abc.ABC):
    """Use either `extend` and then `finish`, or `follow`."""

    remarks: Sequence[str] = ()  # on what `follow` last gave

    @abc.abstractmethod
    def extend(self, features: np.ndarray) -> None: ...

    @abc.abstractmethod
    def finish(self) -> Scores: ...

    @abc.abstractmethod
    def follow(self, row: np.ndarray) -> Values:
        """Adds one frame, and gives the curves there from the frames so far."""


class FrameByFrame(Scorer):
    """For a model that makes a few numbers of each frame alone, and then pools those over time."""

    def __init__(
        self,
        read: Callable[[np.ndarray], np.ndarray],
        pool: Callable[[np.ndarray], Scores],
        reach: int,
    ) -> None:
        """A stream's curves are pooled from its last `reach` frames."""
        self._read, self._pool, self._reach = read, pool, reach
        self._parts: list[np.ndarray] = []

    def extend(self, features: np.ndarray) -> None:
        self._parts += [self._read(features)] if len(features) else []

    def finish(self) -> Scores:
        return self._pool(np.concatenate(self._parts))

    def follow(self, row: np.ndarray) -> Values:
        self._parts = [*self._parts[-self._reach :], self._read(row[None])]
        scores = self.finish()
        self.remarks = scores.remarks
        return {name: float(curve[-1]) for name, curve in scores.frames.items()}


@dataclass
class _Live:
    rows: list[np.ndarray] = field(default_factory=list)
    state: Any = None


class Windows(Scorer):
    """For a model that reads whole clips, of up to `size` frames.

    A longer recording is read in windows that overlap by half, and each curve fades from one
    window into the next. Every moment lies in two windows, so the score is the highest that two
    neighbours both reach. Chance seldom gives that, however many windows there are.
    """

    def __init__(
        self,
        score: Callable[[np.ndarray], Scores],
        step: Callable[[np.ndarray, Any], tuple[Values, Any]],
        size: int,
    ) -> None:
        """`step` gives a window's curves at its last row, from what it gave for one row fewer."""
        self._score, self._step, self._hop = score, step, -(-size // 2)
        self._pending: list[np.ndarray] = []
        self._done: list[Scores] = []
        self._live: list[_Live] = []

    def extend(self, features: np.ndarray) -> None:
        self._pending.extend(features)
        while len(self._pending) > 3 * self._hop:  # so that the last window is never a stub
            self._done.append(self._score(np.array(self._pending[: 2 * self._hop])))
            del self._pending[: self._hop]

    def finish(self) -> Scores:
        windows = [*self._done, self._score(np.array(self._pending))]
        video, frames, hop = {}, {}, self._hop
        for name in windows[0].video:
            scores = [window.video[name] for window in windows]
            # The recording's two ends lie in one window each.
            video[name] = max(scores[0], scores[-1], *map(min, itertools.pairwise(scores)))
        for name in windows[0].frames:
            curves = [window.frames[name] for window in windows]
            fade = np.arange(hop) / hop
            middles = [
                (1 - fade) * older[hop:] + fade * newer[:hop]
                for older, newer in itertools.pairwise(curves)
            ]
            frames[name] = np.concatenate([curves[0][:hop], *middles, curves[-1][hop:]])
        return Scores(video, frames)

    def follow(self, row: np.ndarray) -> Values:
        if not self._live or len(self._live[-1].rows) == self._hop:
            self._live = [*self._live[-1:], _Live()]
        fade, values = len(self._live[-1].rows) / self._hop, []
        for window in self._live:
            window.rows.append(row)
            latest, window.state = self._step(np.array(window.rows), window.state)
            values.append(latest)
        return {name: (1 - fade) * values[0][name] + fade * values[-1][name] for name in values[0]}
