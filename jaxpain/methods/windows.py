"""Scores a long recording in windows as long as the longest training clip, in bounded memory.

The recording's score is that of its highest window, since people rate the worst of their pain.
"""

from typing import Any

import numpy as np

from jaxpain.methods.base import Model, Scores


class Windows:
    def __init__(self, model: Model, size: int, reference: np.ndarray | None) -> None:
        self._model, self._reference = model, reference
        self._size = max(size, 2)
        self._pending: list[np.ndarray] = []
        self._done: list[Scores] = []
        self._state: Any = None

    @property
    def _is_full(self) -> bool:
        """Half a window is held back, so that the last one is never a stub."""
        return len(self._pending) > 1.5 * self._size

    def extend(self, features: np.ndarray) -> None:
        self._pending.extend(features)
        while self._is_full:
            self._score(self._size)

    def finish(self) -> Scores:
        self._score(len(self._pending))
        first = self._done[0]
        return Scores(
            {name: max(scores.video[name] for scores in self._done) for name in first.video},
            {
                name: np.concatenate([one.frames[name] for one in self._done])
                for name in first.frames
            },
        )

    def follow(self, row: np.ndarray) -> dict[str, float]:
        """Adds one frame, and gives the curves there without waiting for the window's end."""
        self._pending.append(row)
        if self._is_full:
            self._pending, self._state = self._pending[self._size :], None
        curves, self._state = self._model.follow(
            np.array(self._pending), self._state, self._reference
        )
        return curves

    def _score(self, count: int) -> None:
        window, self._pending = self._pending[:count], self._pending[count:]
        self._done.append(self._model.score(np.array(window), self._reference))
