"""Independent jobs on all cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
from joblib import Parallel, delayed
from tqdm import tqdm

from woven_jax.errors import InputError


def available_cores() -> int:
    """Cores that this process may use, which a cluster or a container may have restricted."""
    return joblib.cpu_count()


def share_of[Job](jobs: Sequence[Job], part: int, parts: int) -> Sequence[Job]:
    """The jobs that fall to one of several processes."""
    if not (type(part) is type(parts) is int and 0 <= part < parts):
        raise InputError(
            f"part is {part} and parts is {parts}. Give whole numbers, with 0 <= part < parts."
        )
    return jobs[part::parts]


def with_progress[Job](
    items: Iterable[Job], label: str | None, total: int | None = None
) -> Iterable[Job]:
    """A progress bar, if there is a label and a terminal."""
    return tqdm(items, label, total, leave=False, disable=None if label else True)


def thread_map[Job, Result](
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
        return list(with_progress(results, label, len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(workers: int | None, *jobs: Callable[[], Any]) -> list[Any]:
    """Each job's result. One that compiles would otherwise leave the other cores idle."""
    return thread_map(lambda job: job(), jobs, workers)


def process_map(
    work: Callable[[Any], Any], jobs: Sequence[Any], workers: int, label: str | None
) -> Iterator[Any]:
    """In processes, not threads: a third of each rigid step holds the interpreter lock."""
    pool = Parallel(min(workers, max(len(jobs), 1)), return_as="generator", initializer=_cpu_only)
    results = pool(delayed(work)(job) for job in jobs)
    yield from with_progress(results, label, len(jobs))


def _cpu_only() -> None:
    """Or each worker would open the GPU, and take some of its memory."""
    os.environ.update(JAX_PLATFORMS="cpu", JAX_DEFAULT_DEVICE="cpu")
