"""PyTorch's weight files, read without PyTorch and without running their pickle freely."""

import collections
import io
import math
import pickle
import pickletools
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jaxpain.errors import InputError
from jaxpain.runtime import downloads, files

MAX_BYTES = 2_000_000_000
MAX_PICKLE_BYTES = 1_000_000
BATCH_NORM_EPSILON = 1e-5
STORAGE_TYPES = {"FloatStorage": "<f4", "LongStorage": "<i8"}  # batch norm counts its steps


def read_state_dict(path: Path) -> files.Arrays:
    """The tensors of a safetensors file, or of a zip that `torch.save` wrote."""
    with path.open("rb") as file:
        head = file.read(9)
    if head.startswith(b"\x80\x02\x8a\x0a"):
        raise InputError(
            f"{path} is in PyTorch's legacy format. Save it again with a current PyTorch, or for "
            f"AlexNet get {downloads.WEIGHTS['alexnet'][0].url}."
        )
    try:
        return safetensors.numpy.load_file(path) if head[8:] == b"{" else _read_zip(path)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(
            f"{path} is damaged or is not a plain state dict ({error}). Download it again."
        ) from None


def _read_zip(path: Path) -> files.Arrays:
    with zipfile.ZipFile(path) as archive:
        (index,) = (entry for entry in archive.infolist() if entry.filename.endswith("/data.pkl"))
        unpacked = sum(entry.file_size for entry in archive.infolist())
        if index.file_size > MAX_PICKLE_BYTES or unpacked > MAX_BYTES:
            raise ValueError(f"it unpacks to over the limit of {MAX_BYTES:,} bytes")
        program = archive.read(index)
        # The unpickler trusts stated lengths and memo slots, and would allocate them.
        for code, argument, _ in pickletools.genops(program):
            if code.name.endswith("PUT") and int(argument or 0) > len(program):
                raise ValueError("its index is damaged")
        state = _Unpickler(program, archive, index.filename.removesuffix("data.pkl")).load()
    if not all(isinstance(k, str) and isinstance(v, np.ndarray) for k, v in state.items()):
        raise ValueError("it holds more than tensors")
    if sum(tensor.nbytes for tensor in state.values()) > MAX_BYTES:
        raise ValueError(f"its tensors are over the limit of {MAX_BYTES:,} bytes")
    return dict(state)


class _Unpickler(pickle.Unpickler):
    def __init__(self, program: bytes, archive: zipfile.ZipFile, root: str) -> None:
        super().__init__(io.BytesIO(program))
        self._archive, self._root = archive, root
        self._storages: dict[str, bytes] = {}

    def find_class(self, module: str, name: str) -> Any:
        # Fresh lambdas, because a pickle can set attributes on whatever it is handed.
        allowed: dict[str, Any] = {
            "collections.OrderedDict": collections.OrderedDict,
            "torch._utils._rebuild_tensor_v2": lambda *fields: _view(*fields[:4]),
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
            **{f"torch.{storage}": dtype for storage, dtype in STORAGE_TYPES.items()},
        }
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return allowed[f"{module}.{name}"]

    def persistent_load(self, identity: Any) -> np.ndarray:
        _, dtype, key, _, count = identity
        if dtype not in STORAGE_TYPES.values():
            raise pickle.UnpicklingError("it holds an unknown type of storage")
        if key not in self._storages:
            self._storages[key] = self._archive.read(f"{self._root}data/{key}")
        return np.frombuffer(self._storages[key], dtype, count)


def _view(storage: np.ndarray, offset: int, shape: tuple, strides: tuple) -> np.ndarray:
    """NumPy refuses a view that reaches outside the storage."""
    if math.prod(shape) > storage.size:
        raise ValueError("a tensor is larger than its storage")
    item = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * item, [s * item for s in strides])


class Renamer:
    """Moves tensors from PyTorch's names and axes to ours, and notes each one that is missing."""

    def __init__(self, theirs: files.Arrays, path: Path) -> None:
        self._theirs, self._path = theirs, path
        self._ours: files.Arrays = {}
        self._missing: list[str] = []

    def dense(self, ours: str, theirs: str) -> None:
        self._ours[f"{ours}.kernel"] = self._take(f"{theirs}.weight", 2).T
        self._ours[f"{ours}.bias"] = self._take(f"{theirs}.bias", 1)

    def conv(self, ours: str, theirs: str, norm: str | None = None) -> None:
        self._ours[f"{ours}.kernel"] = self._take(f"{theirs}.weight", 4).transpose(2, 3, 1, 0)
        bias = self._take(f"{norm or theirs}.bias", 1)
        gain = np.ones_like(bias)
        if norm:
            parts = ("weight", "running_mean", "running_var")
            scale, mean, variance = (self._take(f"{norm}.{part}", 1) for part in parts)
            self._theirs.pop(f"{norm}.num_batches_tracked", None)
            if bias.shape == scale.shape == mean.shape == variance.shape:
                gain = scale / np.sqrt(variance + BATCH_NORM_EPSILON)
                bias = bias - mean * gain
            else:
                self._missing.append(norm)
        self._ours |= {f"{ours}.gain": gain, f"{ours}.bias": bias}

    def finish(self) -> files.Arrays:
        if self._missing or self._theirs:
            missing, spare = (
                ", ".join(list(n)[:4]) or "none" for n in (self._missing, self._theirs)
            )
            raise InputError(
                f"{self._path} holds another network (missing: {missing}; not expected: {spare}). "
                "Set model.backbone to the one that it holds."
            )
        return self._ours

    def _take(self, name: str, axes: int) -> np.ndarray:
        if name not in self._theirs or self._theirs[name].ndim != axes:
            self._missing.append(name)
            return np.zeros((0,) * axes)
        return self._theirs.pop(name)
