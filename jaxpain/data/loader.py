"""Batches of whole videos, read by Grain, padded to a few lengths and placed on the devices."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import grain
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jaxtyping import Array, Float, Int

from jaxpain import devices

GROWTH = 1.5  # from one padded length to the next
MOST_LENGTHS = 6
SHORTEST = 48  # frames: below this, padding is cheaper than compiling


class Batch(NamedTuple):
    videos: Array  # [videos, time, ...]
    lengths: Int[Array, " videos"]  # 0 for a video that only fills the batch
    targets: Float[Array, "videos scales"]  # NaN where there is no score


def padded_lengths(lengths: np.ndarray, multiple: int) -> np.ndarray:
    """The few lengths that videos are padded to. Each costs a compilation."""
    longest, shortest = lengths.max(), max(lengths.min(), SHORTEST)
    growth = max(GROWTH, (longest / shortest) ** (1 / MOST_LENGTHS))
    steps = longest / growth ** np.arange(MOST_LENGTHS)
    steps = steps[(steps >= shortest) | (steps == longest)]
    return np.unique(np.ceil(steps / multiple).astype(int) * multiple)


class Loader:
    def __init__(
        self,
        read: Callable[[int], np.ndarray],
        lengths: np.ndarray,
        targets: np.ndarray,
        batch_size: int,
        multiple: int,
        mesh: Mesh,
    ) -> None:
        """`read` gives one video's frames, and `multiple` is what padded lengths divide by."""
        self.batch_size, self.mesh, self.scales = batch_size, mesh, targets.shape[1]
        self._read, self._lengths, self._targets = read, lengths, targets
        self._padded = padded_lengths(lengths, multiple)
        self._slots = math.ceil(batch_size / mesh.size) * mesh.size
        self._frame = read(int(lengths.argmin()))[0]

    def batches(self, groups: Sequence[np.ndarray] | np.ndarray) -> Iterator[Batch]:
        """A batch for each group of video numbers, prepared ahead on other threads."""
        if len(groups):
            loaded = grain.MapDataset.range(len(groups)).map(lambda at: self._batch(groups[at]))
            threads = 1 if devices.on_cpu() else 4
            options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=threads + 1)
            yield from loaded.to_iter_dataset(options)

    def gather(self, videos: np.ndarray, predict: Callable[[Batch], Array]) -> np.ndarray:
        """`predict` on all of `videos`, as [..., videos, scales]."""
        order = np.argsort(self._lengths[videos], kind="stable")  # like lengths share a batch
        groups = np.split(videos[order], range(self._slots, len(videos), self._slots))
        scores = np.concatenate([np.asarray(predict(batch)) for batch in self.batches(groups)], -2)
        return scores[..., np.argsort(order), :]

    def _batch(self, videos: np.ndarray) -> Batch:
        time = self._padded[np.searchsorted(self._padded, self._lengths[videos].max())]
        slots = self._slots // jax.process_count()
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
