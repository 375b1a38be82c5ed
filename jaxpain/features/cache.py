"""Per-frame arrays on disk, computed once: a backbone's features, or the pictures that it takes.

A file holds a block of one video's frames. It is named by the faces, by what was computed from them
and by the code, so runs share it, an edit to the labels keeps it, and an extraction resumes.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from etils import epath

from jaxpain.data.dataset import Dataset
from jaxpain.errors import InputError
from jaxpain.face.preprocess import View
from jaxpain.runtime import files, hosts, progress
from jaxpain.runtime.threads import parallel_map
from jaxpain.runtime.versions import code_version

BLOCK = 128  # frames
Block = tuple[np.ndarray, epath.Path]  # the rows held, and where


@dataclass(frozen=True)
class Extractor:
    name: str
    key: str  # a digest of the weights and settings
    view: View
    prepare: Callable[[np.ndarray, np.ndarray], np.ndarray]  # faces and landmarks to pictures
    compute: Callable[[np.ndarray], np.ndarray] = np.asarray  # pictures to a row each
    at_once: int = 1  # how many pictures `compute` works on together


class FeatureCache:
    def __init__(
        self, data: Dataset, extractor: Extractor, root: epath.Path, rows: np.ndarray | None = None
    ) -> None:
        """Makes sure that `rows` are on disk. By default all are. Hosts share the work."""
        self._data = data
        key = files.digest(extractor.key, code_version("features", "models", "face"))
        self._folder = root / "features" / f"{extractor.name}-{key}"
        offset = np.arange(len(data.frame)) - data.starts[data.video_of_row]
        self._block_of_row = np.cumsum(offset % BLOCK == 0) - 1
        self._blocks: dict[int, Block] = {}
        wanted = np.arange(len(offset)) if rows is None else np.unique(rows)
        hosts.barrier()
        located = parallel_map(self._locate, (wanted[places] for places in self._split(wanted)))
        missing = []
        for held, path, is_whole in located:
            self._blocks[self._block_of_row[held[0]]] = held, path
            missing += [] if is_whole else [(held, path)]
        hosts.barrier()  # every host has the same list before any of them writes
        self._extract(extractor, hosts.share(missing))
        hosts.barrier()

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        parts: list[np.ndarray] = []
        for places in self._split(rows):
            wanted = rows[places]
            block = self._block_of_row[wanted[0]]
            held, path = self._blocks[block]
            arrays = files.read_arrays(path, verify=False)
            if arrays is None:
                raise InputError(f"{path} vanished during the run. Repeat the command.")
            values = arrays["values"]
            if not np.array_equal(held, wanted):
                values = values[held.searchsorted(wanted)]
            parts.append(values)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def video(self, number: int) -> np.ndarray:
        return self[self._data.rows(number)]

    def _split(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in `rows`, in runs that share a block."""
        cuts = np.flatnonzero(np.diff(self._block_of_row[rows])) + 1
        return iter(np.split(np.arange(len(rows)), cuts))

    def _locate(self, rows: np.ndarray) -> tuple[np.ndarray, epath.Path, bool]:
        """The file for `rows` of one block: the whole block's if that exists, else their own."""
        data, block = self._data, self._block_of_row[rows[0]]
        video = data.video_of_row[rows[0]]
        for held in (np.arange(*np.searchsorted(self._block_of_row, [block, block + 1])), rows):
            frames = (data.videos[video].pixels, held - data.starts[video], data.landmarks[held])
            path = self._folder / f"{files.digest(*frames)}.safetensors"
            if files.read_arrays(path) is not None:
                return held, path, True
        return held, path, False

    def _extract(self, extractor: Extractor, blocks: list[Block]) -> None:
        def pictures(block: Block) -> np.ndarray:
            faces = self._data.faces(block[0], extractor.view)
            return extractor.prepare(faces, self._data.landmarks[block[0]])

        # Short videos are joined, so that the devices get faces and not padding.
        batches = _rebatched(parallel_map(pictures, blocks), itertools.repeat(extractor.at_once))
        results = map(extractor.compute, batches)
        sizes = [len(rows) for rows, _ in blocks]
        with progress.bar(f"Extracting {extractor.name}", total=sum(sizes)) as bar:
            for (rows, path), values in zip(blocks, _rebatched(results, sizes), strict=True):
                files.write_arrays(path, {"values": values})
                bar.update(len(rows))


def _rebatched(parts: Iterable[np.ndarray], sizes: Iterable[int]) -> Iterator[np.ndarray]:
    """The same rows in batches of `sizes`, until they run out."""
    parts, held = iter(parts), list[np.ndarray]()
    for size in sizes:
        while sum(map(len, held)) < size and (part := next(parts, None)) is not None:
            held.append(part)
        if not sum(map(len, held)):
            return
        rows = held[0] if len(held) == 1 else np.concatenate(held)
        held = [rows[size:]]
        yield rows[:size]
