"""Flows on open grids: the plans that are traced from them, and the splitting that finds them."""

import numpy as np
import ot
import pytest
from scipy import ndimage

from geomot.flows.splitting import solve_spectral
from geomot.flows.tracing import traced_plan

GRIDS = [
    ((37,), [0.5], [False]),
    ((37,), [0.5], [True]),
    ((23, 18), [1, 1], [False, False]),
    ((17, 29), [1, 0.4], [True, False]),
    ((2, 1, 19), [1, 1, 1], [True, True, True]),
    ((7, 9, 8), [0.7, 1, 0.5], [False, True, False]),
]


def smooth_excess(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    field = ndimage.gaussian_filter(noise, 3)
    return field - field.mean()


def distances(first, second, shape, steps, periodic):
    apart = abs(
        np.stack(np.unravel_index(first, shape), -1) - np.stack(np.unravel_index(second, shape), -1)
    )
    return np.linalg.norm(
        np.where(periodic, np.minimum(apart, shape - apart), apart) * steps, axis=-1
    )


def exact_distance(excess, steps, periodic):
    sources, sinks = np.flatnonzero(excess > 0), np.flatnonzero(excess < 0)
    costs = distances(sources[:, None], sinks[None], excess.shape, steps, periodic)
    return ot.emd2(excess[excess > 0], -excess[excess < 0], costs)


def checked_cost(flow, excess, steps, periodic):
    sources, sinks, amounts, lengths = traced_plan(flow, excess, steps, periodic)
    assert (amounts > 0).all()
    moved = np.bincount(sources, amounts, excess.size) - np.bincount(sinks, amounts, excess.size)
    assert abs(moved - excess.ravel()).sum() < 1e-13 * abs(excess).sum()
    np.testing.assert_allclose(lengths, distances(sources, sinks, excess.shape, steps, periodic))
    return amounts @ lengths


def solve(excess, steps, periodic, tol=1e-3):
    return solve_spectral(excess, steps, periodic, tol, 5000, lambda _: None)


class TestTracedPlans:
    @pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS)
    @pytest.mark.parametrize("size", [0, 0.01, 100])
    def test_any_flow_gives_a_plan(self, shape, steps, periodic, size):
        flow = size * np.random.default_rng(1).normal(size=(*shape, len(shape)))
        checked_cost(flow, smooth_excess(shape), np.array(steps, float), np.array(periodic))

    @pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS[2:])
    def test_a_least_flow_gives_nearly_the_exact_distance(self, shape, steps, periodic):
        problem = smooth_excess(shape), np.array(steps, float), np.array(periodic)
        cost = checked_cost(solve(*problem).flow, *problem)
        assert 1 - 1e-12 <= cost / exact_distance(*problem) < 1.01

    def test_a_long_shift_costs_its_length(self):
        image = np.zeros((101, 90))
        image[5:25, 5:30] = 1 + np.random.default_rng(0).random((20, 25))
        problem = image - np.roll(image, (72, 54), (0, 1)), np.ones(2), np.zeros(2, bool)
        cost = checked_cost(solve(*problem).flow, *problem)
        assert 1 - 1e-12 <= cost / (90 * image.sum()) < 1.005

    def test_circulation_costs_nothing(self):
        excess = np.zeros(30)
        excess[[3, 7]] = 1, -1
        flow = np.cumsum(excess)[:, None] + 5
        assert checked_cost(flow, excess, np.ones(1), np.ones(1, bool)) == 4

    def test_no_excess_gives_an_empty_plan(self):
        plan = traced_plan(np.ones((4, 5, 2)), np.zeros((4, 5)), np.ones(2), np.ones(2, bool))
        assert len(plan.amounts) == 0
