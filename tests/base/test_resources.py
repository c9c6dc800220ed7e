"""Limits on threads and memory. The machines and containers here are made up."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from oracles import row, unit_box
from threadpoolctl import threadpool_info, threadpool_limits

import geomot as gm
from geomot._base import resources
from geomot._base.resources import MAX_WORKERS, check_size, thread_count
from geomot._engine import Frame

CPUS = 16
GB = 10**9
PATIENCE = 60  # The seconds that a thread waits for another before the test fails.
V1_UNLIMITED = "9223372036854771712"


@pytest.fixture(autouse=True)
def container(tmp_path, monkeypatch):
    """Start with no limit on `CPUS` processors. The fixture's value sets up control groups."""

    def set_up(memberships, files):
        resources.OWN_CGROUPS.write_text(memberships)
        for name, text in files.items():
            path = resources.CGROUP_ROOT / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        resources._cpu_quota.cache_clear()

    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "memberships")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path / "groups")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(CPUS)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    resources._cpu_quota.cache_clear()
    yield set_up
    resources._cpu_quota.cache_clear()


def blas_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def blas_of_four():
    with threadpool_limits(4, user_api="blas"):
        if blas_counts() != {4}:
            pytest.skip("this BLAS has no thread count to set")
        yield


def test_blocks_nest_and_none_keeps_the_outer_limit():
    with gm.threads(3):
        with gm.threads(1):
            assert thread_count() == 1
        with gm.threads(None):
            assert thread_count() == 3
        with gm.threads(np.int64(5)):
            assert thread_count() == 5
        assert thread_count() == 3
    assert thread_count() == CPUS


@pytest.mark.parametrize("solver", [gm.power_diagram, gm.transport, gm.quantize])
def test_later_work_on_a_result_keeps_to_its_limit(solver, monkeypatch):
    result = solver(unit_box(2), row(0.25, 0.75), workers=3)
    locate, counts = Frame.locate, []

    def watched(*arguments):
        counts.append(thread_count())
        return locate(*arguments)

    monkeypatch.setattr(Frame, "locate", watched)
    assert getattr(result, "cells", result).locate(row(0.9)).tolist() == [1]
    assert counts == [3]


def test_a_huge_limit_is_capped():
    with gm.threads(10**30):
        assert thread_count() == MAX_WORKERS


@pytest.mark.parametrize(
    ("workers", "error", "message"),
    [
        (0, ValueError, "workers is 0; it must be at least 1"),
        (-1, ValueError, "workers is -1; it must be at least 1"),
        (2.0, TypeError, "workers is 2.0; it must be an integer"),
        ("2", TypeError, "workers is '2'; it must be an integer"),
    ],
)
def test_bad_limits_are_named(workers, error, message):
    with pytest.raises(error, match=message), gm.threads(workers):
        pass
    assert thread_count() == CPUS


@pytest.mark.usefixtures("blas_of_four")
def test_blas_is_held_down_but_not_raised_and_is_restored_after_an_error():
    with gm.threads(8):
        assert blas_counts() == {4}
    with gm.threads(2):
        assert blas_counts() == {2}
        with gm.threads(1):
            assert blas_counts() == {1}
    assert blas_counts() == {4}
    with pytest.raises(ZeroDivisionError), gm.threads(1):
        _ = 1 / 0
    assert (blas_counts(), thread_count()) == ({4}, CPUS)


@pytest.mark.usefixtures("blas_of_four")
def test_two_python_threads_keep_their_own_limits():
    """The first to enter is the first to leave, which blocks in one thread cannot do."""
    entered, may_leave = threading.Event(), threading.Event()

    def hold():
        with gm.threads(3):
            entered.set()
            assert may_leave.wait(PATIENCE)
            return thread_count()

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(hold)
        assert entered.wait(PATIENCE)
        unlimited = thread_count()
        with gm.threads(1):
            may_leave.set()
            assert other.result() == 3
            assert (thread_count(), blas_counts()) == (1, {1})
    assert unlimited == CPUS
    assert blas_counts() == {4}


