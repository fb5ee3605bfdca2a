"""Independent jobs on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def available_cores() -> int:
    """Cores that this process may use, which a cluster or `taskset` may have restricted."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    label: str | None = None,
) -> list[Result]:
    """Apply `work` to each job, in order, with a progress bar if there is a label.

    Threads are enough because compiled code releases the interpreter lock, and they share one
    compilation.
    """
    pool = ThreadPoolExecutor(workers or available_cores())
    try:
        results = pool.map(work, jobs)
        return list(
            tqdm(results, desc=label, total=len(jobs), disable=None if label else True, leave=False)
        )
    finally:
        pool.shutdown(cancel_futures=True)
