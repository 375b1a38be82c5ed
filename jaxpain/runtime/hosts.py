"""Several hosts running one command. With one host, each function does the obvious thing."""

import itertools
from collections.abc import Callable, Sequence

import jax
import numpy as np
from etils import epath
from jax._src import distributed
from jax.experimental import multihost_utils

from jaxpain.errors import InputError
from jaxpain.runtime import files

PATIENCE_MS = 7 * 24 * 3600 * 1000
_barriers = itertools.count()


def join(distributed: bool, coordinator: str | None, count: int | None, index: int | None) -> None:
    """Connects to the other hosts, if asked to. This must come before any use of a device."""
    if (distributed or coordinator) and not jax.distributed.is_initialized():
        try:
            jax.distributed.initialize(coordinator, count, index)
        except ValueError as error:
            raise InputError(
                f"The other hosts cannot be found ({error}). Set hosts.coordinator, hosts.count "
                "and hosts.index."
            ) from None
        if jax.default_backend() == "cpu":
            # Only the first host stores programs. Under jax 0.12, a stored one's collectives
            # deadlock against those of the same program compiled afresh.
            jax.config.update("jax_enable_compilation_cache", False)


def is_first() -> bool:
    """The first host writes the results."""
    return jax.process_index() == 0


def barrier() -> None:
    if jax.process_count() > 1:
        # A collective would time out in the hours that a build or an extraction can take.
        distributed.global_state.client.wait_at_barrier(f"jaxpain-{next(_barriers)}", PATIENCE_MS)  # type: ignore[union-attr]


def first_then_rest[Item](work: Callable[[], Item]) -> Item:
    """For work that the first host does and the others then find done."""
    if jax.process_count() == 1:
        return work()
    if is_first():
        result = work()
    barrier()
    return result if is_first() else work()


def share[Item](items: Sequence[Item]) -> list[Item]:
    return list(items[jax.process_index() :: jax.process_count()])


def any_host(*flags: bool) -> list[bool]:
    """For each flag, whether some host raised it."""
    if jax.process_count() == 1:
        return list(flags)
    return multihost_utils.process_allgather(np.array(flags)).any(axis=0).tolist()


def remembered(path: epath.Path, compute: Callable[[], files.Arrays]) -> files.Arrays:
    """The arrays kept at `path`. If a host finds them missing or damaged, all compute them."""
    barrier()
    arrays = files.read_arrays(path)
    if any_host(arrays is None)[0] or arrays is None:
        arrays = compute()
        if is_first():
            files.write_arrays(path, arrays)
    return arrays
