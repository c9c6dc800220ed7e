"""The damped Newton method of Kitagawa, Mérigot and Thibert (2019), on Kantorovich's dual.

Where the density has edges, one crushed cell would hold back all others. So a *bold* step is tried
first, which foresees the `gaps` and refills such cells. The damped step is what converges surely.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geomot._base.arrays import Floats
from geomot._linalg.laplacian import Laplacian
from geomot.semidiscrete.gaps import Gaps
from geomot.semidiscrete.line_search import CycleGuard, Patience, line_search, refilling_search
from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State

# A linear solve may leave this fraction of the error that the step leaves anyway.
FORCING = 0.3
STEP_GROWTH = 4  # The first trial is at most this many times the last step.
# The damping falls by the first factor after a full step, and rises by at most the second.
DAMPING_DECAY = 0.25
DAMPING_GROWTH = 3
PLAIN_ERROR = 0.3  # Under this merit, a step across gaps linearises the masses themselves.
SAFE_RESIDUAL = 0.9  # From under this, a step seldom crushes a cell, and so needs no centroids.


def newton_steps(problem: Problem, state: State, tol: float) -> Iterator[State]:
    """Yield better states, from one with no empty cell, until one meets `tol` or no step helps.

    Raises `InseparableSites` if rounding in the weights of close sites stands in the way of `tol`.
    """
    damping = _initial_damping(problem)
    step = 1.0
    cycle_guard = CycleGuard()
    patience = Patience(problem)
    # In 3D many cells touch a wall, and the gaps' damping slows a solve that goes well without it.
    minds_gaps = problem.engine.rank < 3
    while state.min_ratio > 0:
        longest = min(1.0, STEP_GROWTH * step)
        merit_bound = cycle_guard.merit_bound(state)
        found = None
        if patience.allows_bold_step(state, longest):
            found = _bold_step(problem, state, longest, damping, tol, merit_bound, minds_gaps)
            if found is None:
                patience.failures += 1
                damping = _initial_damping(problem)
        if found is None:
            direction = _newton_direction(problem, state, damping, tol)
            found = line_search(problem, state, direction, longest, tol, merit_bound)
            del direction
        if found is None:
            return
        state, step = found
        del found
        minds_gaps |= step < 1
        yield state
        if state.residual <= tol:
            return
        damping *= DAMPING_DECAY if step == 1 else min(max(0.5 / step, 1), DAMPING_GROWTH)


def _initial_damping(problem: Problem) -> float:
    """Regions of zero density make the Hessian singular, so add Levenberg-Marquardt damping."""
    return 0.0 if problem.cost.is_connected(problem.engine.density) else 1.0


def _bold_step(
    problem: Problem,
    state: State,
    longest: float,
    damping: float,
    tol: float,
    merit_bound: float,
    minds_gaps: bool,
) -> tuple[State, float] | None:
    """Foresee where facets will cross gaps, and refill the cells that the step still crushes."""
    gaps = Gaps.find(problem, state, problem.hessian(state)) if minds_gaps else None
    direction = _newton_direction(problem, state, 0.0 if gaps else damping, tol, gaps)
    # The next gaps, a refill and the result all need centroids.
    moments = bool(gaps) or not tol**0.25 < state.residual < SAFE_RESIDUAL
    return refilling_search(problem, state, direction, longest, merit_bound, moments=moments)


def _newton_direction(
    problem: Problem, state: State, damping: float, tol: float, gaps: Gaps | None = None
) -> Floats:
    """Solve for the change of potentials that would bring the masses to their targets."""
    hessian = problem.hessian(state)
    check_separable(problem, state, hessian, tol)
    backend = problem.backend
    masses = state.masses
    unit = problem.hessian_unit
    # `_mass_changes` conserves only the total, and what it adds to an island must cross a gap.
    is_plain = gaps is not None and state.rms_log_error < PLAIN_ERROR
    rhs = (state.gradient if is_plain else _mass_changes(problem, state)) / unit
    relative = rhs * unit / masses
    largest = max(backend.max(relative), -backend.min(relative))
    typical = min(backend.rms(relative), 1.0)
    del relative
    # Inexact Newton: an error is harmless while it is small beside the step's second-order one.
    bounds = max(FORCING * tol, FORCING * min(typical, largest**2)) / unit * masses
    if gaps:
        hessian = gaps.bridged(hessian, typical)
    if damping:
        shifts = damping * typical / problem.weight_scale / unit * masses
        hessian = replace(hessian, shifts=hessian.shifts + shifts)

    direction, is_accurate = backend.solve(hessian, rhs, bounds)
    if gaps and (closed := gaps.closed(hessian, direction)):
        direction, is_accurate = backend.solve(closed[0], rhs + closed[1], bounds)
    if (damping or gaps or not is_accurate) and not state.dual_slope(direction) > 0:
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
