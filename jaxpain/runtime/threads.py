"""Work on other threads. Decoders, OpenCV, LiteRT and XLA all release the interpreter lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any


def cores() -> int:
    return os.process_cpu_count() or 1


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    ahead: int | None = None,
    abandoned: threading.Event | None = None,
) -> Iterator[Result]:
    """`map` on threads, in order, holding at most `ahead` results that nobody has taken.

    `abandoned` is set when no more results are wanted, so that a long call can stop early.
    """
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > (ahead or 2 * workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if abandoned:
            abandoned.set()
        pool.shutdown(cancel_futures=True)


def prefetch[Item](items: Iterable[Item], ahead: int) -> Iterator[Item]:
    """Runs an iterator on one other thread."""
    iterator, end = iter(items), object()
    results: Iterator[Any] = parallel_map(lambda _: next(iterator, end), count(), 1, ahead)
    for result in results:
        if result is end:
            return
        yield result
