"""Backtracking along a direction in the weights."""

import math
from collections import deque

from geomot._base.arrays import Floats
from geomot.semidiscrete.insertion import refilled
from geomot.semidiscrete.problem import Problem, State

MAX_HALVINGS = 50
ARMIJO = 0.1  # A step of length t must lower the merit function by this fraction, times t.
WOLFE = 0.5  # Or else the dual's slope may turn, by at most this fraction of what it was.
# A step may shrink the smallest cell to this fraction of its ratio of mass to target, where that
# ratio counts as at most the second number.
MASS_FLOOR = 0.1
HEALTHY_RATIO = 0.2
# A search that refills cells gives up below this step. It refills those with under the first
# fraction of their target, if they are at most the second fraction of all.
SHORTEST_BOLD_STEP = 1 / 32
REFILL_FLOOR = 0.02
MOST_REFILLED = 0.05
# Bold steps end when the merit has not fallen to this fraction for so many steps, or when so many
# of them have failed.
BOLD_PROGRESS = 0.9
MAX_IDLE_STEPS = 20
MAX_FAILURES = 8
CYCLE_MEMORY = 4
CYCLE_WIDTH = 1e-3  # Merits that differ by less than this fraction count as a repeat.


def line_search(
    problem: Problem,
    state: State,
    direction: Floats,
    step: float,
    tol: float,
    merit_bound: float = math.inf,
) -> tuple[State, float] | None:
    """Halve a step until every cell keeps some mass, and the merit falls or the dual rises.

    The floor on the masses keeps the Hessian regular, as in Kitagawa, Mérigot and Thibert (2019).
    For the merit to count as fallen, it must also get under `merit_bound`.
    """
    mass_floor = MASS_FLOOR * min(state.min_ratio, HEALTHY_RATIO)
    # Quadratic convergence may end the solve with this step, and the result needs the moments.
    may_finish = state.residual < tol ** (1 / 3)
    merit = min(state.rms_log_error, merit_bound)
    for _ in range(MAX_HALVINGS):
        potentials = state.potentials + step * direction
        if not problem.backend.max(potentials != state.potentials):
            break
        trial = problem.evaluate_above(mass_floor, potentials, state, moments=may_finish)
        if trial and (
            trial.rms_log_error < (1 - ARMIJO * step) * merit
            or _raises_dual(state, trial, direction)
        ):
            return trial, step
        del trial
        step /= 2
    return None


def refilling_search(
    problem: Problem,
    state: State,
    direction: Floats,
    step: float,
    merit_bound: float,
    *,
    moments: bool,
) -> tuple[State, float] | None:
    """As `line_search`, but a step that raises the dual may crush a few cells, which are refilled.

    Each sharp edge of the density then costs the cells beside it, and does not hold back the rest.
    """
    mass_floor = MASS_FLOOR * min(state.min_ratio, HEALTHY_RATIO)
    merit = min(state.rms_log_error, merit_bound)
    while step >= SHORTEST_BOLD_STEP:
        trial = problem.evaluate(state.potentials + step * direction, state, moments=moments)
        if _raises_dual(state, trial, direction):
            if trial.min_ratio <= mass_floor:
                trial = refilled(problem, trial, REFILL_FLOOR, MOST_REFILLED)
            if trial.min_ratio > 0:
                return trial, step
        elif trial.min_ratio > mass_floor and trial.rms_log_error < (1 - ARMIJO * step) * merit:
            return trial, step
        del trial
        step /= 2
    return None


def _raises_dual(state: State, trial: State, direction: Floats) -> bool:
    """While facets cross zero density the masses stay put, but the concave dual still rises."""
    slope = state.dual_slope(direction)
    return slope > 0 and trial.dual_slope(direction) > -WOLFE * slope


class CycleGuard:
    """A step that lowers the merit can undo one that raised the dual, again and again."""

    def __init__(self) -> None:
        self._recent = deque([math.inf] * CYCLE_MEMORY, maxlen=CYCLE_MEMORY)

    def merit_bound(self, state: State) -> float:
        """Note a state. If its merit has come round again, return the least of the recent ones."""
        merit = state.rms_log_error
        before_last = list(self._recent)[:-1]
        is_cycling = any(abs(merit - each) < CYCLE_WIDTH * merit for each in before_last)
        self._recent.append(merit)
        return min(self._recent) if is_cycling else math.inf


class Patience:
    """Bold steps are not sure to converge, so they are given up once they stop helping."""

    def __init__(self, problem: Problem) -> None:
        # Only a density with edges needs them, and the rim of a ball is not a facet.
        self._is_wanted = problem.engine.density.has_blanks and not problem.cost.guess_is_local
        self._best = math.inf
        self._idle_steps = 0
        self.failures = 0

    def allows_bold_step(self, state: State, longest: float) -> bool:
        """Note a state, and say whether to try a bold step of that length from it."""
        if not self._is_wanted:
            return False
        self._idle_steps += 1
        if state.rms_log_error < BOLD_PROGRESS * self._best:
            self._best = state.rms_log_error
            self._idle_steps = 0
        self._is_wanted = self._idle_steps < MAX_IDLE_STEPS and self.failures < MAX_FAILURES
        return self._is_wanted and longest > 2 * SHORTEST_BOLD_STEP
