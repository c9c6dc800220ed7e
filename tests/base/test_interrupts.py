import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import geomot as gm
from geomot._base.batches import map_on_threads
from geomot._base.resources import thread_count

SCRIPT = """
import signal, time, numpy as np, geomot as gm
rng = np.random.default_rng(0)
nodes = np.arange(700**2).reshape(700, 700)
edges = np.concatenate([np.c_[x[1:].ravel(), x[:-1].ravel()] for x in (nodes, nodes.T)])
graph = gm.Graph(edges, lengths=1 + rng.random(len(edges)))
masses = rng.random((3, nodes.size))
wide = rng.random((2, 4000, 12)) * [[np.ones(12)], [np.arange(12) ** 2]]
flat = rng.random((2, 300_000, 2))
hub = rng.normal(size=(400_000, 3))
hub[1:] /= np.linalg.norm(hub[1:], axis=1, keepdims=True)
hub[0] = 0
gm.discrete, gm.flows

beats = [time.thread_time()]
start = time.process_time()
def beat(*_):
    beats.append(time.thread_time())
    if time.process_time() > start + 1:
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, beat)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
try:
    {call}
except KeyboardInterrupt:
    print(np.diff(beats).max(), time.process_time() - start - 1)
signal.setitimer(signal.ITIMER_REAL, 0)
"""


@pytest.mark.native_speed
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGALRM")
@pytest.mark.parametrize(
    "call",
    [
        "gm.wasserstein1(graph, *masses[:2], normalize=True)",
        "gm.flows.pairwise(graph, masses, normalize=True, workers=2)",
        "while True: gm.discrete.solve(*wide)",
        "gm.discrete.solve(*flat)",
        "gm.power_diagram(gm.Box([-2] * 3, [2] * 3), hub)",
    ],
    ids=["graph", "pairwise", "matrix", "clouds", "one cell"],
)
def test_ctrl_c_is_heard_within_a_second_of_work(call):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT.format(call=call)], text=True)
    longest_deafness, overrun = map(float, printed.split())
    assert longest_deafness < 1
    assert overrun < 1


def test_jobs_run_together_and_share_the_threads():
    both_started = threading.Barrier(2, timeout=30)

    def work(job):
        both_started.wait()
        return job, thread_count()

    with gm.threads(5):
        assert map_on_threads(work, "ab") == [("a", 2), ("b", 2)]


def test_an_error_in_one_job_stops_the_kernels_of_the_others():
    deadline = time.monotonic() + 30

    def work(fails):
        if fails:
            raise ValueError("bad job")
        while time.monotonic() < deadline:
            gm.power_diagram(gm.Box([0, 0], [1, 1]), np.eye(2))

    with gm.threads(2), pytest.raises(ValueError, match="bad job"):
        map_on_threads(work, [False, True])
    assert time.monotonic() < deadline
