"""Limits the libraries that size their thread pools once, when they are loaded.

A command owns its process, so it may change what a Python caller would want left alone.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from geomot._base.resources import thread_count, threads

# NumPy and SciPy each bring a BLAS, which starts as many threads as these say when it is loaded.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@contextmanager
def process_threads(workers: int | None) -> Iterator[None]:
    """As `threads`, and also for the libraries that are first imported within the block."""
    with threads(workers), _thread_variables(thread_count()):
        if thread_count() == 1:
            _start_manifold_on_one_thread()
        yield


@contextmanager
def _thread_variables(count: int) -> Iterator[None]:
    """Set each of `THREAD_VARIABLES` within a block, unless the user has set it lower."""
    before = {name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ}
    for name in THREAD_VARIABLES:
        asked = before.get(name, "")
        is_lower = asked.isdecimal() and 0 < int(asked) < count
        os.environ[name] = asked if is_lower else str(count)
    try:
        yield
    finally:
        for name in THREAD_VARIABLES:
            del os.environ[name]
        os.environ.update(before)


def _start_manifold_on_one_thread() -> None:
    """Manifold has no setting for its TBB pool, which counts the usable CPUs at its first call."""
    if sys.platform == "linux":
        from manifold3d import Manifold

        usable = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(usable)})
        try:
            Manifold.cube().volume()
        finally:
            os.sched_setaffinity(0, usable)
