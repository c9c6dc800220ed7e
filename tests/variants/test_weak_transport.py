import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, linprog, minimize, minimize_scalar
from scipy.special import logsumexp

from geomot import ConvergenceError, discrete, variants

X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 40, 6))


@pytest.mark.parametrize("unnormalized", [False, True])
@pytest.mark.parametrize("rho", [0.5, -1])
def test_no_plan_beats_the_weak_one_at_its_own_wages(rho, unnormalized):
    firms, workers = (
        np.c_[s, 1 - s] for s in (np.linspace(0.3, 0.7, 5), np.linspace(0, 1, 8) ** 2)
    )
    found = variants.weak_transport(
        firms, workers, production=variants.ces(rho), unnormalized=unnormalized
    )
    assert_allclose(found.plan.sum(axis=0), 1 / 8, atol=1e-7)
    assert np.allclose(found.sizes, 1) != unnormalized
    z = found.skills.clip(1e-12)
    outputs = (firms * z**rho).sum(axis=1) ** (1 / rho)
    assert_allclose(outputs.mean(), found.value, rtol=1e-6)
    # Production is concave and homogeneous, so its tangents bound the output of every plan.
    wages = (firms * (z / outputs[:, None]) ** (rho - 1)) @ workers.T
    if unnormalized:
        bound = wages[found.sizes > 1e-4].max(axis=0).mean()
    else:
        bound = -discrete.solve(cost_matrix=-wages).cost
    assert_allclose(bound, found.value, rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_weak_transport_does_not_depend_on_units(scale):
    x, y, production = abs(X[:9, :2]), abs(Y[:9, :2]), variants.ces(0.5)
    plain = variants.weak_transport(x, y, production=production).value
    scaled = variants.weak_transport(scale * x, scale * y, production=production).value
    assert_allclose(scaled, scale**3 * plain, rtol=1e-6)


@pytest.mark.parametrize("rho", [0.9999, 0.02, 1e-6, -1e-6, -0.05, -0.2, -30])
def test_ces_throughout_its_range(rho):
    """With two firms and two workers, one number settles the plan."""
    firms = np.array([[0.25, 0.75], [0.625, 0.375]])
    workers = np.array([[1, 0.2], [0.3, 0.9]])

    def output(t):
        skills = np.array([[t, 1 - t], [1 - t, t]]) @ workers
        return np.mean((firms * skills**rho).sum(axis=1) ** (1 / rho))

    best = minimize_scalar(lambda t: -output(t), bounds=(0, 1), options={"xatol": 1e-10})
    factor = 3 if abs(rho) > 0.01 else 1
    found = variants.weak_transport(factor * firms, workers, production=variants.ces(rho))
    assert_allclose(found.value, -best.fun * factor ** (1 / rho), rtol=1e-7)


@pytest.mark.parametrize("unnormalized", [False, True])
@pytest.mark.parametrize(
    "production", [variants.ces(-1e12), lambda x, z: cp.min(z[np.flatnonzero(x)])]
)
def test_leontief_production_is_a_linear_program(production, unnormalized):
    firms = np.array([[1, 1, 0], [0, 1, 1], [1, 1, 1]])
    workers = abs(Y[:4, :3])
    needs = np.c_[-np.kron(np.eye(3), workers.T), np.eye(3).repeat(3, axis=0)][firms.ravel() > 0]
    sums = np.r_[np.tile(np.eye(4), 3), np.eye(3).repeat(4, axis=1)][: 4 if unnormalized else 7]
    best = linprog(
        -np.r_[np.zeros(12), np.ones(3)],
        A_ub=needs,
        b_ub=np.zeros(len(needs)),
        A_eq=np.pad(sums, ((0, 0), (0, 3))),
        b_eq=np.repeat([1 / 4, 1 / 3], [4, 3])[: len(sums)],
    )
    found = variants.weak_transport(
        firms, workers, production=production, unnormalized=unnormalized
    )
    assert_allclose(found.value, -best.fun, rtol=1e-6)


@pytest.mark.parametrize(("rho", "value"), [(0.5, 2), (-1, 1)])
def test_a_skill_that_nobody_has(rho, value):
    workers, masses = [[2, 0], [0, 5]], [1, 0]
    found = variants.weak_transport(
        [[1, 0], [1, 1]], workers, b=masses, production=variants.ces(rho)
    )
    assert_allclose(found.value, value)


def test_a_production_of_ones_own_agrees_with_ces():
    firms, workers = abs(X[:4, :3]), abs(Y[:5, :3])
    half = variants.ces(0.5)
    doubled = variants.weak_transport(firms, workers, production=lambda x, z: 2 * half(x, z))
    plain = variants.weak_transport(firms, workers, production=half)
    assert_allclose(doubled.value, 2 * plain.value, rtol=1e-6)


def test_a_conic_answer_that_misses_the_optimum_is_refused():
    """As a cone, this production has coefficients that span many decades."""
    firms, workers = abs(X[:4, :3]) + 0.05, abs(Y[:5, :3])
    with pytest.raises(ConvergenceError):
        variants.weak_transport(firms, workers, production=lambda x, z: variants.ces(-0.05)(x, z))


def specialists(seed):
    """Each worker has one skill, and the masses span many decades."""
    rng = np.random.default_rng(seed)
    firms = rng.dirichlet(np.full(4, 0.3), 20)
    workers = np.eye(4)[np.arange(25) % 4] * rng.lognormal(0, 2, (25, 1))
    return firms, workers, rng.random(20) ** 4, rng.random(25) ** 4


@pytest.mark.parametrize("rho", [-5, -100])
def test_specialists_in_firms_of_any_size_reach_the_dual_optimum(rho):
    """The dual has a price for each skill, at which no firm makes a unit for less than 1."""
    firms, workers, a, b = specialists(3)
    supply = b @ workers / b.sum()
    # In the powers q = price**s, with s = rho / (rho - 1), those constraints are linear.
    needs = firms ** (1 / (1 - rho))
    exponent = (rho - 1) / rho
    dual = minimize(
        lambda q: supply @ q**exponent / supply.min(),
        np.ones(4),
        jac=lambda q: exponent * supply * q ** (exponent - 1) / supply.min(),
        method="SLSQP",
        bounds=[(0, None)] * 4,
        constraints=LinearConstraint(needs, lb=1),
        tol=1e-13,
    )
    found = variants.weak_transport(
        firms, workers, a, b, production=variants.ces(rho), unnormalized=True
    )
    assert_allclose(found.value, dual.fun * supply.min(), rtol=1e-6)


@pytest.mark.parametrize("rho", [-5, -100])
def test_specialists_in_firms_of_fixed_sizes_make_the_certified_output(rho):
    firms, workers, a, b = specialists(4)
    found = variants.weak_transport(firms, workers, a, b, production=variants.ces(rho))
    assert_allclose(found.plan.sum(axis=1), a / a.sum(), atol=1e-14)
    assert_allclose(found.plan.sum(axis=0), b / b.sum(), atol=1e-14)
    outputs = np.exp(logsumexp(rho * np.log(found.skills), b=firms, axis=1) / rho)
    assert_allclose(found.value, outputs @ a / a.sum(), rtol=1e-9)
