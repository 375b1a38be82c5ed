"""The training loop: epochs, validation, checkpoints and preemption."""

import contextlib
import copy
import functools
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from etils import epath
from flax import nnx
from jaxtyping import Float

from jaxpain.config import Config
from jaxpain.data.loader import Batching, Loader
from jaxpain.errors import Preempted
from jaxpain.models.base import Backbone
from jaxpain.models.gru import BLOCK
from jaxpain.models.regressor import VideoRegressor, chunk_size
from jaxpain.runtime import devices, hosts
from jaxpain.training import checkpoints
from jaxpain.training.sampling import stratified_epoch
from jaxpain.training.step import ADAM, Rates, Recipe, State, compiled_steps, split

CHECKPOINT_SECONDS = 60.0
PADDING_WORTH_A_COMPILATION = 2500  # frames, on a CPU, which skips their convolutions


@dataclass
class Trained:
    model: VideoRegressor  # with a leading axis of points, if there were several
    losses: Float[np.ndarray, "points epochs"]
    scores: Float[np.ndarray, "points epochs held_out scales"]  # after each epoch


def batching(size: int, backbone: Backbone | None, search: bool, frames: int) -> Batching:
    """`backbone` is the one that is trained, if any. `frames` counts every epoch of every fold."""
    if backbone:
        # With n lengths, about frames / n are padding, and n steps are compiled.
        shapes = math.isqrt(frames // PADDING_WORTH_A_COMPILATION)
        return Batching(size, chunk_size(backbone), 6 if search else min(max(shapes, 1), 6))
    # A CPU multiplies the padding too, and a search is long enough to repay more compilations.
    shapes = 24 if search and devices.on_cpu() else 6
    return Batching(size, BLOCK, shapes, scored_at_once=8)


class Trainer:
    """Trains copies of one model from one start. Compiled steps are shared by all fits."""

    def __init__(
        self, model: VideoRegressor, loader: Loader, levels: np.ndarray, config: Config
    ) -> None:
        """`levels` has each video's stratum."""
        graph, self._params, self._frozen = split(model)
        self.recipe = Recipe(graph, config.train.alpha, config.train.consistency, config.precision)
        self._loader, self._levels, self._seed = loader, levels, config.seed
        self._balance = config.train.balance

    def standardised(self, centre: np.ndarray, spread: np.ndarray, scores: np.ndarray) -> Self:
        """A trainer whose models shift and scale their features so, and start at `scores`."""
        model = nnx.clone(nnx.merge(self.recipe.graph, self._params, self._frozen))
        model.centre.set_value(centre.astype(np.float32))
        model.spread.set_value(spread.astype(np.float32))
        model.head.bias.set_value(scores.astype(np.float32))
        trainer = copy.copy(self)
        _, trainer._params, trainer._frozen = split(model)
        return trainer

    def points_at_once(self, points: int) -> int:
        """A GRU on one video leaves an accelerator idle, so grid points train side by side.

        A CPU is already busy, and more weights would only fall out of its cache.
        """
        limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 0)
        if devices.on_cpu() or "backbone" in self._params:
            return 1
        needed = 10 * sum(leaf.nbytes for leaf in jax.tree.leaves(self._params))
        return max(
            n for n in range(1, points + 1) if n == 1 or (points % n == 0 and n * needed < limit)
        )

    def train(
        self,
        videos: np.ndarray,
        held_out: np.ndarray,
        points: Sequence[tuple[float, float, float]],
        epochs: int,
        folder: epath.Path,
        advance: Callable[[float], Any] = lambda share: None,
    ) -> Trained:
        """Trains a model for each (lr, dropout, l2), going on from a checkpoint in `folder`."""
        loader, several = self._loader, len(points) > 1
        train_step, predict_step = compiled_steps(self.recipe, loader.mesh, several)
        per_epoch = -(-len(videos) // loader.batch_size)
        steps = epochs * per_epoch
        draws = [
            stratified_epoch(
                self._levels[videos],
                per_epoch * loader.batch_size,
                self._balance,
                self._seed,
                epoch,
            )
            for epoch in range(epochs)
        ]
        schedule = videos[np.concatenate(draws)].reshape(steps, -1)

        state, rates, frozen = self.start(points)
        losses = np.zeros((steps, len(points)), np.float32)
        scores = np.zeros((len(points), epochs, max(len(held_out), 1), loader.scales), np.float32)
        done = 0
        if restored := checkpoints.restore(folder, (state, losses, scores)):
            done, (state, losses, scores) = restored
            state = devices.replicate(state, loader.mesh)
            advance(done / steps)
        seed = devices.replicate(np.uint32(self._seed % 2**32), loader.mesh)

        saved_at = time.monotonic()
        with _catching_sigterm() as terminated:
            for step, batch in enumerate(loader.batches(schedule[done:]), done + 1):
                state, loss = train_step(state, rates, frozen, batch, seed)
                losses[step - 1] = np.asarray(loss)
                if step % per_epoch == 0 and len(held_out):
                    scores[:, step // per_epoch - 1] = loader.gather(
                        held_out, functools.partial(predict_step, state.params, frozen)
                    )
                advance(1 / steps)
                overdue = time.monotonic() - saved_at > CHECKPOINT_SECONDS
                stop, overdue = hosts.any_host(terminated.is_set(), overdue)
                if stop or (overdue and step < steps):
                    checkpoints.save(folder, step, (state, losses, scores))
                    saved_at = time.monotonic()
                if stop:
                    raise Preempted
        epoch_losses = losses.reshape(epochs, per_epoch, -1).mean(axis=1).T
        model = nnx.merge(self.recipe.graph, state.params, self._frozen)
        return Trained(model, epoch_losses, scores[:, :, : len(held_out)])

    def start(self, points: Sequence[tuple[float, float, float]]) -> tuple[State, Rates, Any]:
        """What the step takes, on the devices: the first state, the rates and the fixed weights."""
        table = np.array(points, np.float32)
        rates = Rates(*table.T if len(points) > 1 else table[0])
        params, rates, frozen = devices.replicate(
            (self._params, rates, self._frozen), self._loader.mesh
        )
        return _initial_state(params, len(points)), rates, frozen


@functools.partial(jax.jit, static_argnums=1)
def _initial_state(params: Any, count: int) -> State:
    state = State(jax.tree.map(jnp.copy, params), ADAM.init(params))
    return (
        jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *x.shape)), state)
        if count > 1
        else state
    )


@contextlib.contextmanager
def _catching_sigterm() -> Iterator[threading.Event]:
    terminated = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield terminated
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    try:
        yield terminated
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
    if terminated.is_set():  # after the loop's last look
        signal.raise_signal(signal.SIGTERM)
