"""Checkpoints of one fit. This is the only file that knows Orbax."""

from typing import Any

import jax
import numpy as np
from etils import epath

from jaxpain import files, hosts
from jaxpain.progress import log


def save(folder: epath.Path, step: int, tree: Any) -> None:
    """Saves host copies, so that any number of devices can resume, and drops older steps."""
    from orbax.checkpoint import v1 as orbax

    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(tree)]
    saved = {"leaves": leaves, "checksum": files.digest(*leaves)}
    try:
        orbax.save(folder / str(step), saved, overwrite=True)
    except ValueError as error:  # how TensorStore reports a full disk
        raise OSError(f"{folder} cannot be written: {str(error)[:200]}") from None
    if hosts.is_first():
        for older in folder.iterdir():
            if older.name != str(step):
                older.rmtree()
    hosts.barrier()


def restore(folder: epath.Path, like: Any) -> tuple[int, Any] | None:
    """The newest step and its tree. A damaged one is passed over: the fit can be repeated."""
    steps = (
        [int(path.name) for path in folder.iterdir() if path.name.isdigit()]
        if folder.exists()
        else []
    )
    if not steps:
        return None
    from orbax.checkpoint import v1 as orbax

    leaves, structure = jax.tree.flatten(like)
    shapes = {"leaves": [np.empty(leaf.shape, leaf.dtype) for leaf in leaves], "checksum": ""}
    try:
        saved = orbax.load(folder / str(max(steps)), shapes)
        if saved["checksum"] == files.digest(*saved["leaves"]):
            return max(steps), jax.tree.unflatten(structure, saved["leaves"])
    except Exception:  # Orbax and TensorStore raise many kinds on damaged files
        pass
    log.warning(f"The checkpoint in {folder} is damaged, so this fit starts again.")
    return None
