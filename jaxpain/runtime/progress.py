"""Progress bars. They stay silent unless an entry point has switched on jaxpain's log."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

log = logging.getLogger("jaxpain")
Watcher = Callable[[int], None]
# Where one is set, it is told each bar's count instead. It can stop the work by raising.
watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def bar(what: str, items: Iterable[Any] | None = None, total: float | None = None) -> tqdm:
    if (watch := watcher.get()) and items is not None:
        return tqdm(_watched(items, watch), disable=True)
    counted = total is not None or hasattr(items, "__len__")
    share = "{percentage:3.0f}%|{bar:20}| {elapsed} gone, {remaining} left"
    return tqdm(
        items,
        desc=what,
        total=total,
        disable=not log.isEnabledFor(logging.INFO),
        bar_format="{desc} " + (share if counted else "{n} frames, {elapsed} gone"),
        mininterval=0.2 if sys.stderr.isatty() else 15,  # keep log files short
        maxinterval=60,
        smoothing=0,
        delay=1,
    )


def _watched[Item](items: Iterable[Item], watch: Watcher) -> Iterator[Item]:
    for count, item in enumerate(items):
        watch(count)
        yield item
