"""Batches of whole videos, padded to a few lengths and placed on the devices."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jaxtyping import Array, Float, Int

from jaxpain.runtime import devices
from jaxpain.runtime.threads import parallel_map

SHORTEST = 48  # frames: below this, padding is cheaper than compiling


class Batch(NamedTuple):
    videos: Array  # [videos, time, ...]
    lengths: Int[Array, " videos"]  # 0 for a video that only fills the batch
    targets: Float[Array, "videos scales"]  # NaN where there is no score


class Batching(NamedTuple):
    size: int  # videos in a training step, over all devices
    multiple: int  # padded lengths divide by this
    shapes: int = 6  # the most padded lengths
    scored_at_once: int = 1  # videos on each device, when nothing is trained


def padded_lengths(lengths: np.ndarray, multiple: int, shapes: int) -> np.ndarray:
    """The few lengths that videos are padded to. Each costs a compilation."""
    longest, shortest = lengths.max(), max(lengths.min(), SHORTEST)
    growth = max(1 + 3 / shapes, (longest / shortest) ** (1 / shapes))
    steps = longest / growth ** np.arange(shapes)
    steps = steps[(steps >= shortest) | (steps == longest)]
    return np.unique(np.ceil(steps / multiple).astype(int) * multiple)


class Loader:
    def __init__(
        self,
        read: Callable[[int], np.ndarray],
        lengths: np.ndarray,
        targets: np.ndarray,
        batching: Batching,
        mesh: Mesh,
    ) -> None:
        """`read` gives one video's frames."""
        self.batch_size, self.mesh, self.scales = batching.size, mesh, targets.shape[1]
        self._read, self._lengths, self._targets = read, lengths, targets
        self._padded = padded_lengths(lengths, batching.multiple, batching.shapes)
        self._slots = math.ceil(batching.size / mesh.size) * mesh.size
        self._scoring_slots = max(self._slots, batching.scored_at_once * mesh.size)
        self._frame = read(int(lengths.argmin()))[0]

    def batches(
        self, groups: Sequence[np.ndarray] | np.ndarray, slots: int | None = None
    ) -> Iterator[Batch]:
        """A batch for each group of video numbers, prepared ahead on other threads."""
        load = functools.partial(self._batch, slots=slots or self._slots)
        threads = 1 if devices.on_cpu() else 4
        return parallel_map(load, groups, threads, ahead=threads + 1)

    def gather(self, videos: np.ndarray, predict: Callable[[Batch], Array]) -> np.ndarray:
        """`predict` on all of `videos`, as [..., videos, scales]."""
        order = np.argsort(self._lengths[videos], kind="stable")  # like lengths share a batch
        slots = self._scoring_slots
        groups = np.split(videos[order], range(slots, len(videos), slots))
        scores = [np.asarray(predict(batch)) for batch in self.batches(groups, slots)]
        return np.concatenate(scores, axis=-2)[..., np.argsort(order), :]

    def _batch(self, videos: np.ndarray, slots: int) -> Batch:
        time = self._padded[np.searchsorted(self._padded, self._lengths[videos].max())]
        slots //= jax.process_count()
        ours = videos[slots * jax.process_index() :][:slots]  # each host reads its own share
        frames = np.zeros((slots, time, *self._frame.shape), self._frame.dtype)
        lengths = np.zeros(slots, np.int32)
        targets = np.full((slots, self.scales), np.nan, np.float32)
        for slot, video in enumerate(ours):
            lengths[slot], targets[slot] = self._lengths[video], self._targets[video]
            frames[slot, : lengths[slot]] = self._read(video)
        sharding = NamedSharding(self.mesh, devices.SPLIT)
        parts = (frames, lengths, targets)
        return Batch(*(jax.make_array_from_process_local_data(sharding, part) for part in parts))
