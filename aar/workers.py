"""Run independent work on several cores, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from aar.errors import AarError

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_cores(jobs: int | None) -> int:
    """The number of threads to use: `jobs`, or every core that this process may run on."""
    if jobs is None:
        allowed = getattr(os, "sched_getaffinity", None)
        return len(allowed(0)) if allowed else os.cpu_count() or 1
    if jobs < 1:
        raise AarError(f"jobs is {jobs}; give 1 or more")
    return jobs


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    """Like `map`, on threads. Only a few items are drawn ahead of the results."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(cores)
    try:
        with threadpool_limits(1, "blas"):  # the threads fill the cores already
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * cores:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
