"""Per-frame arrays on disk, computed once: backbone features, or decoded faces.

A file holds a block of one video's frames. It is named by the faces and by what was computed from
them, so runs share it, an edit to the labels keeps it, and an interrupted extraction resumes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from etils import epath

from jaxpain import files, hosts, progress
from jaxpain.data.dataset import Dataset, View
from jaxpain.errors import InputError
from jaxpain.threads import parallel_map

BLOCK = 128  # frames


@dataclass(frozen=True)
class Extractor:
    name: str
    key: str  # a digest of the weights and settings
    view: View
    function: Callable[[np.ndarray], np.ndarray]  # faces to one row each


DECODED_FACES = Extractor("faces", "registered", "registered", lambda faces: faces)


class FeatureCache:
    def __init__(
        self, data: Dataset, extractor: Extractor, root: epath.Path, rows: np.ndarray | None = None
    ) -> None:
        """Makes sure that `rows` are on disk. By default all are. Hosts share the work."""
        self._data = data
        self._folder = root / "features" / f"{extractor.name}-{extractor.key}"
        offset = np.arange(len(data.frame)) - data.starts[data.video_of_row]
        self._block_of_row = np.cumsum(offset % BLOCK == 0) - 1
        self._blocks: dict[int, tuple[np.ndarray, epath.Path]] = {}  # the rows held, and where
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
        result = np.zeros(0)
        for places in self._split(rows):
            held, path = self._blocks[self._block_of_row[rows[places[0]]]]
            arrays = files.read_arrays(path, verify=False)
            if arrays is None:
                raise InputError(f"{path} vanished during the run. Repeat the command.")
            values = arrays["values"]
            if not result.size:
                result = np.empty((len(rows), *values.shape[1:]), values.dtype)
            whole = np.array_equal(held, rows[places])
            result[places] = values if whole else values[np.searchsorted(held, rows[places])]
        return result

    def _split(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in `rows`, in runs that share a block."""
        cuts = np.flatnonzero(np.diff(self._block_of_row[rows])) + 1
        return iter(np.split(np.arange(len(rows)), cuts))

    def _locate(self, rows: np.ndarray) -> tuple[np.ndarray, epath.Path, bool]:
        """The file for `rows` of one block: the whole block's if that exists, else their own."""
        block, video = self._block_of_row[rows[0]], self._data.video_of_row[rows[0]]
        for held in (np.arange(*np.searchsorted(self._block_of_row, [block, block + 1])), rows):
            name = files.digest(self._data.videos[video].pixels, held - self._data.starts[video])
            path = self._folder / f"{name}.safetensors"
            if files.read_arrays(path) is not None:
                return held, path, True
        return held, path, False

    def _extract(self, extractor: Extractor, jobs: list[tuple[np.ndarray, epath.Path]]) -> None:
        faces = parallel_map(lambda job: self._data.faces(job[0], extractor.view), jobs)
        with progress.bar(
            f"Extracting {extractor.name}", total=sum(len(j[0]) for j in jobs)
        ) as bar:
            for (rows, path), block in zip(jobs, faces, strict=True):
                files.write_arrays(path, {"values": extractor.function(block)})
                bar.update(len(rows))
