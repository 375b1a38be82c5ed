"""The checkpoint of one fit. It holds host copies, so any number of devices can resume from it."""

from typing import Any

import jax
from etils import epath

from jaxpain.runtime import files, hosts
from jaxpain.runtime.progress import log

FILE = "checkpoint.safetensors"


def save(folder: epath.Path, step: int, tree: Any) -> None:
    if hosts.is_first():
        leaves = {str(place): leaf for place, leaf in enumerate(jax.tree.leaves(tree))}
        files.write_arrays(folder / FILE, leaves | {"step": step})
    hosts.barrier()


def restore(folder: epath.Path, like: Any) -> tuple[int, Any] | None:
    """The saved step and its tree. A damaged one is passed over, since the fit can be repeated."""
    if (saved := files.read_arrays(folder / FILE)) is None:
        if (folder / FILE).exists():
            log.warning(f"The checkpoint in {folder} is damaged, so this fit starts again.")
        return None
    leaves, structure = jax.tree.flatten(like)
    leaves = [saved[str(place)] for place in range(len(leaves))]
    return int(saved["step"]), jax.tree.unflatten(structure, leaves)
