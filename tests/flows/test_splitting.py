"""Flows on open grids: the plans that are traced from them, and the splitting that finds them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ot
import pytest
from scipy import ndimage

import geomot as gm
from geomot.flows.pixels.poisson import Poisson
from geomot.flows.pixels.splitting import solve_spectral
from geomot.flows.pixels.tracing import traced_plan

GRIDS = [
    ((37,), [0.5], [False]),
    ((37,), [0.5], [True]),
    ((23, 18), [1, 1], [False, False]),
    ((17, 29), [1, 0.4], [True, False]),
    ((2, 1, 19), [1, 1, 1], [True, True, True]),
    ((7, 9, 8), [0.7, 1, 0.5], [False, True, False]),
    ((6, 5, 11), [1, 1, 0.8], [True, True, False]),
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


def rises(potential, periodic):
    """By axis, towards the next pixel."""
    return [
        np.diff(potential, axis=k, append=potential.take([0 if loop else -1], k))
        for k, loop in enumerate(periodic)
    ]


def outflow(crossings):
    return sum(moved - np.roll(moved, 1, k) for k, moved in enumerate(crossings))


def checked_bounds(found, excess, steps, periodic):
    leak = outflow(np.moveaxis(found.flow, -1, 0)) - excess
    assert abs(leak).sum() <= 1e-11 * abs(excess).sum()
    for axis in np.flatnonzero(~periodic):
        assert not found.flow[..., axis].take(-1, axis).any()
    squares = [
        (rise / h) ** 2 for rise, h in zip(rises(found.potential, periodic), steps, strict=True)
    ]
    assert sum(np.maximum(x, np.roll(x, 1, k)) for k, x in enumerate(squares)).max() <= 1 + 1e-9
    return (found.potential * excess).sum(), found.upper_bound


@pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS)
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_poisson_inverts_the_laplacian(shape, steps, periodic, dtype, error):
    sources = smooth_excess(shape)
    poisson = Poisson(shape, np.array(steps, float), np.array(periodic), weight=3)
    potential = poisson.solve(sources.astype(dtype))
    assert potential.dtype == dtype
    fluxes = [-3 * rise / h**2 for rise, h in zip(rises(potential, periodic), steps, strict=True)]
    assert abs(outflow(fluxes) - sources).max() < error * abs(sources).max()


class TestSplitting:
    @pytest.mark.parametrize(("shape", "steps", "periodic"), GRIDS)
    def test_bounds_hold_the_value_of_the_interior_point_method(self, shape, steps, periodic):
        problem = excess, steps, periodic = (
            smooth_excess(shape),
            np.array(steps, float),
            np.array(periodic),
        )
        lower, upper = checked_bounds(solve(*problem, tol=1e-4), *problem)
        box = gm.Box(np.zeros(len(shape)), steps * shape, periodic=periodic)
        exact = gm.wasserstein1(box, excess.clip(0), (-excess).clip(0), tol=1e-7, discrete=True)
        assert (1 - 1e-4) * upper <= lower <= exact.upper_bound
        assert exact.lower_bound <= upper

    @pytest.mark.parametrize("shape", [(67, 53), (9, 300), (17, 19, 16)])
    def test_a_shift_costs_its_length(self, shape):
        image = np.zeros(shape)
        image[1:5, 2:7] = 1
        problem = (
            image - np.roll(image, (3, 4), (0, 1)),
            np.ones(len(shape)),
            np.zeros(len(shape), bool),
        )
        lower, upper = checked_bounds(solve(*problem), *problem)
        assert (1 - 1e-3) * upper <= lower <= 5 * image.sum() * (1 + 1e-12)
        assert upper >= 5 * image.sum() * (1 - 1e-12)

    def test_thin_pixels_leak_no_mass(self):
        problem = smooth_excess((40, 40)), np.array([1, 1e-4]), np.zeros(2, bool)
        lower, upper = checked_bounds(solve(*problem), *problem)
        assert lower >= (1 - 1e-3) * upper

    @pytest.mark.parametrize("contrast", [0, 1])
    def test_an_excess_that_vanishes_on_coarser_grids(self, contrast):
        checkers = contrast * (-1.0) ** np.indices((64, 64)).sum(axis=0)
        problem = checkers, np.ones(2), np.ones(2, bool)
        # The best potential is a checkerboard too, with slopes of 1 / sqrt(2) along both axes.
        bounds = checked_bounds(solve(*problem), *problem)
        np.testing.assert_allclose(bounds, contrast * 2048 / np.sqrt(2), rtol=1e-3)

    def test_a_spent_budget_still_gives_bounds(self):
        problem, gaps = (smooth_excess((40, 30)), np.ones(2), np.zeros(2, bool)), []
        lower, upper = checked_bounds(solve_spectral(*problem, 1e-9, 1, gaps.append), *problem)
        assert gaps == [pytest.approx(1 - lower / upper)]
        assert gaps[0] > 1e-9

    def test_threads_change_no_byte(self):
        problem = smooth_excess((110, 610)), np.ones(2), np.array([True, False])

        def solve_on(workers):
            with gm.threads(workers):
                return solve(*problem, tol=0.1)

        with ThreadPoolExecutor(2) as pool:
            alone, shared = pool.map(solve_on, [1, 3])
        np.testing.assert_equal(tuple(alone), tuple(shared))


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
