"""Devices, and the process-wide settings that the command line makes before JAX starts."""

import ctypes
import platform
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxpain import files

AXIS = "batch"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def mesh_of(devices: Sequence[Any]) -> Mesh:
    return Mesh(np.array(devices), (AXIS,))


def replicate(tree: Any, mesh: Mesh) -> Any:
    """Copies `tree`, which every host holds, to every device."""
    whole = NamedSharding(mesh, WHOLE)
    if jax.process_count() == 1:
        return jax.device_put(tree, whole)
    return jax.tree.map(
        lambda leaf: jax.make_array_from_callback(
            np.shape(leaf), whole, np.asarray(leaf).__getitem__
        ),
        tree,
    )


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def keep_compiled_programs() -> None:
    """Whoever can write to this cache can run code, so it is private to the user."""
    if jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        return
    folder = files.home() / "compiled"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # a read-only home only costs time
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back, only for each step to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in ((M_ARENA_MAX, 1), (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(setting, value)
