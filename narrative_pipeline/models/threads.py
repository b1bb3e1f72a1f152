"""Running compiled kernels side by side.

Kernels release the GIL and run on plain Python threads. Numba's own thread pools are not used,
as each of them aborts the process either after a fork or when entered from two threads at once.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Results in the order of the tasks. NUMBA_NUM_THREADS sets the number of threads."""
    tasks = list(tasks)
    threads = min(numba.config.NUMBA_NUM_THREADS, len(tasks))
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))
