import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import geomot as gm
from geomot import discrete

RNG = np.random.default_rng(1)
X, Y = np.split(np.random.default_rng(0).random((70, 2)), [40])
Y = Y + 0.3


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


def square(count, rng):
    return rng.random((count, 2))


@pytest.mark.parametrize("width", [1e-1, 1e-3, 1e-6])
def test_clusters_get_their_shares(width, rng):
    """The areas of the cells are measured exactly."""
    clusters = np.arange(5).repeat([30, 15, 8, 5, 2])
    points = rng.random((5, 2))[clusters] + width * rng.normal(size=(60, 2))
    found = discrete.from_sampler(square, points, n_steps=400)
    areas = gm.power_diagram(gm.Box([0, 0], [1, 1]), points, found.weights).masses
    assert found.converged
    assert_allclose(np.bincount(clusters, areas), np.bincount(clusters) / 60, atol=0.004)
    assert_allclose(areas, 1 / 60, rtol=0.1)


@pytest.mark.parametrize("kind", ["gaps", "thin", "far", "small batches", "many points"])
def test_awkward_densities_are_divided(kind, monkeypatch, rng):
    def sampler(count, rng):
        x = square(count, rng)
        return {"gaps": x + 30 * (x > 0.4), "thin": x * [1, 1e-5], "far": x - 1e9}.get(kind, x)

    points = Y
    if kind == "many points":
        monkeypatch.setattr(discrete.ascent, "MOST_DENSE", 20)
        points = rng.normal(size=(3, 6)).repeat([20, 7, 3], axis=0) + 1e-3 * rng.random((30, 6))
        sampler = lambda count, rng: rng.normal(size=(count, 6))  # noqa: E731
    steps, size = (4000, 32) if kind == "small batches" else (400, 1024)
    found = discrete.from_sampler(sampler, points, n_steps=steps, batch_size=size)
    owners = pickle.loads(pickle.dumps(found)).locate(sampler(200_000, rng))
    assert found.converged
    assert_allclose(np.bincount(owners) / len(owners), 1 / 30, rtol=0.1)


def test_the_weights_give_the_located_cells():
    found = discrete.from_sampler(square, Y, np.arange(30), n_steps=20)
    assert_array_equal((cdist(X, Y, "sqeuclidean") - found.weights).argmin(axis=1), found.locate(X))


def test_one_point_takes_everything():
    assert_allclose(discrete.from_sampler(square, [[0, 0]], n_steps=200).cost, 2 / 3, rtol=0.01)


def test_atoms_that_cannot_be_divided_do_not_converge():
    found = discrete.from_sampler(lambda n, rng: rng.integers(0, 2, n), [0, 1], [1, 3], n_steps=40)
    assert not found.converged
    assert_allclose(found.residual, 0.25, atol=0.02)


@pytest.mark.parametrize("pairing", ["independent", "minibatch"])
def test_flow_matching_paths_end_at_their_targets(pairing):
    times, points, velocities, targets = discrete.flow_matching_batch(
        X[:30], Y, pairing=pairing, sigma=0.1
    )
    assert_allclose(points + (1 - times[:, None]) * velocities, Y[targets] + 0.1 * X[:30])
    cost = ((X[:30] - Y[targets]) ** 2).sum(axis=1).mean()
    assert np.isclose(cost, discrete.solve(X[:30], Y).cost) == (pairing == "minibatch")


def test_batches_differ_without_a_seed_and_repeat(rng):
    first, second, data = rng.normal(size=(3, 8, 2))
    times = [gm.discrete.flow_matching_batch(noise, data).times for noise in (first, second, first)]
    assert (times[0] != times[1]).all()
    assert (times[0] == times[2]).all()


def test_few_samples_for_each_cell_in_many_dimensions(rng):
    points = rng.random((60, 10))
    found = discrete.from_sampler(lambda n, rng: rng.random((n, 10)), points, batch_size=200)
    assert found.converged
    assert_allclose(
        np.bincount(found.locate(rng.random((200_000, 10)))) / 200_000, 1 / 60, rtol=0.15
    )
