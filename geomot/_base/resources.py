"""How many threads and how much memory a call may use."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache, wraps
from numbers import Integral
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from geomot.errors import TooLargeError

MAX_COUNT = 2**31 - 1  # The kernels' indices have 32 bits.
MAX_WORKERS = 1024
# A job that needs fewer bytes starts without a look at the limits, which would take longer than it.
SMALL_JOB = 2**25
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")

P = ParamSpec("P")
R = TypeVar("R")

_workers: ContextVar[int | None] = ContextVar("workers", default=None)
# Looked up once for a solver, which would otherwise ask the system before each of its kernels.
_default_workers: ContextVar[int | None] = ContextVar("default_workers", default=None)


@contextmanager
def threads(workers: int | None) -> Iterator[None]:
    """Limit the threads of all that geomot does within a ``with`` block.

    This is what the `workers` argument of a solver does. The block also covers work that has no
    such argument, such as making a `Solid`.

    Parameters
    ----------
    workers : int or None
        1 means the calling thread alone. None keeps the limit of an enclosing block, or else the
        default: the least of the usable CPUs, the container's quota and ``OMP_NUM_THREADS``.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import geomot as gm, trimesh
    >>> with gm.threads(1):
    ...     ball = gm.Solid(trimesh.creation.icosphere())
    """
    if workers is None:
        yield
        return
    if not isinstance(workers, Integral):
        raise TypeError(f"workers is {workers!r}; it must be an integer")
    if workers < 1:
        raise ValueError(f"workers is {workers}; it must be at least 1")
    count = min(int(workers), MAX_WORKERS)
    token = _workers.set(count)
    try:
        with _BLAS.limited_to(count):
            yield
    finally:
        _workers.reset(token)


def honours_workers(solver: Callable[P, R]) -> Callable[P, R]:
    """Run all of a solver within `threads` of its keyword `workers`."""

    @wraps(solver)
    def limited(*args: P.args, **kwargs: P.kwargs) -> R:
        workers: Any = kwargs.get("workers")
        default = thread_count()
        if workers is None and _cpu_quota() < MAX_WORKERS:
            workers = default  # BLAS does not see a container's quota by itself.
        token = _default_workers.set(default)
        try:
            with threads(workers):
                return solver(*args, **kwargs)
        finally:
            _default_workers.reset(token)

    return limited


def thread_limit() -> int | None:
    """Return the number that the innermost `threads` block was given, if there is one."""
    return _workers.get()


def thread_count() -> int:
    """Return the number of threads that a kernel may use here and now."""
    if chosen := _workers.get() or _default_workers.get():
        return chosen
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # OpenMP takes a list, with a number for each level of nesting.
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    most = int(asked) if asked.isdecimal() and int(asked) > 0 else MAX_WORKERS
    return min(usable or 1, most, _cpu_quota())


class _BlasLimit:
    """BLAS has one thread count for the whole process, which is restored when no call needs it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._originals = ExitStack()

    @contextmanager
    def limited_to(self, count: int) -> Iterator[None]:
        with self._lock:
            pools = _blas_pools(len(sys.modules))
            for pool in pools:
                if (before := pool.num_threads) > count:
                    pool.set_num_threads(count)
                    self._originals.callback(pool.set_num_threads, before)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._originals.close()


_BLAS = _BlasLimit()


@lru_cache(maxsize=1)
def _blas_pools(n_modules: int) -> list[Any]:
    """The search takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def check_size(name: str, count: int, bytes_each: float) -> None:
    """Refuse a job of `count` items that is beyond 32-bit indices or the memory that it may use."""
    if count > MAX_COUNT:
        raise TooLargeError(f"{name} has {count:,} entries; at most {MAX_COUNT:,} can be indexed")
    check_memory(f"{name} has {count:,} entries, which need", count * bytes_each, "use fewer")


def check_memory(what_needs: str, needed: float, remedy: str) -> None:
    """Refuse a job that needs more bytes than it may use."""
    if needed > SMALL_JOB:
        room, limit = min(_memory_limits())
        if needed > room:
            raise TooLargeError(
                f"{what_needs} about {needed / 1e9:,.2f} GB of memory; "
                f"{limit} leaves {max(room, 0) / 1e9:,.2f} GB, so {remedy}"
            )


def _memory_limits() -> Iterator[tuple[int, str]]:
    """Yield the bytes that each limit leaves to this process, and its name."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().total - used.rss, "this machine"
    for (limit,) in _cgroup_numbers("memory", ("memory.max",), ("memory.limit_in_bytes",)):
        yield limit - used.rss, "the container's limit"
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken, "the process's limit (ulimit)"


@cache
def _cpu_quota() -> int:
    """Return the CPUs' worth of time that the container allows, rounded up."""
    quotas = _cgroup_numbers("cpu", ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    counts = (math.ceil(quota / period) for quota, period in quotas if quota > 0)
    return min(counts, default=MAX_WORKERS)


def _cgroup_numbers(
    controller: str, files_v2: tuple[str, ...], files_v1: tuple[str, ...]
) -> Iterator[list[int]]:
    """Yield the numbers in the files of this process's control group, and of each one above it."""
    memberships = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        # Version 2 has a single hierarchy, which names no controller.
        if controllers and controller not in controllers.split(","):
            continue
        files = files_v1 if controllers else files_v2
        group = Path(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = CGROUP_ROOT / controllers / ancestor
            # A group without the limit lacks the file, or has "max" in it.
            with suppress(OSError, ValueError):
                yield [int(word) for name in files for word in (folder / name).read_text().split()]
