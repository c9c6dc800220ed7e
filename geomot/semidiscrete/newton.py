"""Damped Newton steps on the weights, after Kitagawa, Mérigot and Thibert (2019)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geomot.arrays import Floats, inner
from geomot.semidiscrete.line_search import dual_slope, line_search
from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State


def newton_steps(problem: Problem, state: State, tol: float) -> Iterator[State]:
    """Yield better and better states, from one in which every cell has mass, until none is found.

    Blanks can cut a group of cells off from the rest, and the Hessian is then singular. A `leak`
    on its diagonal, adapted as Levenberg and Marquardt do, sends such groups across at a safe pace.

    Raises `InseparableSites` if rounding in the weights of close sites stands in the way of `tol`.
    """
    length, recent = 1.0, deque([np.inf] * 4, maxlen=4)
    leak = 0.0 if problem.domain.is_uniform and not problem.partial else 1.0
    while state.least_ratio > 0:
        direction = _direction(problem, state, tol, leak)
        # A step that evens the masses can undo one that raised the dual, again and again.
        is_cycling = any(
            abs(state.roughness - each) < 1e-3 * state.roughness for each in list(recent)[:-1]
        )
        recent.append(state.roughness)
        bar = min(recent) if is_cycling else np.inf
        found = line_search(problem, state, direction, min(1.0, 4 * length), tol, bar)
        if found is None:
            return
        state, length = found
        del direction, found
        yield state
        leak *= 0.25 if length == 1 else np.clip(0.5 / length, 1, 3)


def _direction(problem: Problem, state: State, tol: float, leak: float) -> Floats:
    """Solve for the change of levels that would bring the masses to their targets."""
    masses = state.cells.integrals.masses
    unit = problem.hessian_unit
    wanted = _wanted_gains(problem, state) / unit
    largest, typical = _largest_and_typical(wanted * unit / masses)
    # An error in the solve is harmless while it is small beside the step's second-order one.
    bounds = max(0.3 * tol, 0.3 * min(typical, largest**2)) / unit * masses

    hessian = problem.hessian(state)
    check_separable(problem, state, hessian, tol)
    if leak:
        weight_scale = problem.domain.frame.diameter * problem.spread
        hessian = replace(
            hessian, leaks=hessian.leaks + leak * typical / weight_scale / unit * masses
        )

    direction, is_accurate = hessian.solve(wanted, bounds, problem.workers)
    if (leak or not is_accurate) and not dual_slope(problem, state, direction) > 0:
        # Only the plain linearisation is sure to raise the dual.
        gradient = (problem.targets - masses) / unit
        direction, is_accurate = hessian.solve(gradient, bounds, problem.workers)
        if not is_accurate and not dual_slope(problem, state, direction) > 0:
            # An inexact solution serves only if it points uphill. A Jacobi step always does.
            diagonal = hessian.diagonal()
            direction = gradient / np.where(diagonal > 0, diagonal, np.inf)
    return problem.gauged(direction)


def _largest_and_typical(growth: Floats) -> tuple[float, float]:
    return max(growth.max(), -growth.min()), min(np.sqrt(inner(growth, growth) / len(growth)), 1.0)


def _wanted_gains(problem: Problem, state: State) -> Floats:
    """Return the first-order change of each mass that takes it to its target.

    A cell's width is much more nearly linear in its weight than its mass is, so the equation that
    is linearised is mass^(1/d) = target^(1/d).
    """
    masses, dim = state.cells.integrals.masses, problem.domain.rank
    powers = state.ratios ** (1 - 1 / dim)
    gains = dim * (powers * problem.targets - masses)
    return gains if problem.partial else gains - gains.sum() / masses.sum() * masses
