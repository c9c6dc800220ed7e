import pickle

import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm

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
    "few targets": (RNG.random((3000, 2)), RNG.random((7, 2))),
    "map": (5e6 + RNG.random((200, 2)), 5e6 + RNG.random((200, 2))),
    "many dimensions": (1e-8 * RNG.random((50, 6)), 1e-8 * RNG.random((40, 6))),
}
X, Y = RNG.random((40, 2)), RNG.random((30, 2)) + 0.3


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


def test_the_divergence_of_a_shift():
    assert_allclose(discrete.sinkhorn_divergence(X, X + np.array([3, 4]), reg=0.1), 25)


def test_the_drift_of_a_bridge_is_the_mean_velocity_of_its_paths():
    bridge = discrete.schrodinger_bridge([-1, 1], [-2, 0, 3], sigma=1.5)
    paths = bridge.sample(200_000, 4)[..., 0]
    means, masses, deviation = bridge.marginal(0.25)
    assert_allclose(
        (paths[:, 1] < 0).mean(), masses @ norm.cdf(0, means[:, 0], deviation), atol=4e-3
    )
    errors = (paths[:, -1] - paths[:, 1]) / 0.75 - bridge.drift(paths[:, 1], 0.25)[:, 0]
    assert_allclose([errors.mean(), errors @ paths[:, 1] / len(errors)], 0, atol=0.02)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("w1", 2.5),
        ("bounded_lipschitz", 1),
        ("total_variation", 0.5),
        ("mmd", np.sqrt((1 - np.exp(-0.5)) / 2)),
    ],
)
def test_witnesses(kind, value):
    assert_allclose(discrete.witness([0, 5], [0], kind=kind).value, value)
    found = discrete.witness(4 * X, 4 * Y, kind=kind)
    assert_allclose(found(4 * X).mean() - found(4 * Y).mean(), found.value)
    probes = 20 * X - 5
    if kind != "total_variation":
        assert (pdist(found(probes)[:, None]) <= pdist(probes) + 1e-12).all()
    assert kind == "w1" or abs(found(probes)).max() <= 1


def test_gaussian_maps():
    first, second = np.cov(X.T), np.array([[2, 1], [1, 3]])
    found = discrete.gaussian_map(X.mean(axis=0), first, [1, 2], second)
    assert_allclose(np.cov(found(X).T), second)
    assert_allclose(found(X).mean(axis=0), [1, 2])
    cross = np.sqrt(np.linalg.eigvals(first @ second).real).sum()
    assert_allclose(found.bures**2, np.trace(first + second) - 2 * cross)


def test_a_sampler_gives_the_exact_cells_and_a_pairing():
    shares = np.arange(30)
    found = discrete.from_sampler(lambda n, rng: rng.random((n, 2)), Y, shares)
    exact = gm.transport(gm.Box([0, 0], [1, 1]), Y, shares)
    assert_allclose(found.cost, exact.cost, rtol=0.01)
    assert found.residual < 0.01
    assert (discrete.flow_matching_batch(X, found).targets == exact.cells.locate(X)).mean() > 0.9
    wide = discrete.from_sampler(
        lambda n, rng: rng.normal(size=(n, 20)), RNG.random((50, 20)), n_steps=400
    )
    assert wide.residual < 0.02
    twins = discrete.from_sampler(lambda n, rng: rng.random(n), [1, 2, 1], [1, 2, 3], n_steps=200)
    assert_allclose(twins.masses, np.array([1, 2, 3]) / 6, atol=0.01)


@pytest.mark.parametrize("pairing", ["independent", "minibatch"])
def test_flow_matching_paths_end_at_their_targets(pairing):
    times, points, velocities, targets = discrete.flow_matching_batch(
        X[:30], Y, pairing=pairing, sigma=0.1
    )
    assert_allclose(points + (1 - times[:, None]) * velocities, Y[targets] + 0.1 * X[:30])
    cost = ((X[:30] - Y[targets]) ** 2).sum(axis=1).mean()
    assert np.isclose(cost, discrete.solve(X[:30], Y).cost) == (pairing == "minibatch")


@pytest.mark.parametrize("name", CLOUDS)
def test_partitions_are_balanced(name):
    x, rng = CLOUDS[name][0], np.random.default_rng(1)
    even = gm.partition(x, 7)
    assert np.ptp(np.bincount(even.labels, minlength=7)) <= 1
    masses, shares = rng.random(len(x)) ** 8 * (rng.random(len(x)) > 0.1), np.arange(12)
    found = gm.partition(x, shares, masses=masses)
    assert_allclose(found.totals, np.bincount(found.labels, masses, 12))
    assert abs(found.totals - shares / 66 * masses.sum()).max() <= masses.max()
    assert found.totals[0] == 0


def test_partitions_are_compact():
    assert gm.partition(RNG.random((5000, 2)), 25).cost * 25 < 0.17  # Squares give 1/6.
    assert_array_equal(np.sort(gm.partition(X, 40).labels), np.arange(40))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: discrete.solve(X), "either x and y"),
        (lambda: discrete.solve(X, [1, 2]), r"y has shape \(2,\)"),
        (lambda: discrete.solve(cost_matrix=[[np.nan]]), r"cost_matrix\[0, 0\] is nan"),
        (lambda: discrete.solve(np.zeros(10**6), np.zeros(10**6), reg=1), "the cost matrix has"),
        (lambda: discrete.gaussian_map([0], [[0]], [0], [[1]]), "cov_a must be"),
        (lambda: gm.partition(X, 41), "at most the 40 points"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("p", [1, 1.5, 3])
def test_a_plan_on_a_line_has_feasible_potentials(p, rng):
    x, y = rng.integers(0, 9, 40) / 3, rng.normal(size=25)
    a, b = rng.integers(0, 3, 40), rng.integers(0, 3, 25)
    found, costs = gm.discrete.solve(x, y, a, b, p=p), abs(x[:, None] - y) ** p
    assert_allclose([found.cost, found.dual_value], ot.emd2(a / a.sum(), b / b.sum(), costs))
    assert (np.add.outer(*found.potentials) <= costs + 1e-12).all()


def test_batches_differ_without_a_seed_and_repeat(rng):
    first, second, data = rng.normal(size=(3, 8, 2))
    times = [gm.discrete.flow_matching_batch(noise, data).times for noise in (first, second, first)]
    assert (times[0] != times[1]).all()
    assert (times[0] == times[2]).all()
