"""Run independent work on several cores or on a Dask cluster, in order and in bounded memory."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

from threadpoolctl import threadpool_limits

from aar.errors import AarError
from aar.progress import log

_CONNECT_SECONDS = 10


class _Occupancy(threading.local):
    """How many cores the current thread's `parallel_map` has, and how many tasks share them."""

    cores = 1
    tasks = 1

    def set(self, cores: int, tasks: int) -> None:
        self.cores, self.tasks = cores, tasks


occupancy = _Occupancy()


@dataclass(frozen=True)
class Workers:
    """Where work runs. It must return its results, since on a cluster it changes only copies."""

    cores: int
    scheduler: str | None = None

    @classmethod
    def start(cls, jobs: int | None, scheduler: str | None) -> Workers:
        if scheduler:
            _connect(scheduler)
        return cls(count_cores(jobs), scheduler or None)

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        if not self.scheduler:
            return parallel_map(work, items, self.cores)
        import cloudpickle

        client = _connect(self.scheduler)
        shipped = client.submit(pickle.loads, cloudpickle.dumps(work))  # remade if a worker dies
        return _in_order(
            lambda item: client.submit(_run_shipped, shipped, pickle.dumps(item), pure=False),
            items,
            2 * max(sum(client.nthreads().values()), 1),
        )


def count_cores(jobs: int | None) -> int:
    """The number of threads to use: `jobs`, or every core that this process may run on."""
    if jobs is None:
        allowed = getattr(os, "sched_getaffinity", None)
        return len(allowed(0)) if allowed else os.cpu_count() or 1
    if jobs < 1:
        raise AarError(f"jobs is {jobs}; give 1 or more")
    return jobs


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    """Like `map`, on threads. Work may use the cores that `occupancy` shows to be idle."""
    rest = iter(items)
    first = deque(islice(rest, cores))
    pool = ThreadPoolExecutor(cores, initializer=occupancy.set, initargs=(cores, len(first)))
    items = chain((first.popleft() for _ in range(len(first))), rest)  # each is freed once used
    try:
        with threadpool_limits(1, "blas"):  # the threads fill the cores already
            yield from _in_order(lambda item: pool.submit(work, item), items, 2 * cores)
    finally:
        pool.shutdown(cancel_futures=True)


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    """The results of futures, of which only a few are made ahead of being needed."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _run_shipped(work: Callable[[Any], Any], item: bytes) -> Any:
    return work(pickle.loads(item))


@cache
def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise AarError("--scheduler needs Dask; run `pip install 'aar[cluster]'`") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise AarError(
            f"{address}: no Dask scheduler answers; start `dask scheduler`, and give its address"
        ) from None
    if not client.nthreads():
        log.warning("%s has no workers yet; waiting for `dask worker %s`", address, address)
    client.forward_logging(log.name, "WARNING")
    return client
