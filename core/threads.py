"""Batches on several cores. numpy and Polars release the interpreter's lock while they work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_THREADS = min(8, os.cpu_count() or 1)


def in_threads(work: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """`map`, in order. Unlike `Executor.map`, it holds only a few batches at a time."""
    pool = ThreadPoolExecutor(_THREADS)
    pending: deque[Future[R]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a stuck batch
