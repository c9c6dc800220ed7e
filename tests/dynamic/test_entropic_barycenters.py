import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize, minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from small_spaces import draws

import geomot as gm
from geomot import dynamic
from geomot.dynamic import bregman

NODES = np.indices((5, 5)).reshape(2, -1).T
GRID_COSTS = cdist(NODES, NODES, "sqeuclidean")


def by_the_dual(costs, references, weights, reg):
    """Maximise the smooth dual of Cuturi and Peyré (2016) by BFGS."""

    def plans_and_loss(flat):
        potentials = flat.reshape(references.shape)
        logits = (potentials - weights @ potentials)[:, None] - costs / reg
        columns = (references[..., None] * softmax(logits, axis=2)).sum(axis=1)
        return columns, weights @ (references * logsumexp(logits, axis=2)).sum(axis=1)

    def loss(flat):
        columns, value = plans_and_loss(flat)
        return value, (weights[:, None] * (columns - weights @ columns)).ravel()

    found = minimize(loss, np.zeros(references.size), jac=True, tol=1e-11)
    return weights @ plans_and_loss(found.x)[0]


@pytest.mark.parametrize("reg", [10, 0.1, 0.003])
def test_unequal_weights_with_zeros_and_asymmetric_costs(rng, reg):
    costs = rng.random((6, 6))
    references = np.array([[0.5, 0, 0.5, 0, 0, 0], [0, 0.1, 0.2, 0, 0.3, 0.4], np.eye(6)[3]])
    weights = np.array([0.1, 0.6, 0.3])
    found = dynamic.entropic_barycenter(costs, references, weights, reg=reg)
    assert_allclose(found, by_the_dual(costs, references, weights, reg), atol=1e-6)


@pytest.mark.parametrize("reg", [3, 0.05])
@pytest.mark.parametrize("weights", [[1, 0], [0.3, 0.7], [1e-9, 1 - 1e-9]])
def test_unit_masses_give_a_gibbs_measure(weights, reg):
    found = dynamic.entropic_barycenter(GRID_COSTS, np.eye(25)[[1, 23]], weights, reg=reg)
    assert_allclose(found, softmax(weights @ GRID_COSTS[[1, 23]] / -reg), rtol=1e-7, atol=1e-150)


def test_a_tiny_reg_gives_the_linear_program(rng):
    costs, references, weights = rng.random((8, 8)), draws(3, 8), np.array([0.2, 0.3, 0.5])
    rows = np.kron(np.eye(24), np.ones(8))
    columns = np.kron([[1, -1, 0], [1, 0, -1]], np.tile(np.eye(8), 8))
    sides = np.r_[references.ravel(), np.zeros(16)]
    plans = linprog(np.kron(weights, costs.ravel()), A_eq=np.r_[rows, columns], b_eq=sides).x
    found = dynamic.entropic_barycenter(costs, references, weights, reg=1e-11)
    assert_allclose(found, plans[:64].reshape(8, 8).sum(axis=0), atol=1e-8)


def test_units_and_offsets_of_the_costs_do_not_count():
    references = draws(2, 25)
    plain = dynamic.entropic_barycenter(GRID_COSTS, references, [1, 3], reg=0.1)
    moved = dynamic.entropic_barycenter(1e-80 * (GRID_COSTS + 1e4), references, [1, 3], reg=1e-81)
    assert_allclose(moved, plain, atol=1e-9)


@pytest.mark.parametrize("reg", [2, 0.1])
def test_the_derivative_matches_differences(reg):
    problem = GRID_COSTS / reg, draws(3, 25)
    weights, change = np.array([0.4, 0.6, 0]), np.array([-1, 0, 1])
    found, moved = (bregman.couple(*problem, weights + t * change) for t in (0, 1e-5))
    slope = change @ bregman.derivative(*problem, weights, found)
    assert_allclose(slope, (moved.masses - found.masses) / 1e-5, atol=2e-3 * abs(slope).max())


