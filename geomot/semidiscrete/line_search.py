"""Chooses how far to go along a direction in the weights."""

import math

from geomot.arrays import Floats, inner
from geomot.semidiscrete.problem import Problem, State

MAX_HALVINGS = 50


def line_search(
    problem: Problem,
    state: State,
    direction: Floats,
    length: float,
    tol: float,
    bar: float = math.inf,
) -> tuple[State, float] | None:
    """Halve a step until it starves no cell, and either evens the masses or raises the dual.

    To even the masses, it must also bring their roughness under `bar`.
    """
    floor = 0.1 * min(state.least_ratio, 0.2)
    may_finish = state.residual < tol**0.25
    for _ in range(MAX_HALVINGS):
        levels = state.levels + length * direction
        if (levels == state.levels).all():
            break
        trial = problem.attempt(levels, state, floor, moments=may_finish)
        if trial and (
            trial.roughness < (1 - 0.1 * length) * min(state.roughness, bar)
            or _raises_dual(problem, state, trial, direction)
        ):
            return trial, length
        del trial
        length /= 2
    return None


def _raises_dual(problem: Problem, state: State, trial: State, direction: Floats) -> bool:
    """While facets cross a blank the masses stay put, but the concave dual function still rises."""
    slope = dual_slope(problem, state, direction)
    return slope > 0 and dual_slope(problem, trial, direction) > -0.5 * slope


def dual_slope(problem: Problem, state: State, direction: Floats) -> float:
    """Return the derivative of the dual function along a direction."""
    return inner(problem.targets - state.cells.integrals.masses, direction)
