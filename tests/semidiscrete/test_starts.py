"""Starts and bold steps, which show in the number of evaluations and not in the result."""

from collections import Counter

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from oracles import row, unit_box
from scipy import ndimage, optimize

import geomot as gm
from geomot import _core
from geomot._engine import Engine, QuadraticCost
from geomot.domains import engine_for
from geomot.semidiscrete.gaps import Gaps
from geomot.semidiscrete.problem import Problem


@pytest.fixture
def evaluations(monkeypatch):
    """The number of evaluations, by the number of sites."""
    counts = Counter()
    evaluate, evaluate_above = Engine.evaluate, Engine.evaluate_above

    def counted(engine, sites, *arguments, **options):
        counts[len(sites)] += 1
        return evaluate(engine, sites, *arguments, **options)

    def counted_above(engine, floors, *arguments, **options):
        counts[len(floors)] += 1
        return evaluate_above(engine, floors, *arguments, **options)

    monkeypatch.setattr(Engine, "evaluate", counted)
    monkeypatch.setattr(Engine, "evaluate_above", counted_above)
    return counts


def islands(rng, periodic=False):
    """A few hundred islands, which cover a fifth of the square."""
    heights = ndimage.gaussian_filter(rng.standard_normal((200, 200)), 2, mode="wrap")
    land = (heights > np.quantile(heights, 0.8)).astype(float)
    return gm.Grid(land, gm.Box([0, 0], [1, 1], periodic=periodic))


def drawn(domain, count, rng):
    return rng.permutation(domain.sample(8 * count, rng))[:count]


def assert_equal_masses(domain, points, plan):
    masses = gm.power_diagram(domain, points, plan.weights).masses
    assert_allclose(masses, domain.mass / len(points), rtol=2e-6)


@pytest.mark.parametrize("periodic", [False, True])
def test_islands_take_tens_of_steps(periodic, rng):
    domain = islands(rng, periodic)
    points = drawn(domain, 3000, rng)
    plan = gm.transport(domain, points)
    assert_equal_masses(domain, points, plan)
    assert plan.n_iter < 30  # Damped steps alone take about 100.


def test_islands_with_pairs_a_millionth_apart(rng):
    domain = islands(rng)
    points = drawn(domain, 1500, rng)
    points = np.r_[points, points + 1e-6 * rng.standard_normal(points.shape)]
    plan = gm.transport(domain, points)
    assert_equal_masses(domain, points, plan)
    assert plan.n_iter < 60


def test_islands_do_not_depend_on_the_threads(rng):
    domain = islands(rng)
    points = drawn(domain, 4500, rng)
    one, two = (gm.transport(domain, points, workers=k).weights for k in (1, 2))
    assert_array_equal(one, two)


def test_a_hinge_lies_at_the_far_shore():
    land = gm.Region(shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(5, 0, 6, 1)]))
    engine = engine_for(land)
    problem = Problem(engine, QuadraticCost(engine.frame), row(0.5, 5.5), np.ones(2))
    state = problem.evaluate(np.zeros(2), None)
    gaps = Gaps.find(problem, state, problem.hessian(state))
    # The facet starts at x = 3, and moves a tenth as far as a weight changes.
    assert_allclose(gaps.gains.onsets, 20)
    assert_allclose(gaps.gains.slacks, 25)
    assert_allclose(gaps.gains.conductances * problem.hessian_unit, 0.1)


def test_sites_that_follow_the_density_need_no_coarse_solves(rng, evaluations):
    ramp = gm.Grid(np.linspace(0.1, 1, 64)[:, None] * np.ones(64))
    gm.transport(ramp, drawn(ramp, 3200, rng))
    assert evaluations.keys() == {3200 // 64, 3200}
    assert evaluations[3200] <= 7


def test_sites_that_do_not_follow_it_start_from_coarser_levels(rng, evaluations):
    ramp = gm.Grid(np.linspace(0.1, 1, 64)[:, None] * np.ones(64), unit_box(2))
    gm.transport(ramp, rng.random((3200, 2)))
    assert evaluations[800] > 0
    assert evaluations[3200] <= 10


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("periodic", [False, True])
def test_the_soft_transform_solves_its_equation(dim, periodic, rng):
    frame = engine_for(gm.Box([0] * dim, [1] * dim, periodic=periodic)).frame
    count, level = 30, 2.0
    samples, sites = rng.random((count, dim)), rng.random((20, dim))
    powers, softnesses = 0.05 * rng.random(count), rng.uniform(0.02, 0.2, count)
    starts, everyone = count * np.arange(count + 1), np.tile(np.arange(count), count)
    seeds = rng.integers(count, size=len(sites))
    found = _core.soft_transform(
        frame.core, samples, powers, softnesses, starts, everyone, level, sites, seeds, 1
    )

    def excess(potential, ties):
        return (np.maximum(0, 1 + (potential - ties) / softnesses) ** 2).sum() - level

    arms = samples - sites[:, None]
    all_ties = ((arms - periodic * np.rint(arms)) ** 2).sum(axis=2) - powers
    expected = [optimize.brentq(excess, -1, 4, args=(ties,)) for ties in all_ties]
    assert_allclose(found, expected, atol=1e-10)
