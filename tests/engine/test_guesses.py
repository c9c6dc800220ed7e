"""A diagram that starts from the neighbours and corners of another must equal one that does not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull, HalfspaceIntersection

import geomot as gm
from geomot._engine import Cost
from geomot.domains import engine_for

LATTICE = (np.indices((7, 7, 7)).reshape(3, -1).T + 0.5) / 7
CLOUDS = {
    "random": lambda rng: rng.random((500, 3)),
    "few": lambda rng: rng.random((4, 3)),
    "lattice": lambda rng: LATTICE,
    "near lattice": lambda rng: LATTICE + 1e-9 * rng.random(LATTICE.shape),
    "needles": lambda rng: 0.5 + rng.uniform(-0.5, 0.5, (300, 3)) * [1, 1, 1e-4],
}


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("change", [0, 1e-10, 1e-4, 3e-3, 0.3])
@pytest.mark.parametrize("name", CLOUDS)
def test_cells_do_not_depend_on_the_guess(name, change, periodic, rng):
    engine = engine_for(gm.Box([0, 0, 0], [1, 1, 1], periodic=periodic))
    cost = Cost(engine.frame)
    sites = CLOUDS[name](rng)
    potentials = np.zeros(len(sites))
    cells = None
    for _ in range(4):
        cells = engine.evaluate(sites, potentials, cost, guess=cells, moments=True)
        cold = engine.evaluate(sites, potentials, cost, moments=True)
        for field in ("masses", "costs"):
            assert_allclose(getattr(cells.moments, field), getattr(cold.moments, field), atol=1e-13)
        solid = np.repeat(cold.moments.masses > 1e-6, 3)
        assert_allclose(cells.moments.centroids[solid], cold.moments.centroids[solid], atol=1e-9)
        sites = engine.frame.wrap(sites + change * rng.normal(size=sites.shape))
        potentials = potentials + 0.02 * change * rng.normal(size=len(sites))


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(("dim", "count"), [(2, 6000), (3, 3000)])
def test_a_cell_with_thousands_of_faces(dim, count, periodic, rng):
    ring = rng.normal(size=(count, dim))
    ring /= np.linalg.norm(ring, axis=1, keepdims=True)
    box = gm.Box([-2] * dim, [2] * dim, periodic=periodic)
    cells = gm.power_diagram(box, np.r_[np.zeros((1, dim)), ring])
    corners = HalfspaceIntersection(np.c_[ring, np.full(count, -0.5)], np.zeros(dim)).intersections
    assert_allclose(cells.volumes[0], ConvexHull(corners).volume, rtol=1e-10)
    assert_allclose(cells.volumes.sum(), 4**dim, rtol=1e-10)
    assert (cells.hessian()[[0]].data < 0).sum() == count


@pytest.mark.parametrize("count", [100, 200, 500, 1000])
def test_the_mesh_of_a_cone_has_all_its_faces(count):
    angles = 2 * np.pi * np.arange(count) / count
    ring = 0.5 * np.c_[np.cos(angles), np.sin(angles), np.ones(count)]
    cells = gm.power_diagram(gm.Box([-1] * 3, [1] * 3), np.r_[np.zeros((1, 3)), ring])
    mesh = cells.to_mesh().cell(0)
    assert mesh.is_watertight
    assert_allclose(mesh.volume, ConvexHull(mesh.vertices).volume, rtol=1e-9)