@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_the_default_follows_the_real_affinity():
    script = """if True:
        import os
        from geomot._base.resources import thread_count
        thread_count()
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(thread_count())
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 1


@pytest.mark.parametrize(("cpu_count", "expected"), [(6, 6), (None, 1)])
def test_the_default_on_a_system_without_affinity(cpu_count, expected, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: cpu_count)
    assert thread_count() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("3", 3), (" 4, 2", 4), ("64", CPUS), ("0", CPUS), ("-2", CPUS), ("", CPUS), ("all", CPUS)],
)
def test_the_default_follows_openmp(text, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert thread_count() == expected


def v1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


CPU_QUOTAS = {
    "v2": ("0::/", {"cpu.max": "200000 100000"}, 2),
    "v2, rounded up": ("0::/", {"cpu.max": "125000 50000"}, 3),
    "v2, under one": ("0::/", {"cpu.max": "1000 100000"}, 1),
    "v2, none": ("0::/", {"cpu.max": "max 100000"}, CPUS),
    "v2, above the machine": ("0::/", {"cpu.max": "6400000 100000"}, CPUS),
    "v2, the least of the ancestors": (
        "0::/pod/job/step",
        {
            "pod/job/step/cpu.max": "max 100000",
            "pod/job/cpu.max": "800000 100000",
            "pod/cpu.max": "300000 100000",
            "other/cpu.max": "100000 100000",
        },
        3,
    ),
    "v2, a colon in the name": ("0::/a:b", {"cpu.max": "200000 100000"}, 2),
    "v1": ("5:memory:/job\n4:cpu,cpuacct:/job\n0::/", v1_quota("cpu,cpuacct/job", 400_000), 4),
    "v1, none": ("4:cpu:/job", v1_quota("cpu/job", -1), CPUS),
    "v1, mounted at its own group": ("4:cpu:/docker/1f2e", v1_quota("cpu", 150_000), 2),
    "v1, another controller": ("3:cpuset:/", v1_quota("cpuset", 100_000), CPUS),
}


@pytest.mark.parametrize("name", CPU_QUOTAS)
def test_the_default_follows_the_quota_of_a_container(name, container):
    memberships, files, expected = CPU_QUOTAS[name]
    container(memberships, files)
    assert thread_count() == expected


def test_the_default_is_the_least_limit_and_a_block_overrides_it(container, monkeypatch):
    container("0::/", {"cpu.max": "400000 100000"})
    for text, expected in (("2", 2), ("8", 4)):
        monkeypatch.setenv("OMP_NUM_THREADS", text)
        assert thread_count() == expected
    with gm.threads(32):
        assert thread_count() == 32


@pytest.fixture
def one_of_64_gb_in_use(monkeypatch):
    process = SimpleNamespace(
        memory_info=lambda: SimpleNamespace(rss=GB, vms=GB, data=GB),
        rlimit=lambda kind: (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY),
    )
    monkeypatch.setattr(psutil, "Process", lambda: process)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))


MEMORY_LIMITS = {
    "v2": ("0::/job", {"job/memory.max": 3 * GB}, 2, "the container's limit"),
    "v2, of an ancestor": (
        "0::/pod/job",
        {"pod/job/memory.max": "max", "pod/memory.max": 5 * GB},
        4,
        "the container's limit",
    ),
    "v2, none": ("0::/job", {"job/memory.max": "max"}, 63, "this machine"),
    "v1": (
        "5:memory:/job\n4:cpu:/",
        {"memory/job/memory.limit_in_bytes": 3 * GB, "memory/memory.limit_in_bytes": V1_UNLIMITED},
        2,
        "the container's limit",
    ),
    "v1, none": ("5:memory:/", {"memory/memory.limit_in_bytes": V1_UNLIMITED}, 63, "this machine"),
}


@pytest.mark.usefixtures("one_of_64_gb_in_use")
@pytest.mark.parametrize("name", MEMORY_LIMITS)
def test_a_job_must_fit_in_what_the_least_limit_leaves(name, container):
    memberships, files, room, limit = MEMORY_LIMITS[name]
    container(memberships, files)
    check_size("points", room * GB // 1000, bytes_each=1000)
    with pytest.raises(gm.TooLargeError, match=f"{limit} leaves {room}.00 GB"):
        check_size("points", room * GB // 1000 + 1, bytes_each=1000)


@pytest.mark.usefixtures("one_of_64_gb_in_use")
@pytest.mark.parametrize("solver", [gm.power_diagram, gm.transport, gm.quantize])
def test_solvers_refuse_what_a_container_has_no_room_for(solver, container, rng):
    container("0::/", {"memory.max": GB + 10**7})
    points = rng.random((200_000, 3))
    with pytest.raises(gm.TooLargeError, match=r"has 200,000 entries.*the container's limit"):
        solver(unit_box(3), points)
    solver(unit_box(3), points[:20])


@pytest.mark.native_speed  # The sanitizers reserve terabytes of addresses.
@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_gives_an_error_and_the_process_goes_on(kind, used):
    script = f"""if True:
        import resource, numpy as np, psutil, geomot as gm
        cube, points = gm.Box([0, 0, 0], [1, 1, 1]), np.random.default_rng(0).random((10**6, 3))
        gm.transport(cube, points[:100], workers=1)
        limit = psutil.Process().memory_info().{used} + 200 * 10**6
        resource.setrlimit(resource.{kind}, (limit, resource.getrlimit(resource.{kind})[1]))
        try:
            gm.transport(cube, points)
        except gm.TooLargeError as error:
            print(error)
        print(gm.transport(cube, points[:1000], workers=1).converged)
    """
    refusal, converged = subprocess.check_output([sys.executable, "-c", script]).splitlines()
    assert b"the process's limit (ulimit) leaves 0." in refusal
    assert converged == b"True"