@pytest.mark.parametrize("reg", [2, 0.25, 0.1])
@pytest.mark.parametrize("weights", [[2, 3, 5], [0, 1, 0], [1, 0, 2, 0, 3, 1, 0, 3]])
def test_coordinates_inside_the_simplex_and_on_its_boundary(rng, weights, reg):
    references = rng.dirichlet(np.full(25, 0.3), len(weights))
    middle = dynamic.entropic_barycenter(GRID_COSTS, references, weights, reg=reg)
    found = dynamic.entropic_coordinates(GRID_COSTS, references, middle, reg=reg)
    assert_allclose(found.coordinates, weights / np.sum(weights), atol=1e-4)


def test_coordinates_where_the_barycenter_is_piecewise_constant():
    """Many weights then give the same barycenter, and any of them will do."""
    costs, references = np.random.default_rng(1).random((10, 10)), draws(3, 10)
    middle = dynamic.entropic_barycenter(costs, references, [7, 1, 2], reg=1e-4)
    found = dynamic.entropic_coordinates(costs, references, middle, reg=1e-4)
    again = dynamic.entropic_barycenter(costs, references, found.coordinates, reg=1e-4)
    assert_allclose(again, middle, atol=1e-7)


@pytest.mark.parametrize("target", [[0, 1, 2, 1, 0, 0, 0], [5, 1, 0, 0, 0, 0, 0]])
def test_coordinates_of_a_measure_that_is_no_barycenter(target):
    costs = np.subtract.outer(np.arange(7), np.arange(7)) ** 2

    def residual(share):
        middle = softmax(-(share * costs[1] + (1 - share) * costs[6]) / 3)
        return np.linalg.norm(middle - target / np.sum(target))

    best = minimize_scalar(residual, bounds=(0, 1), options={"xatol": 1e-9})
    found = dynamic.entropic_coordinates(costs, np.eye(7)[[1, 6]], target, reg=3)
    assert_allclose(found.coordinates[0], best.x, atol=1e-4)
    assert_allclose(found.residual, best.fun, rtol=1e-6)


def test_plans_that_miss_their_references_are_refused(monkeypatch):
    monkeypatch.setattr(bregman, "TOL", 0)
    with pytest.raises(gm.ConvergenceError, match="raise reg"):
        dynamic.entropic_barycenter(GRID_COSTS, draws(3, 25), reg=1)


def bumps_on_a_line(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, 48)
    bumps = np.exp(-((x[rng.choice(48, 4, replace=False), None] - x) ** 2) / 0.005)
    return abs(x[:, None] - x), bumps / bumps.sum(axis=1, keepdims=True), rng.dirichlet(np.ones(4))


def test_references_without_weight_do_not_count_beside_a_near_tie():
    costs, references, _ = bumps_on_a_line(0)
    found = dynamic.entropic_barycenter(costs, references, [1 + 2e-6, 0, 0, 1], reg=1e-7)
    alone = dynamic.entropic_barycenter(costs, references[[0, 3]], [1 + 2e-6, 1], reg=1e-7)
    assert_allclose(found, alone, atol=1e-8)


@pytest.mark.parametrize("seed", [0, 3])
def test_coordinates_for_the_distance_on_a_line_give_the_same_median(seed):
    """Without entropy, the barycenter's distribution function is the weighted median of theirs."""
    costs, references, weights = bumps_on_a_line(seed)
    middle = dynamic.entropic_barycenter(costs, references, weights, reg=1e-7)
    found = dynamic.entropic_coordinates(costs, references, middle, reg=1e-7)
    assert found.residual < 1e-8
    distances = abs(references.cumsum(axis=1)[:, None] - references.cumsum(axis=1))
    least = np.tensordot(found.coordinates, distances, 1).min(axis=0).sum()
    reached = found.coordinates @ abs((references - middle).cumsum(axis=1)).sum(axis=1)
    assert_allclose(reached, least, atol=1e-4)
