"""Shards in the memory of Dask workers.

Who learns what: the cluster is the party's own. Its workers hold the rows, and are sent candidates
and caps. They get no key and draw no noise, and other members never talk to them.

Every value is the result of a task, never scattered, so Dask can compute a lost one again.
"""

import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
from distributed import Client, Future, KilledWorker

from veilmine.core.arrays import Ints
from veilmine.core.data.shards import Shards
from veilmine.core.errors import JobError, VeilmineError

T = TypeVar("T")
R = TypeVar("R")

CONNECTING = 10  # seconds
WITHOUT_WORKERS = 60  # seconds to wait for one to come, or to be restarted
_FAN_IN = 8


class Cluster:
    """A connection, closed when the last of its shards is dropped."""

    def __init__(self, address: str) -> None:
        self.address = address
        try:
            self._client: Any = Client(  # type: ignore[no-untyped-call]
                address, timeout=CONNECTING, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError):
            raise JobError(
                f"Cannot connect to a Dask scheduler at {address}. Check --scheduler, that it is"
                " running and, for tls://, the certificates in Dask's configuration."
            ) from None
        self.close = weakref.finalize(self, self._client.close)

    def is_reachable(self) -> bool:
        return bool(self._client.status == "running")

    def threads(self) -> int:
        """Of all workers together, once there is one."""
        deadline = time.monotonic() + WITHOUT_WORKERS
        with self._explained():
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise JobError(
                        f"The Dask scheduler at {self.address} has had no workers for"
                        f" {WITHOUT_WORKERS} seconds. Start some, and run the job again."
                    )
                time.sleep(0.1)
        return int(threads)

    def map(
        self, function: Callable[..., Any], *columns: Sequence[Any], priority: int = 0
    ) -> list[Any]:
        """A future for each row of arguments."""
        with self._explained():
            return list(self._client.map(function, *columns, pure=False, priority=priority))

    def fold(self, merge: Callable[[list[T]], T], futures: list[Any]) -> T:
        """Merged in a tree on the workers, so that the party receives one value."""
        while True:
            groups = [futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN)]
            futures = self.map(merge, groups, priority=1)  # early, which frees their inputs
            del groups
            if len(futures) == 1:
                value: T = self._result(futures[0])
                return value

    def _result(self, future: "Future[T]") -> T:
        with self._explained():
            while True:
                try:
                    return future.result(timeout=1)
                except TimeoutError:
                    if future.status == "error":
                        raise
                    self.threads()  # Dask itself would wait for workers for ever

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except VeilmineError:
            raise
        except (KilledWorker, MemoryError):
            raise JobError(
                "Dask workers keep failing on one shard, most likely for want of memory. Give them"
                " more, add workers, or raise the threshold."
            ) from None
        except Exception as error:  # whose text may quote the data
            if isinstance(error, CancelledError | OSError) or not self.is_reachable():
                raise JobError(
                    f"The connection to the Dask cluster at {self.address} was lost. Check its"
                    " scheduler, and run the job again."
                ) from None
            raise JobError(
                f"The Dask cluster at {self.address} failed with {type(error).__name__}; its log"
                " says more. The scheduler and every worker need this release of veilmine[dask]."
            ) from None


class Remote(Shards[T]):
    def __init__(self, cluster: Cluster, futures: list[Any]) -> None:
        self.futures = futures
        self._cluster = cluster

    def derive(self, function: Callable[..., R], *arguments: Any) -> "Remote[R]":
        # What all shards share travels once, inside a `partial`, which Dask does not search.
        places = [at for at, it in enumerate(arguments) if isinstance(it, Remote)]
        shared = [None if at in places else it for at, it in enumerate(arguments)]
        call = self._cluster.map(_itself, [partial(_call, function, shared, places)])
        own = [self.futures, *(arguments[at].futures for at in places)]
        return Remote(self._cluster, self._cluster.map(_apply, call * len(self.futures), *own))

    def total(self, function: Callable[..., Ints], *arguments: Any) -> Ints:
        return self._cluster.fold(_sum, self.derive(function, *arguments).futures)

    def is_reachable(self) -> bool:
        failed = any(it.status in ("cancelled", "error") for it in self.futures)
        return self._cluster.is_reachable() and not failed

    def close(self) -> None:
        self._cluster.close()


def _itself(value: T) -> T:
    return value


def _apply(call: Callable[..., R], *own: Any) -> R:
    return call(*own)


def _call(
    function: Callable[..., R], shared: list[Any], places: list[int], value: Any, *own: Any
) -> R:
    filled = dict(zip(places, own, strict=True))
    return function(value, *(filled.get(at, it) for at, it in enumerate(shared)))


def _sum(parts: list[Ints]) -> Ints:
    total = parts[0].astype(np.int64)  # a shard's counts may be narrower than their sum
    for part in parts[1:]:
        total += part
    return total
