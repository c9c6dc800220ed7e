"""Least flows on open grids by Douglas-Rachford splitting (ADMM), from coarse to fine.

A step projects each element's vector on the unit ball and solves Poisson's equation. No one penalty
serves both bounds: a high one brings the potential to its constraints, and a low one brings the
flow to its least cost. So each round lowers the penalty geometrically and takes the flow, and then
raises it steeply on a copy and takes the potential. Rounds grow longer until the gap meets `tol`.
"""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, inner
from geomot._base.monitoring import Record
from geomot._base.resources import thread_count
from geomot.flows.pixels.poisson import Poisson, quickest_axis_order
from geomot.flows.space import Solution

# These were chosen by measurement on photographs, blobs, shapes, and smooth and rough volumes.
RELAXATION = 1.8
LEAST_COARSENED_SIDE = 16
LEAST_COARSENED_SIZE = 2000  # A step on fewer pixels is mostly the cost of its calls.

# Penalties, in units of the mean length of the least-squares flux. Longer ramps reach higher.
DESCENT_START_PER_STEP = 0.5
DESCENT_END = 0.2
ASCENT_START = 32.0
ASCENT_END_PER_CUBED_STEP = 8.0

# Numbers of steps.
FIRST_DESCENT = 0.2  # Divided by `tol` to the power `TOL_EXPONENT`.
TOL_EXPONENT = 0.75
DESCENT_GROWTH = 1.5  # From one round to the next.
COARSE_DESCENT = 2  # Relative to the first descent on the finest grid.
ASCENT_SHARE = 0.4  # Relative to the descent before it.
LEAST_STEPS = 24  # Of a descent or an ascent.

SAFETY = 0.99  # The share of `tol` to aim at, so that rounding cannot put the gap over it.


class Stencils(NamedTuple):
    """The elements of `pixels` without a mask. Vectors have shape (d, 2**d, *shape)."""

    shape: tuple[int, ...]
    steps: Floats
    periodic: Bools

    def crossings(self, vectors: Floats) -> list[Floats]:
        """Return the mass that the vectors carry from each pixel to the next along each axis."""
        by_side = [
            along.reshape(2**axis, 2, -1, *self.shape).sum(axis=(0, 2))
            for axis, along in enumerate(vectors)
        ]
        return self.crossings_of_sides(by_side)

    def crossings_of_sides(self, by_side: Iterable[Floats]) -> list[Floats]:
        """Return `crossings` from each axis's sums over the elements that look behind and ahead."""
        return [
            self.crossing(axis, ahead + np.roll(behind, -1, axis))
            for axis, (behind, ahead) in enumerate(by_side)
        ]

    def crossing(self, axis: int, flux: Floats) -> Floats:
        """Return the mass that goes to the next pixel, given the flux of all elements between."""
        moved = flux / self.steps[axis]
        if not self.periodic[axis]:
            np.moveaxis(moved, axis, 0)[-1] = 0
        return moved


