"""Damped Newton steps on the weights, after Kitagawa, Mérigot and Thibert (2019)."""

from collections.abc import Iterator

import numpy as np

from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State, inner
from geomot.validation import Floats

# Steps in a row without a new least roughness, after which the iteration has stalled.
PATIENCE = 25
MAX_TRIALS = 60


def newton_steps(problem: Problem, state: State, tol: float) -> Iterator[State]:
    """Yield better and better states, from one in which every cell has mass, until none is found.

    Raises `InseparableSites` if rounding in the weights of close sites stands in the way of `tol`.
    """
    length = 1.0
    best, idle = state.roughness, 0
    while idle < PATIENCE:
        direction = _direction(problem, state, tol)
        found = _line_search(problem, state, direction, min(1.0, 2 * length), tol)
        if found is None:
            return
        state, length = found
        yield state
        best, idle = (state.roughness, 0) if state.roughness < 0.999 * best else (best, idle + 1)


def _direction(problem: Problem, state: State, tol: float) -> Floats:
    """Solve for the change of levels that would bring the masses to their targets."""
    hessian, unit = problem.hessian(state)
    check_separable(problem, state, hessian, unit, tol)
    masses = state.cells.integrals.masses
    growth = _relative_growth(state, problem.domain.dim)

    # An error in the solve is harmless while it is small beside the step's second-order one.
    largest = max(growth.max(), -growth.min())
    typical = np.sqrt(inner(growth, growth) / len(growth))
    accuracy = max(0.3 * tol, min(0.3 * typical, 0.3 * largest**2))
    change = hessian.solve(growth * masses / unit, accuracy / unit * masses, problem.workers)
    return change - _typical_value(change)


def _relative_growth(state: State, dim: int) -> Floats:
    """Return the first-order growth that takes each cell to its target, with the total kept.

    A cell's width is much more nearly linear in its weight than its mass is, so the equation that
    is linearised is mass^(1/d) = target^(1/d).
    """
    masses = state.cells.integrals.masses
    growth: Floats = dim * ((np.sqrt, np.cbrt)[dim == 3](1 / state.ratios) - 1)
    return growth - inner(growth, masses) / masses.sum()


def _typical_value(values: Floats) -> float:
    """A median, so that the levels stay near zero where their doubles are densest."""
    sample = np.sort(values[:: len(values) // 64 + 1])
    return float(sample[len(sample) // 2])


def _line_search(
    problem: Problem, state: State, direction: Floats, length: float, tol: float
) -> tuple[State, float] | None:
    """Find a step that starves no cell and makes progress."""
    floor = 0.1 * min(state.least_ratio, 0.2)
    slope = _dual_slope(problem, state, direction)
    may_finish = state.residual < tol**0.25
    too_short, too_long = 0.0, np.inf
    for _ in range(MAX_TRIALS):
        levels = state.levels + length * direction
        trial = problem.attempt(levels, state, floor, moments=may_finish)
        if trial is None:
            too_long = length
        elif trial.roughness < (1 - 0.1 * length) * state.roughness:
            return trial, length
        else:
            # While facets cross a blank the masses stay put, but the concave dual still rises.
            remaining = _dual_slope(problem, trial, direction) / slope if slope > 0 else -1
            if remaining < -0.5:
                too_long = length
            elif remaining > 0.99 and too_long < np.inf and length < 0.999 * too_long:
                too_short = length
            else:
                return trial, length
        del trial
        length = 0.5 * (too_short + too_long)
    return None


def _dual_slope(problem: Problem, state: State, direction: Floats) -> float:
    return inner(problem.targets - state.cells.integrals.masses, direction)
