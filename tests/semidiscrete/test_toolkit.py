"""The other methods, gradients and interpolation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_solves, unit_box
from scipy.optimize import minimize
from shapes import ARCHIPELAGO, doughnut

import geomot as gm

CASES = {
    "line": (gm.Grid([1, 2, 4], unit_box(1)), 1),
    "square": (unit_box(2), 1),
    "torus": (unit_box(3, True), 1),
    "islands": (gm.Region(ARCHIPELAGO), 1),
    "surface": (gm.Surface(doughnut()), 1),
    "partial": (gm.Grid([[1, 2], [3, 4]], unit_box(2)), 0.6),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("method", ["lbfgs", "ascent"])
def test_every_method_finds_the_same_answer(name, method, rng):
    domain, fill = CASES[name]
    points, shares = rng.random((60, domain.dim)), rng.uniform(0.1, 1, 60)
    result = assert_solves(domain, points, shares, fill=fill, method=method)
    assert_allclose(result.cost, gm.transport(domain, points, shares, fill=fill).cost, rtol=1e-5)


def test_the_methods_rank_as_expected(rng):
    points = rng.random((400, 2))
    steps = [
        gm.transport(unit_box(2), points, method=m).n_iter for m in ("newton", "lbfgs", "ascent")
    ]
    assert 5 * steps[0] < steps[1] < steps[2]


@pytest.mark.parametrize("name", CASES)
def test_gradient_against_finite_differences(name, rng):
    domain, fill = CASES[name]
    points, shares = rng.uniform(-0.2, 1.2, (12, domain.dim)), rng.uniform(1, 5, 12)
    gradient = gm.transport(domain, points, shares, fill=fill, tol=1e-11).gradient
    for dp, ds in ((rng.standard_normal(points.shape), 0), (0, rng.standard_normal(12))):
        ahead, behind = (
            gm.transport(domain, points + h * dp, shares + h * ds, fill=fill, tol=1e-11).cost
            for h in (1e-5, -1e-5)
        )
        expected = (gradient.points * dp).sum() + (gradient.shares * ds).sum()
        assert_allclose((ahead - behind) / 2e-5, expected, rtol=1e-4)


@pytest.mark.parametrize("name", ["line", "square", "islands"])
def test_gradient_at_a_zero_share(name, rng):
    domain = CASES[name][0]
    points, shares = rng.uniform(-0.5, 1.5, (6, domain.dim)), np.r_[0, np.ones(5)]
    at_zero = gm.transport(domain, points, shares, tol=1e-11).gradient
    shares[0] = 1e-8
    assert_allclose(at_zero.shares, gm.transport(domain, points, shares).gradient.shares, atol=1e-4)


def test_the_cost_serves_as_a_loss(rng):
    def loss(x):
        result = gm.transport(unit_box(2), x.reshape(-1, 2), tol=1e-10)
        return result.cost, result.gradient.points.ravel()

    assert_allclose(minimize(loss, rng.random(8), jac=True, tol=1e-9).fun, 1 / 24, rtol=1e-7)


@pytest.mark.parametrize("name", ["square", "islands"])
def test_interpolated_cells_shrink_toward_their_points(name, rng):
    result = gm.transport(CASES[name][0], rng.uniform(-1, 2, (15, 2)))
    mesh = result.interpolate(0.25)
    for row in range(15):
        cell = mesh.cell(row)
        assert_allclose(cell.area, 0.75**2 * result.cells.volumes[row])
        assert_allclose(
            cell.centroid[:2], 0.75 * result.cells.centroids[row] + 0.25 * result.points[row]
        )
