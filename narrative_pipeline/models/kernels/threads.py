"""Running compiled kernels side by side.

Kernels release the GIL and run on plain Python threads. Numba's own thread pools are not used,
as each of them aborts the process either after a fork or when entered from two threads at once.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_blas_setting, _blas_limit, _blas_users = Lock(), ExitStack(), 0
_thread_pools = cache(ThreadpoolController)


def thread_count() -> int:
    """As Numba counts them, without the time that it takes to import."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdecimal() else cores or 1)


def in_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int | None = None
) -> list[Result]:
    """Results in the order of the tasks."""
    tasks = list(tasks)
    threads = min(thread_count(), most or len(tasks), len(tasks))
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep matrix products on one thread, since their rounding depends on how they are divided."""
    # The setting belongs to the whole process: the first to come makes it, and the last undoes it.
    global _blas_users
    with _blas_setting:
        if not _blas_users:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_setting:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()
