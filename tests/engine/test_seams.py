"""A new density and a new backend, which exist only here, work with the solvers as they are."""

import pickle
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    assert_hessian,
    assert_moments,
    assert_solves,
    box_planes,
    cells_in_pieces,
    row,
    unit_box,
)

import geomot as gm
from geomot import _core
from geomot._base.resources import thread_count
from geomot._engine import Backend, Density, Frame
from geomot._linalg.laplacian import LinearSolution


class RampDensity(Density):
    """The density ``slope * x`` on the unit square."""

    frame = Frame.between(np.zeros(2), np.ones(2))

    def __init__(self, slope):
        self.mass = slope / 2
        self.unit = slope

    @cached_property
    def integrator(self):
        triangles = np.array([[[0.0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]])
        return _core.Elements2(triangles, triangles[..., 0].copy(), thread_count())

    def sample(self, count, rng, power=1.0):
        return rng.random((count, 2)) ** [1 / (power + 1), 1]


@dataclass(frozen=True, eq=False)
class Ramp(gm.Domain):
    slope: float

    def _make_density(self):
        return RampDensity(self.slope)


def test_a_new_density_has_the_cells_and_the_hessian_of_brute_force(rng):
    points, weights = rng.random((12, 2)), 0.02 * rng.random(12)
    square = box_planes([0, 0], [1, 1]), lambda x: 6 * x[:, 0]
    cells = gm.power_diagram(Ramp(6), points, weights)
    assert_moments(cells, cells_in_pieces([square], points, weights))
    assert_hessian(Ramp(6), points, weights)


def test_transport_cuts_a_new_density_at_its_quantiles():
    plan = gm.transport(Ramp(6), row(0.1, 0.2, 0.3, 0.4), tol=1e-10)
    cells = pickle.loads(pickle.dumps(plan)).cells
    assert_allclose(cells.masses, 3 / 4)
    assert_allclose(cells.volumes.cumsum(), np.sqrt([1 / 4, 2 / 4, 3 / 4, 1]))
    assert_allclose([shape.area for shape in cells.to_shapely()], cells.volumes)
    assert cells.locate(row(0.49, 0.51, 0.99)).tolist() == [0, 1, 3]


def test_transport_to_many_points_in_and_round_a_new_density(rng):
    assert_solves(Ramp(6), rng.uniform(-1, 2, (500, 2)), rng.uniform(1, 10, 500))


@pytest.mark.parametrize("equal_mass", [False, True])
def test_quantize_takes_a_new_density(equal_mass):
    one = gm.quantize(Ramp(6), 1, equal_mass=equal_mass)
    assert_allclose(one.points, [[2 / 3, 1 / 2]])
    assert_allclose(one.cost, 1 / 18 + 1 / 12)

    many = gm.quantize(Ramp(6), 300, equal_mass=equal_mass)
    assert many.converged
    # Points of equal mass follow the density, and free ones its square root (Zador).
    expected = 1 / 4 if equal_mass else 0.5**1.5
    assert_allclose((many.points[:, 0] < 0.5).mean(), expected, atol=0.04)


def test_a_new_density_is_refused_what_it_does_not_offer():
    with pytest.raises(ValueError, match="fill below 1 is not available"):
        gm.transport(Ramp(6), row(0.1, 0.2), fill=0.5)


@dataclass(frozen=True)
class DenseBackend(Backend):
    """Solves linear systems with NumPy, and notes their sizes."""

    sizes: list = field(default_factory=list)

    def solve(self, matrix, rhs, bounds):
        self.sizes.append(len(rhs))
        dense = matrix.to_sparse(np.arange(len(rhs)), len(rhs)).toarray().astype(float)
        return LinearSolution(np.linalg.lstsq(dense, rhs, rcond=1e-6)[0], is_accurate=True)


@pytest.fixture
def backend(monkeypatch):
    """Give every engine a `DenseBackend`, and take away the solver that it replaces."""
    backend = DenseBackend()
    monkeypatch.setattr("geomot.domains.base.Backend", lambda: backend)
    monkeypatch.delattr(_core.Multigrid, "solve")
    return backend


def test_a_backend_sees_one_linear_solve_for_each_newton_step(backend, rng):
    plan = assert_solves(unit_box(2), rng.random((30, 2)), init=np.zeros(30))
    assert plan.n_iter > 2
    assert backend.sizes == [30] * plan.n_iter


def test_a_backend_sees_the_coarse_levels_of_a_start(backend, rng):
    assert_solves(Ramp(6), rng.random((64, 2)) ** 3)
    assert {16, 64} <= set(backend.sizes)


def test_a_backend_sees_the_solves_within_quantize(backend):
    result = gm.quantize(unit_box(2), 20, equal_mass=True)
    assert_allclose(result.cells.masses, 1 / 20, rtol=1e-6)
    assert len(backend.sizes) > 2
