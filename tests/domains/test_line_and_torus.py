import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_hessian,
    assert_moments,
    assert_solves,
    cell_planes,
    moments,
    polytope,
    unit_box,
)

import geomot as gm


def as_strip(values, periodic):
    return gm.Grid(np.array(values)[:, None], gm.Box([2, 0], [5, 1], periodic=[periodic, False]))


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("values", [[1.0], [1, 0, 0, 5, 2, 0, 1]])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_line_is_a_strip_without_width(periodic, values, count, rng):
    box = gm.Box([2], [5], periodic=periodic)
    line = box if len(values) == 1 else gm.Grid(values, box)
    x, weights = rng.uniform(1, 6, count), rng.uniform(0, 0.1, count)
    points = np.c_[x, np.full(count, 0.5)]
    cells = gm.power_diagram(line, x, weights)
    expected = gm.power_diagram(as_strip(values, periodic), points, weights)
    assert_allclose(cells.volumes, expected.volumes, atol=1e-13)
    assert_allclose(cells.masses, expected.masses, atol=1e-13)
    assert_allclose(cells.centroids[:, 0], expected.centroids[:, 0])
    assert_allclose(cells.costs + cells.masses / 12, expected.costs, atol=1e-12)
    assert_allclose(cells.adjacency.toarray(), expected.adjacency.toarray())
    assert_allclose(cells.hessian().toarray(), expected.hessian().toarray(), atol=1e-10)
    assert_array_equal(cells.rasterize(101), expected.rasterize((101, 1))[:, 0])
    mesh = cells.to_mesh()
    lengths = np.diff(mesh.vertices[mesh.polygons, 0])[:, 0]
    assert_allclose(np.bincount(mesh.cells, lengths, count), cells.volumes, atol=1e-13)

    shares = rng.random(count)
    result = assert_solves(line, x, shares, tol=1e-8)
    assert result.n_iter == 0
    strip = gm.transport(as_strip(values, periodic), points, shares, tol=1e-10)
    assert_allclose(result.cost + 1 / 12, strip.cost, rtol=1e-8)


def test_many_sites_on_a_line_go_to_their_quantiles(rng):
    x = rng.standard_normal(100_000)
    result = gm.transport(unit_box(1), x)
    assert_allclose(
        result.cells.centroids[np.argsort(x), 0], (np.arange(len(x)) + 0.5) / len(x), atol=1e-5
    )
    assert result.n_iter == 0


def test_skewed_periods_with_one_site():
    cells = gm.power_diagram(gm.Torus([[0, 1, 1], [1, 0, 1], [1, 1, 0]]), [[0, 0, 0]])
    assert_allclose(cells.volumes, [2])
    assert len(cells.facets) == 6


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("count", [1, 3, 25])
def test_a_torus_against_brute_force_in_any_basis(dim, count, rng):
    vectors = np.eye(dim) + rng.uniform(-0.3, 0.3, (dim, dim))
    points, weights = rng.random((count, dim)) @ vectors, rng.uniform(0, 0.05, count)
    expected = [
        moments(polytope(cell_planes(points, weights, i, vectors, reach=2)), site)
        for i, site in enumerate(points)
    ]
    shear = np.array([[1, 0, 0], [7, -1, 0], [-12, 30, 1]])[:dim, :dim]
    for basis in (vectors, shear @ vectors):
        cells = gm.power_diagram(gm.Torus(basis), points, weights)
        assert_moments(cells, expected)
        first, second = cells.facets.cells.T
        between = points[second] + cells.facets.shifts @ basis - points[first]
        assert_allclose(np.linalg.norm(between, axis=1), cells.facets.distances)


@pytest.mark.parametrize(
    "vectors",
    [[[1, 0], [0.5, 0.9]], [[0, -2], [30, 0.7]], [[1, 0, 0], [0.5, 1, 0], [0.4, 0.5, 0.1]], [[-3]]],
)
def test_transport_on_a_torus(vectors, rng):
    torus = gm.Torus(vectors)
    points = rng.standard_normal((200, torus.dim))
    weights = assert_solves(torus, points).weights
    assert_hessian(torus, points, weights, step=1e-9)


def test_dependent_periods_are_refused():
    with pytest.raises(ValueError, match="dependent"):
        gm.Torus([[1, 2], [2, 4]])
