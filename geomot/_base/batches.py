"""Runs independent jobs on threads, and stops them all at an error or Ctrl-C."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from typing import TypeVar

from geomot import _core
from geomot._base.resources import thread_count, threads

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_on_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return the result of each job. The threads that may be used here are shared among them."""
    at_once = min(thread_count(), len(jobs))
    if at_once <= 1:
        return [work(job) for job in jobs]
    threads_each = thread_count() // at_once
    stopped = threading.Event()

    def check() -> None:
        if stopped.is_set():
            raise CancelledError

    def run(job: Job) -> Result:
        with threads(threads_each):
            return _core.call_with_check(partial(work, job), check)

    pool = ThreadPoolExecutor(at_once)
    try:
        futures = [pool.submit(run, job) for job in jobs]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
