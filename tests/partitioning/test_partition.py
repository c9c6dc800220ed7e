import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import geomot as gm

RNG = np.random.default_rng(0)
CLOUDS = {
    "plane": RNG.random((400, 2)),
    "space": RNG.normal(size=(300, 3)),
    "line": RNG.random((300, 1)),
    "lattice": np.indices((15, 15)).reshape(2, -1).T,
    "one place": np.zeros((90, 2)),
    "far off": 5e9 + RNG.random((200, 2)),
    "many dimensions": 1e-8 * RNG.random((50, 30)),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_partitions_are_balanced(name):
    points = CLOUDS[name]
    rng = np.random.default_rng(1)
    even = gm.partition(points, 7)
    assert np.ptp(np.bincount(even.labels, minlength=7)) <= 1
    masses = rng.random(len(points)) ** 8 * (rng.random(len(points)) > 0.1)
    found = gm.partition(points, np.arange(12), masses=masses)
    assert_allclose(found.totals, np.bincount(found.labels, masses, 12))
    assert abs(found.totals - np.arange(12) / 66 * masses.sum()).max() <= masses.max()
    assert found.labels.min() == 1
    assert found.totals[1:].all()
    assert found.converged


def test_partitions_are_compact(rng):
    assert gm.partition(rng.random((5000, 2)), 25).cost * 25 < 0.17  # Squares give 1/6.
    assert_array_equal(np.sort(gm.partition(rng.random((40, 2)), 40).labels), np.arange(40))
    line = rng.normal(size=600)
    assert_allclose(gm.partition(line, 12).cost, np.sort(line).reshape(12, -1).var(axis=1).mean())


def test_no_assignment_to_the_same_centres_is_cheaper(rng):
    points = rng.random((120, 3))
    found = gm.partition(points, 6)
    costs = cdist(points, found.centers.repeat(20, axis=0), "sqeuclidean")
    assert_allclose(found.cost, costs[linear_sum_assignment(costs)].mean(), rtol=1e-4)


def test_the_other_parts_share_what_a_heavy_unit_leaves():
    found = gm.partition(np.arange(7), 4, masses=[100, 1, 1, 1, 1, 1, 1])
    assert_array_equal(np.sort(found.totals), [2, 2, 2, 100])


def test_no_bin_of_a_peaked_image_is_empty():
    pixels = np.indices((24, 24)).reshape(2, -1).T - 11.5
    masses = (60 * np.exp(-np.hypot(*pixels.T) / 2) + 1) ** 2
    assert len(set(gm.partition(pixels, 50, masses=masses).labels)) == 50


def test_both_promises_are_kept_whenever_any_labelling_keeps_them():
    outcomes = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        masses = rng.lognormal(0, rng.choice([0, 0.3, 3]), 6)
        shares = rng.lognormal(0, rng.choice([0, 1, 4]), 4)
        targets = shares / shares.sum() * masses.sum()
        labellings = np.array(list(itertools.product(range(4), repeat=6)))
        totals = masses @ np.eye(4)[labellings]
        possible = ((totals > 0) & (abs(totals - targets) <= masses.max())).all(axis=1).any()
        found = gm.partition(rng.random((6, 2)), shares, masses=masses)
        assert found.totals.all()
        assert (abs(found.totals - targets).max() <= masses.max()) == possible == found.converged
        outcomes.add(possible)
    assert outcomes == {True, False}


def test_units_and_shares_too_small_for_the_plan_still_count():
    assert gm.partition([0, 1, 2], 3, masses=[1, 1e-40, 1e-90]).totals.all()
    assert_array_equal(gm.partition(np.arange(10), [1, 1e-40]).totals, [9, 1])


def test_too_few_units_keep_the_bound_and_do_not_converge():
    found = gm.partition([0, 1, 2], [1000, 1, 1, 1])
    assert found.totals[0] >= 2
    assert not found.converged
    assert not gm.partition([0, 1, 2], 3, masses=[1, 0, 1]).converged


def test_units_without_mass_join_the_nearest_part_and_move_nothing():
    found = gm.partition([1e30, 0, 1, 10, 11, 2, 9], 2, masses=[0, 1, 1, 1, 1, 0, 0])
    assert_array_equal(found.centers[found.labels[1:], 0], [0.5, 0.5, 10.5, 10.5, 0.5, 10.5])
    assert found.cost == 0.25


def test_more_parts_than_points_are_refused():
    with pytest.raises(ValueError, match="at most the 3 points"):
        gm.partition([0, 1, 2], 4)
