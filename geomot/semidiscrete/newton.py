"""The damped Newton method of Kitagawa, Mérigot and Thibert (2019), on Kantorovich's dual."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geomot._base.arrays import Floats
from geomot._linalg.laplacian import Laplacian
from geomot.semidiscrete.line_search import CycleGuard, line_search
from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State

# A linear solve may leave this fraction of the error that the step leaves anyway.
FORCING = 0.3
STEP_GROWTH = 4  # The first trial is at most this many times the last step.
# The damping falls by the first factor after a full step, and rises by at most the second.
DAMPING_DECAY = 0.25
DAMPING_GROWTH = 3


def newton_steps(problem: Problem, state: State, tol: float) -> Iterator[State]:
    """Yield better states, from one with no empty cell, until one meets `tol` or no step helps.

    Raises `InseparableSites` if rounding in the weights of close sites stands in the way of `tol`.
    """
    damping = _initial_damping(problem)
    step = 1.0
    cycle_guard = CycleGuard()
    while state.min_ratio > 0:
        # Assemble.
        hessian = problem.hessian(state)
        check_separable(problem, state, hessian, tol)
        # Solve.
        direction = _newton_direction(problem, state, hessian, damping, tol)
        del hessian  # The search needs its memory.
        # Search.
        longest = min(1.0, STEP_GROWTH * step)
        found = line_search(problem, state, direction, longest, tol, cycle_guard.merit_bound(state))
        if found is None:
            return
        state, step = found
        del direction, found
        yield state
        # Test.
        if state.residual <= tol:
            return
        damping *= DAMPING_DECAY if step == 1 else min(max(0.5 / step, 1), DAMPING_GROWTH)


def _initial_damping(problem: Problem) -> float:
    """Regions of zero density make the Hessian singular, so add Levenberg-Marquardt damping."""
    return 0.0 if problem.cost.is_connected(problem.engine.density) else 1.0


def _newton_direction(
    problem: Problem, state: State, hessian: Laplacian, damping: float, tol: float
) -> Floats:
    """Solve for the change of potentials that would bring the masses to their targets."""
    backend = problem.backend
    masses = state.masses
    unit = problem.hessian_unit
    rhs = _mass_changes(problem, state) / unit
    relative = rhs * unit / masses
    largest = max(backend.max(relative), -backend.min(relative))
    typical = min(backend.rms(relative), 1.0)
    del relative
    # Inexact Newton: an error is harmless while it is small beside the step's second-order one.
    bounds = max(FORCING * tol, FORCING * min(typical, largest**2)) / unit * masses
    if damping:
        shifts = damping * typical / problem.weight_scale / unit * masses
        hessian = replace(hessian, shifts=hessian.shifts + shifts)

    direction, is_accurate = backend.solve(hessian, rhs, bounds)
    if (damping or not is_accurate) and not state.dual_slope(direction) > 0:
        direction = _ascent_direction(problem, state, hessian, bounds)
    return problem.fix_gauge(direction)


def _mass_changes(problem: Problem, state: State) -> Floats:
    """Return the first-order change of each mass that takes it to its target.

    A cell's width is much more nearly linear in its weight than its mass is, so the equation that
    is linearised is mass^(1/d) = target^(1/d).
    """
    dim = problem.engine.rank
    changes = dim * (state.ratios ** (1 - 1 / dim) * problem.targets - state.masses)
    return problem.cost.conserve_mass(changes, state.masses, problem.backend)


def _ascent_direction(problem: Problem, state: State, hessian: Laplacian, bounds: Floats) -> Floats:
    """Return the plain Newton direction, which is sure to raise the dual if it is accurate."""
    gradient = state.gradient / problem.hessian_unit
    direction, is_accurate = problem.backend.solve(hessian, gradient, bounds)
    if is_accurate or state.dual_slope(direction) > 0:
        return direction
    # The solve failed. A Jacobi step always points uphill.
    diagonal = hessian.diagonal()
    return gradient / np.where(diagonal > 0, diagonal, np.inf)
