"""Workers, Python threads, forks and Ctrl-C."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
import trimesh
from oracles import unit_box
from scipy.spatial import Delaunay
from shapes import ARCHIPELAGO, doughnut

import geomot as gm


def fingerprint(domain, count, workers=2):
    points = np.random.default_rng(0).random((count, domain.dim)) ** 2
    result = gm.transport(domain, points, workers=workers)
    cells = result.cells
    arrays = (result.weights, cells.centroids, cells.costs, cells.hessian().data)
    return b"".join(array.tobytes() for array in arrays)


@pytest.mark.parametrize(
    ("domain", "count"),
    [
        (unit_box(2), 20_000),
        (unit_box(3, True), 3000),
        (gm.Grid(np.tri(30), unit_box(2)), 6000),
    ],
)
def test_the_same_bytes_for_any_workers(domain, count):
    assert len({fingerprint(domain, count, workers) for workers in (1, 2, 7)}) == 1


def tracts(rng):
    corners = np.indices((30, 30)).reshape(2, -1) / 30
    return gm.Region(shapely.box(*corners, *(corners + 0.05)), rng.uniform(1, 3, 900))


def painted_surface(rng):
    mesh = doughnut().subdivide()
    return gm.Surface(mesh, vertex_density=rng.uniform(1, 3, len(mesh.vertices)))


def self_crossing_solid(rng):
    ball = trimesh.creation.icosphere(3)
    vertices = ball.vertices.copy()
    vertices[0] *= -1.5
    return gm.Solid((vertices, ball.faces))


def tetrahedra(rng):
    vertices = rng.random((200, 3))
    mesh = vertices, Delaunay(vertices).simplices
    return gm.Solid(mesh, vertex_density=rng.uniform(1, 3, 200))


def islands(rng):
    return gm.Region(ARCHIPELAGO)


# A kernel takes a second thread from 200 sites in 3D, from 800 in 2D, and for a Hessian from 4000.
@pytest.mark.parametrize(
    ("make", "count"),
    [
        (islands, 4500),
        (tracts, 4500),
        (painted_surface, 4500),
        (self_crossing_solid, 1000),
        (tetrahedra, 1000),
    ],
)
def test_the_same_bytes_for_any_workers_on_polygons_and_meshes(make, count):
    def arrays(workers):
        with gm.threads(workers):
            domain = make(np.random.default_rng(0))
            dots = gm.quantize(domain, count, max_iter=2)
            cells = gm.transport(domain, dots.points, tol=1e-3).cells
            found = {
                "history": dots.history,
                "hessian": cells.hessian().data,
                "adjacency": cells.adjacency.data,
                "labels": cells.locate(domain.sample(5000)),
            }
        for name in ("points", "weights", "volumes", "masses", "centroids", "costs"):
            found[name] = getattr(cells, name)
        return {name: array.tobytes() for name, array in found.items()}

    alone = arrays(1)
    for workers in (2, 5):
        assert [name for name, found in arrays(workers).items() if found != alone[name]] == []


def test_two_python_threads_solve_at_once():
    domain = gm.Grid(np.tri(30), unit_box(2))
    with ThreadPoolExecutor(2) as pool:
        found = set(pool.map(fingerprint, [domain] * 4, [4000] * 4))
    assert found == {fingerprint(domain, 4000)}


@pytest.mark.native_speed
def test_python_runs_while_a_kernel_does():
    box = unit_box(3)
    points = np.random.default_rng(0).random((100_000, 3))
    thread = threading.Thread(target=gm.power_diagram, args=(box, points), kwargs={"workers": 1})
    ticks = [time.perf_counter()]
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    assert np.diff(ticks).max() < 0.5 * (ticks[-1] - ticks[0])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_solves_again():
    expected = fingerprint(unit_box(3), 2000)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(fingerprint(unit_box(3), 2000) != expected)
    assert os.waitpid(child, 0)[1] == 0