class Splitting:
    """The iteration on one grid.

    The state, a vector for each element, is in single precision. The potential is in double, and
    each Poisson solve finds only its correction, so rounding does not build up.
    """

    def __init__(self, excess: Floats, steps: Floats, periodic: Bools) -> None:
        dim, shape = excess.ndim, excess.shape
        self.excess, self.single_excess = excess, excess.astype(np.float32)
        self.stencils = Stencils(shape, steps, periodic)
        self.kernels = _core.OpenGrid(shape, steps, periodic)
        self.poisson = Poisson(shape, steps, periodic, weight=2**dim)
        self.state = np.zeros((dim, 2**dim, *shape), dtype=np.float32)
        self.fluxes = np.empty((dim, 2, *shape))  # By axis and side.
        self.potential = self.poisson.solve(excess.copy())
        self.mean_flux = self._measure() / self.state[0].size or 1.0
        self.potential /= self.mean_flux
        self.penalty = 1.0

    def start_from_coarser(self, count: int) -> None:
        """Take the state after a descent of `count` steps on a grid of half the resolution."""
        shape, steps, periodic = self.stencils
        if min(shape) < LEAST_COARSENED_SIDE or self.excess.size < LEAST_COARSENED_SIZE:
            return
        excess = self.excess
        for axis, size in enumerate(shape):
            excess = np.add.reduceat(excess, np.arange(0, size, 2), axis)
        coarse = Splitting(excess, steps, periodic)
        coarse.start_from_coarser(count)
        coarse.descend(count)
        self.state, self.penalty = coarse.state, coarse.penalty
        for axis, size in reversed(list(enumerate(shape))):
            self.state = self.state.take(np.arange(size) // 2, axis + 2)

    def descend(self, count: int) -> None:
        """Take `count` steps with a falling penalty."""
        self._iterate(np.geomspace(DESCENT_START_PER_STEP * count, DESCENT_END, count))

    def feasible_flow(self) -> tuple[Floats, float]:
        """Return the flow, made conservative in double precision, and its cost."""
        unit = self.penalty * self.mean_flux
        self._measure()
        crossings = self.stencils.crossings_of_sides(self.fluxes)
        inflow = sum(np.roll(moved, 1, axis) - moved for axis, moved in enumerate(crossings))
        correction = self.poisson.solve(self.excess / unit + inflow)
        self.potential += correction
        # The sum has rounded the correction, which on thin pixels would leak mass.
        for axis, step in enumerate(self.stencils.steps):
            slope = (np.roll(correction, -1, axis) - correction) / step
            crossings[axis] -= self.stencils.crossing(axis, 2**self.excess.ndim * slope)
        return unit * np.stack(crossings, axis=-1), unit * self._measure()

    def feasible_potential(self, count: int) -> Floats:
        """Return the potential after `count` steps with a rising penalty, scaled to slope 1."""
        ascent = copy.copy(self)  # A high penalty spoils the flow.
        ascent.state, ascent.potential = self.state.copy(), self.potential.copy()
        ascent._iterate(np.geomspace(ASCENT_START, ASCENT_END_PER_CUBED_STEP * count**3, count))
        return ascent.potential / (self.kernels.steepest(ascent.potential, thread_count()) or 1)

    def _iterate(self, penalties: Floats) -> None:
        fluxes = np.empty((self.excess.ndim, 2, *self.excess.shape), dtype=np.float32)
        imbalance = np.empty_like(self.single_excess)
        # The kernel completes each step as it starts the next, so the last has no length.
        relaxations = np.full(len(penalties), RELAXATION)
        relaxations[-1] = previous_relaxation = 0.0
        for penalty, relaxation in zip(penalties, relaxations, strict=True):
            self.kernels.step(
                self.potential,
                self.single_excess,
                self.state,
                fluxes,
                imbalance,
                penalty=penalty * self.mean_flux,
                flux_scale=self.penalty / penalty,
                previous_relaxation=previous_relaxation,
                relaxation=relaxation,
                workers=thread_count(),
            )
            self.potential += self.poisson.solve(imbalance)
            self.penalty, previous_relaxation = penalty, relaxation

    def _measure(self) -> float:
        """Update `fluxes`, and return their cost. Both are in units of the penalty."""
        return self.kernels.measure(self.potential, self.state, self.fluxes, thread_count())


def solve_spectral(
    excess: Floats, steps: Floats, periodic: Bools, tol: float, budget: int, record: Record
) -> Solution:
    """Return a flow, by pixel and axis, and a potential. Both are feasible even if `tol` is missed.

    The finest grid gets at most `budget` steps, or one shortest round if that is more.
    """
    order = quickest_axis_order(excess.shape, periodic)
    total = float(abs(excess).sum()) or 1.0
    grid = Splitting(
        np.ascontiguousarray(excess.transpose(order)) / total, steps[order], periodic[order]
    )
    found = _close_gap(grid, tol, budget, record)
    back = np.argsort(order)
    return Solution(
        flow=np.ascontiguousarray(total * found.flow.transpose(*back, -1)[..., back]),
        upper_bound=total * found.upper_bound,
        potential=np.ascontiguousarray(found.potential.transpose(back)),
    )


def _close_gap(grid: Splitting, tol: float, budget: int, record: Record) -> Solution:
    """Return the best flow and the best potential of all rounds."""
    flow, upper = np.empty(0), math.inf
    potential, lower = np.zeros_like(grid.excess), 0.0
    rounds = _rounds(tol, budget)
    grid.start_from_coarser(COARSE_DESCENT * rounds[0][0])
    for descent, ascent in rounds:
        grid.descend(descent)
        flow, upper = min((flow, upper), grid.feasible_flow(), key=lambda pair: pair[1])
        candidate = grid.feasible_potential(ascent)
        if (value := inner(candidate, grid.excess)) > lower:
            potential, lower = candidate, value
        record(1 - lower / upper if upper else 0.0)
        if lower >= (1 - SAFETY * tol) * upper:
            break
    return Solution(flow=flow, upper_bound=upper, potential=potential)


def _rounds(tol: float, budget: int) -> list[tuple[int, int]]:
    """Return the steps of the descent and of the ascent in each round."""
    rounds = []
    wanted = max(FIRST_DESCENT / tol**TOL_EXPONENT, LEAST_STEPS)
    budget = max(budget, 2 * LEAST_STEPS)
    while budget >= 2 * LEAST_STEPS:
        descent = int(min(wanted, budget / (1 + ASCENT_SHARE), budget - LEAST_STEPS))
        ascent = max(int(ASCENT_SHARE * descent), LEAST_STEPS)
        rounds.append((descent, ascent))
        budget -= descent + ascent
        wanted *= DESCENT_GROWTH
    return rounds
