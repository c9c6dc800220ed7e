import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, rel_entr
from scipy.stats import norm

import geomot as gm
from geomot import discrete

X, Y = np.split(np.random.default_rng(0).random((70, 2)), [40])
Y = Y + 0.3


@pytest.mark.parametrize("reg", [1, 1e-2, 1e-4, 1e-6])
def test_entropic_plans_stay_finite_and_near_the_exact_one(reg):
    b = np.arange(30) / 435
    result, exact = discrete.solve(X, Y, None, b, reg=reg), discrete.solve(X, Y, None, b)
    assert_allclose(result.plan.sum(axis=0), b, atol=1e-8)
    assert exact.cost - 1e-7 <= result.cost <= exact.cost + reg * np.log(30)
    (f, g), costs = result.potentials, cdist(X, Y, "sqeuclidean")
    assert_allclose(discrete.c_transform(g, costs, b, reg=reg), f)
    if reg >= 1e-2:
        assert_allclose(result.plan[:, 1:], ot.sinkhorn([], b[1:], costs[:, 1:], reg), atol=1e-7)


def hard_problem(name, rng):
    places = np.linspace(0, 1, 60)
    costs, a, b = (places[:, None] - places) ** 2, np.ones(60), np.ones(60)
    if name == "thin tails":
        a, b = norm.pdf(places, 0.3, 0.05), norm.pdf(places, 0.4, 0.02)
    elif name == "zeros":
        a, b = rng.dirichlet([0.05] * 60, 2) * (rng.random((2, 60)) < 0.7)
    elif name == "few rows":
        costs, a = costs[::12], a[::12]
    elif name == "decades":
        costs = 10 ** rng.uniform(-10, 10, (60, 60))
    elif name == "one plan":
        costs = np.where(np.tri(60) > 0, costs, np.inf)
    else:
        costs = np.where(rng.random((60, 60)) < 0.5, float(name), rng.random((60, 60)))
    return costs, a / a.sum(), b / b.sum()


@pytest.mark.parametrize("reg", [1e-2, 1e-5, 1e-12])
@pytest.mark.parametrize(
    "name", ["thin tails", "zeros", "few rows", "decades", "one plan", "1e300", "inf"]
)
def test_a_small_reg_closes_the_duality_gap(name, reg, rng):
    costs, a, b = hard_problem(name, rng)
    found = discrete.solve(a=a, b=b, cost_matrix=costs, reg=reg)
    assert_allclose(found.plan.sum(axis=1), a, atol=1e-14)
    assert_allclose(found.plan.sum(axis=0), b, atol=1e-8)
    used = found.plan > 0
    primal = found.plan[used] @ costs[used] + reg * rel_entr(found.plan, np.outer(a, b)).sum()
    g = found.potentials[1][b > 0]
    with np.errstate(over="ignore"):
        f = -reg * logsumexp((g - costs[:, b > 0]) / reg, b=b[b > 0], axis=1)
    assert_allclose([a @ f + b[b > 0] @ g, found.dual_value], primal, atol=1e-8)


def test_a_linear_solve_that_misses_its_bound_is_replaced(monkeypatch):
    monkeypatch.setattr(discrete.sinkhorn, "MAX_CG_STEPS", 1)
    right = ot.sinkhorn([], [], cdist(X, Y, "sqeuclidean"), 0.01)
    assert_allclose(discrete.solve(X, Y, reg=0.01).plan, right, atol=1e-8)


def test_a_missed_tolerance_is_refused():
    with pytest.raises(gm.ConvergenceError, match="tol=1e-30"):
        discrete.solve(X, Y, reg=1, tol=1e-30)


def test_the_divergence_of_a_shift():
    assert_allclose(discrete.sinkhorn_divergence(X, X + np.array([3, 4]), reg=0.1), 25)


@pytest.mark.parametrize("p", [0.5, 1, 2, 4])
@pytest.mark.parametrize("reg", [1e9, 1e30])
def test_a_huge_reg_gives_the_energy_distance(p, reg):
    x, y = 2 * X - X.mean(axis=0), X
    across, first, second = ((cdist(u, v) ** p).mean() for u, v in ((x, y), (x, x), (y, y)))
    found = discrete.sinkhorn_divergence(x, y, reg=reg, p=p)
    assert_allclose(found, across - (first + second) / 2, atol=1e-8)


def test_a_shared_outlier_only_scales_the_divergence():
    """It never trades mass, so the entropy that it adds cancels."""
    x, y = (np.r_[each[:30], [[1e8, 0]]] for each in (X, Y))
    right = discrete.sinkhorn_divergence(X[:30], Y, reg=0.05) * 30 / 31
    assert_allclose(discrete.sinkhorn_divergence(x, y, reg=0.05), right)


@pytest.mark.parametrize(
    ("reg", "right"),
    [(None, 1), (1e-310, 1), (1, -np.log((np.exp(-1) + np.exp(-3)) / 2)), (1e20, 2)],
)
def test_c_transforms_run_from_the_least_to_the_mean(reg, right):
    assert_allclose(discrete.c_transform([1, 0], [[2, 3]], reg=reg), right)
    assert_allclose(discrete.c_transform([1, 0], [[2, np.inf]], [1, 0], reg=reg), 1)


def test_the_drift_of_a_bridge_is_the_mean_velocity_of_its_paths():
    bridge = discrete.schrodinger_bridge([-1, 1], [-2, 0, 3], sigma=1.5)
    paths = bridge.sample(200_000, 4)[..., 0]
    means, masses, deviation = bridge.marginal(0.25)
    assert_allclose(
        (paths[:, 1] < 0).mean(), masses @ norm.cdf(0, means[:, 0], deviation), atol=4e-3
    )
    errors = (paths[:, -1] - paths[:, 1]) / 0.75 - bridge.drift(paths[:, 1], 0.25)[:, 0]
    assert_allclose([errors.mean(), errors @ paths[:, 1] / len(errors)], 0, atol=0.02)


@pytest.mark.parametrize("sigma", [1e-8, 1e-2])
def test_a_quiet_bridge_follows_the_sorted_plan(sigma):
    bridge = discrete.schrodinger_bridge([0, 1, 2], [9, 4, 6, 1e9], b=[1, 1, 1, 0], sigma=sigma)
    assert_allclose(bridge.drift([2, 3.5, 5.5], 0.5), [[4], [5], [7]])
