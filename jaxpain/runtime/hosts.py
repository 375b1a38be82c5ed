"""Several hosts running one command. With one host, each function does the obvious thing."""

import atexit
import contextlib
import itertools
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import jax
import numpy as np
from etils import epath
from jax._src import distributed
from jax.experimental import multihost_utils
from tqdm import tqdm

from jaxpain.errors import InputError, Preempted
from jaxpain.runtime import files
from jaxpain.runtime.progress import log

PATIENCE_MS = 7 * 24 * 3600 * 1000
SILENCE_SECONDS = 40  # after which a host counts as dead, and JAX aborts the others
POLL_SECONDS = 1.0
FAULTS = "jaxpain/faults"  # a folder in the coordinator's store
_barriers = itertools.count()


def join(distributed: bool, coordinator: str | None, count: int | None, index: int | None) -> None:
    """Connects to the other hosts, if asked to. This must come before any use of a device."""
    if not (distributed or coordinator) or jax.distributed.is_initialized():
        return
    jax.config.update("jax_enable_preemption_service", False)  # which would swallow SIGTERM
    try:
        jax.distributed.initialize(
            coordinator, count, index, heartbeat_timeout_seconds=SILENCE_SECONDS
        )
    except ValueError as error:
        raise InputError(
            f"The other hosts cannot be found ({error}). Set hosts.coordinator, hosts.count "
            "and hosts.index."
        ) from None
    if _owns_visible_gpus(os.environ):  # JAX gives each process of a cluster only one
        for platform in ("cuda", "rocm"):
            jax.config.update(f"jax_{platform}_visible_devices", "all")
    if jax.default_backend() == "cpu":
        # Only the first host stores programs. Under jax 0.12, a stored one's collectives
        # deadlock against those of the same program compiled afresh.
        jax.config.update("jax_enable_compilation_cache", False)
    _watch_for_faults()


def _owns_visible_gpus(environment: Mapping[str, str]) -> bool:
    """Whether the scheduler has given no other process a GPU that this one can see."""
    if environment.get("JAX_LOCAL_DEVICE_IDS"):
        return False
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in environment:
        return environment["OMPI_COMM_WORLD_LOCAL_SIZE"] == "1"
    nodes = environment.get("SLURM_STEP_NUM_NODES")
    is_alone = nodes is not None and nodes == environment.get("SLURM_NTASKS")
    return is_alone or "SLURM_GPUS_PER_TASK" in environment


def _coordinator() -> Any:
    return distributed.global_state.client


@contextlib.contextmanager
def stopping_together() -> Iterator[None]:
    """With several hosts, an error in this block ends every host's process, with its message."""
    try:
        yield
    except Preempted:
        raise  # on every host at once
    except Exception as error:
        if _coordinator() is None or jax.process_count() == 1:
            raise
        is_mistake = isinstance(error, InputError | OSError)
        message = str(error) if is_mistake else traceback.format_exc()
        fault = [f"Host {jax.process_index()} stopped the run. {message}", 2 if is_mistake else 1]
        _coordinator().key_value_set(f"{FAULTS}/{jax.process_index()}", json.dumps(fault))
        threading.Event().wait()  # for the watcher, which stops this host like the others


def _watch_for_faults() -> None:
    """On a thread, because the main one may be in a collective that will never finish."""
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which an abrupt exit would leak
    leaving = threading.Event()

    def watch() -> None:
        while not leaving.wait(POLL_SECONDS):
            if faults := _coordinator().key_value_dir_get(FAULTS):
                _stop(*json.loads(min(faults)[1]))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    atexit.register(watcher.join)
    atexit.register(leaving.set)  # these run last first, and before JAX disconnects


def _stop(message: str, status: int) -> NoReturn:
    try:
        log.error(f"jaxpain: {message}")
        sys.stdout.flush()
        # A scheduler kills the rest when one exits, so each first has its say.
        _coordinator().wait_at_barrier("jaxpain-stopping", int(10_000 * POLL_SECONDS))
        time.sleep(2 * POLL_SECONDS * is_first())  # the others abort if the coordinator goes first
    finally:
        os._exit(status)


def is_first() -> bool:
    """The first host writes the results."""
    return jax.process_index() == 0


def barrier() -> None:
    if jax.process_count() > 1:
        # A collective would time out in the hours that a build or an extraction can take.
        _coordinator().wait_at_barrier(f"jaxpain-{next(_barriers)}", PATIENCE_MS)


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
