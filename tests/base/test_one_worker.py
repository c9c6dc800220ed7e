"""With ``workers=1``, no solver computes on another thread, its libraries included."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, time
import numpy as np, trimesh
import geomot as gm

rng = np.random.default_rng(0)
square, cube = gm.Box([0, 0], [1, 1]), gm.Box([0, 0, 0], [1, 1, 1])
ball = trimesh.creation.icosphere(4)
x, y = rng.random((2, 1500, 2))
wide = rng.random((2, 500, 40))
fields = rng.dirichlet(np.ones(len(ball.vertices)), 2)
images = rng.dirichlet(np.ones(144), 3).reshape(3, 12, 12)
costs, rows = np.square(x[:400, :1] - x[:400, 0]), rng.dirichlet(np.ones(400), 3)
covariances = [np.cov(rng.random((300, 900))) for _ in range(2)]
CALLS = {
    gm.power_diagram: (cube, rng.random((5000, 3))),
    gm.transport: (ball, x @ rng.random((2, 3)), {"tol": 0.5}),
    gm.quantize: (square, 5000, {"max_iter": 3}),
    gm.remesh: (ball, 3000),
    gm.partition: (x, 20),
    gm.wasserstein1: (ball, *fields),
    gm.flows.pairwise: (square, rng.random((2, 90, 90)), {"normalize": True, "tol": 0.01}),
    gm.cosmology.reconstruct: (rng.random((2000, 3)), {"boxsize": 1}),
    gm.linearized.embed: (square, [x]),
    gm.linearized.barycenter: ([square, square], 2000, {"max_iter": 2}),
    gm.discrete.solve: (*wide, {"reg": 0.01}),
    gm.discrete.sinkhorn_divergence: (*wide, {"reg": 0.1}),
    gm.discrete.from_sampler: (lambda n, rng: rng.random((n, 40)), wide[0, :50], {"n_steps": 20}),
    gm.discrete.gaussian_map: (np.zeros(300), covariances[0], np.zeros(300), covariances[1]),
    gm.dynamic.geodesic: (square, *images[:2]),
    gm.dynamic.barycenter: (square, images[:2], {"n_steps": 4}),
    gm.dynamic.entropic_coordinates: (costs, rows[:2], rows[2], {"reg": 0.05}),
    gm.variants.brenier_map: (x[:60], y[:60], {"strong_convexity": 0.5, "smoothness": 2}),
}


def on_other_threads():
    return time.process_time() - time.thread_time()


# The pool of a BLAS spins for a while after it is loaded.
import scipy.linalg
while True:
    before = on_other_threads()
    time.sleep(0.1)
    if on_other_threads() - before < 1e-4:
        break

seconds = {}
for solver, arguments in CALLS.items():
    options = arguments[-1] if isinstance(arguments[-1], dict) else {}
    before = on_other_threads()
    solver(*(arguments[:-1] if options else arguments), **options, workers=1)
    seconds[f"{solver.__module__}.{solver.__name__}"] = on_other_threads() - before
print(json.dumps(seconds))
"""


@pytest.mark.native_speed
def test_no_solver_uses_another_thread():
    unlimited = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    seconds = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=unlimited))
    assert len(seconds) == 18
    assert not {name for name, each in seconds.items() if each > 2e-3}
