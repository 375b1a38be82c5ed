"""The device mesh, and the cache of compiled programs."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxpain.errors import InputError
from jaxpain.runtime import files

AXIS = "batch"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()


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


def wide_jit(function: Callable, **options: Any) -> Callable:
    """`jax.jit` with a CPU's widest vectors, of which XLA would use only 256 bits.

    The result cannot be called inside another `jit`.
    """

    @functools.cache
    def compiled() -> Callable:  # on first use, since asking for the device starts the backend
        wide = {"xla_cpu_prefer_vector_width": 512} if on_cpu() else None
        return jax.jit(function, compiler_options=wide, **options)

    return functools.wraps(function)(lambda *arguments: compiled()(*arguments))


def described() -> list[str]:
    kinds = [device.device_kind for device in jax.devices()]
    return [f"{kinds.count(kind)} x {kind}" for kind in sorted(set(kinds))]


def keep_compiled_programs() -> None:
    """Keeps them on disk, unless the user has chosen a folder or switched JAX's cache off."""
    config: Any = jax.config
    if config.jax_compilation_cache_dir or not config.jax_enable_compilation_cache:
        return
    try:
        folder = files.home() / "compiled"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError, InputError:
        return  # a missing or read-only home only costs time
    if _is_private(folder):  # whoever can write there can run code
        config.update("jax_compilation_cache_dir", str(folder))
        config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def _is_private(folder: Path) -> bool:
    facts = folder.stat()
    return os.name == "nt" or (facts.st_uid == os.getuid() and not facts.st_mode & 0o022)


# Every part of jaxpain that compiles imports this module, however a program reaches that part.
keep_compiled_programs()
