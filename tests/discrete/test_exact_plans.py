import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist

import geomot as gm
from geomot import discrete

RNG = np.random.default_rng(0)
LATTICE = np.indices((15, 15)).reshape(2, -1).T
CLOUDS = {
    "plane": (RNG.random((400, 2)), RNG.normal(3, 2, (330, 2))),
    "space": (RNG.normal(size=(300, 3)), RNG.random((300, 3)) ** 3),
    "line": (RNG.random((300, 1)), RNG.normal(size=(200, 1))),
    "lattice": (LATTICE, LATTICE[::-1] // 2),
    "same": (LATTICE, LATTICE),
    "one place": (np.zeros((90, 2)), np.zeros((90, 2))),
    "copies": (RNG.integers(3, size=(900, 2)), RNG.integers(4, size=(800, 2)) / 2),
    "few sources": (RNG.random((3, 3)), RNG.random((4000, 3))),
    "wide matrix": (RNG.random((5, 9)), RNG.random((700, 9))),
    "unlike clouds": (RNG.random((300, 12)), RNG.normal(size=(301, 12)) * np.arange(12)),
    "few targets": (RNG.random((3000, 2)), RNG.random((7, 2))),
    "map": (5e6 + RNG.random((200, 2)), 5e6 + RNG.random((200, 2))),
    "many dimensions": (1e-8 * RNG.random((50, 6)), 1e-8 * RNG.random((40, 6))),
}
PATHS = [(1, 1), (1, 6), (1, 0.5), (2, 2), (3, 2), (5, 2), (2, 6)]


def least_mean(costs):
    """The optimum for equal masses, as an assignment among copies of the points."""
    size = np.lcm(*costs.shape)
    copies = costs.repeat(size // len(costs), axis=0).repeat(size // costs.shape[1], axis=1)
    return copies[linear_sum_assignment(copies)].mean()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", CLOUDS)
def test_exact_plans_carry_a_proof(name, weighted):
    x, y = CLOUDS[name]
    a, b = (np.arange(len(each)) % 5 if weighted else np.ones(len(each)) for each in (x, y))
    a, b, costs = a / a.sum(), b / b.sum(), cdist(x, y, "sqeuclidean")
    result = pickle.loads(pickle.dumps(discrete.solve(x, y, a, b)))
    (f, g), slack = result.potentials, 1e-11 * costs.max() + 1e-300
    assert_allclose(result.plan.sum(axis=1), a, atol=1e-14)
    assert_allclose(result.plan.sum(axis=0), b, atol=1e-14)
    assert (f[:, None] + g <= costs + slack).all()
    assert_allclose([(result.plan * costs).sum(), a @ f + b @ g], result.cost, atol=slack)
    points, masses = result.interpolate(0.25)
    assert_allclose(masses @ points, 0.75 * a @ x + 0.25 * b @ y)


@pytest.mark.parametrize("p", [1, 1.5, 3])
def test_a_plan_on_a_line_has_feasible_potentials(p, rng):
    x, y = rng.integers(0, 9, 40) / 3, rng.normal(size=25)
    a, b = rng.integers(0, 3, 40), rng.integers(0, 3, 25)
    found, costs = gm.discrete.solve(x, y, a, b, p=p), abs(x[:, None] - y) ** p
    f, g = found.potentials
    sums = np.r_[np.eye(40).repeat(25, axis=1), np.tile(np.eye(25), 40)]
    right = linprog(costs.ravel(), A_eq=sums, b_eq=np.r_[a / a.sum(), b / b.sum()]).fun
    assert_allclose([found.cost, a @ f / a.sum() + b @ g / b.sum()], right)
    assert (np.add.outer(*found.potentials) <= costs + 1e-12).all()


@pytest.mark.parametrize(("dim", "p"), PATHS)
@pytest.mark.parametrize("m", [120, 80])
@pytest.mark.parametrize("kind", ["outliers", "clusters", "one crosses", "decades", "nearly equal"])
def test_costs_that_span_many_decades(kind, m, dim, p, rng):
    x, y = rng.random((120, dim)), rng.random((m, dim))
    if kind == "outliers":
        x[:3] = y[: m // 40] = -1e9
    elif kind == "decades":
        x, y = (
            (1 + x) * np.geomspace(1e-9, 1e9, 120)[:, None],
            y * np.geomspace(1e-9, 1e9, m)[:, None],
        )
    elif kind == "nearly equal":
        x, y = x[:40].repeat(3, axis=0), x[:40].repeat(m // 40, axis=0) + 1e-9 * y
    else:
        x[60:] += 1e7
        y[m // 2 + (kind == "one crosses") :] += 1e7
    found, costs = discrete.solve(x, y, p=p), cdist(x, y) ** p
    f, g = found.potentials
    assert_allclose([found.cost, f.mean() + g.mean()], least_mean(costs), rtol=2e-9)
    assert 0 <= found.gap <= 1e-9 * found.cost
    assert_allclose(found.plan.sum(axis=0), 1 / m, rtol=1e-12)
    assert (f[:, None] + g - costs <= 1e-9 * (found.cost + costs + abs(f[:, None]))).all()


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_a_pair_that_makes_up_the_cost_leaves_the_others_optimal(dim, rng):
    x, y = rng.random((2, 200, dim))
    y[0] = 1e7
    rows, columns = discrete.solve(x, y).plan[:, 1:].nonzero()
    costs = cdist(x[rows], y[1:], "sqeuclidean")
    assert_allclose(costs[np.arange(199), columns].mean(), least_mean(costs))


@pytest.mark.parametrize("dim", [2, 3, 10, 64])
def test_equal_masses_give_scipys_assignment(dim, rng):
    x, y = rng.random((2, 700, dim))
    rows, columns = discrete.solve(x, y).plan.nonzero()
    assert_array_equal([rows, columns], linear_sum_assignment(cdist(x, y, "sqeuclidean")))


def test_copies_of_points_are_not_split(rng):
    x, y = rng.integers(5, size=(2, 20_000, 2))
    assert discrete.solve(x, y).plan.nnz == len(x)


def test_an_outlier_needs_no_dense_matrix(monkeypatch, rng):
    monkeypatch.delattr(discrete.plans, "dense_plan")
    x, y = rng.random((2, 1000, 2))
    x[0] = y[0] = 1e8
    assert_allclose(discrete.solve(x, y).cost, least_mean(cdist(x, y, "sqeuclidean")))


@pytest.mark.parametrize("dim", [2, 5])
def test_moving_a_cloud_far_away_keeps_the_plan(dim, rng):
    x, y = rng.integers(0, 2**20, (2, 100, dim)) / 2**20
    found, costs = discrete.solve(x, y + 2**27), cdist(x, y + 2**27, "sqeuclidean")
    near = cdist(x, y, "sqeuclidean")
    assert_allclose((found.plan * near).sum(), least_mean(near))
    assert_allclose(found.cost, (found.plan * costs).sum(), rtol=1e-14)
    assert_allclose(np.add.outer(*found.potentials), costs, rtol=1e-14)


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("mass", [1e-12, 1e-30])
def test_a_light_point_far_away_is_paid_for(mass, dim, rng):
    y = rng.random((90, dim))
    x = np.r_[y, np.full((1, dim), 1e20)]
    found = discrete.solve(x, y, [1 / 90] * 90 + [mass])
    assert_allclose(found.cost, mass * dim * 1e40, rtol=1e-9)


@pytest.mark.parametrize("forbidden", [1e15, 1e300, np.inf])
@pytest.mark.parametrize("shift", [0, -5])
def test_forbidden_pairs_are_avoided(forbidden, shift, rng):
    costs = np.where(rng.random((60, 40)) < 0.5, np.inf, rng.random((60, 40)) + shift)
    found = discrete.solve(cost_matrix=np.minimum(costs, forbidden))
    assert_allclose([found.cost, sum(map(np.mean, found.potentials))], least_mean(costs))


@pytest.mark.parametrize("reg", [None, 0.1])
def test_rounded_and_zero_masses_need_no_forbidden_pair(reg):
    costs = [[1, np.inf], [2, np.inf], [np.inf, 3], [np.inf, np.inf]]
    found = discrete.solve(a=[0.1, 0.2, 0.7, 0], b=[0.3, 0.7], cost_matrix=costs, reg=reg)
    assert_allclose(found.cost, 2.6)


def test_an_open_gap_is_refused(monkeypatch, rng):
    monkeypatch.setattr(discrete.exact, "MAX_ROUNDS", 1)
    monkeypatch.setattr(discrete.dense, "_is_violated", lambda *_: False)
    with pytest.raises(gm.ConvergenceError, match="duality gap") as error:
        discrete.solve(cost_matrix=cdist(*rng.random((2, 400, 2)) * [[[1]], [[9]]]))
    assert not error.value.result.converged


@pytest.mark.parametrize("reg", [None, 1])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1]}, "either x and y"),
        ({"x": [[1, 2]], "y": [1, 2]}, r"y has shape \(2,\)"),
        ({"cost_matrix": [[np.nan]]}, r"cost_matrix\[0, 0\] is nan"),
        ({"cost_matrix": [[np.inf, -np.inf]]}, r"cost_matrix\[0, 1\] is -inf"),
        ({"cost_matrix": [[1, np.inf]]}, "fill a row or column"),
        ({"cost_matrix": [[1, np.inf], [1, 1]], "a": [3, 1]}, "0.25 of the mass cannot"),
        ({"x": np.zeros(10**6), "y": np.zeros(10**6), "p": 0.5}, "the cost matrix has"),
    ],
)
def test_bad_input_is_named(arguments, message, reg):
    with pytest.raises(ValueError, match=message):
        discrete.solve(**arguments, reg=reg)


def test_light_points_at_the_ends_of_a_line_leave_the_potentials_their_digits():
    a = np.array([1e-40, 0.5, 0.5, 1e-40])
    found = discrete.solve([-1e9, 0.1, 1.2, 1e9], [0, 1], a)
    assert_allclose([found.cost, a @ found.potentials[0] + found.potentials[1].mean()], 0.025)
