"""Finds weights from which Newton's method can start: near the solution, and with no empty cell."""

from dataclasses import replace

import numpy as np

from geomot._base.arrays import Floats, group_sums, merge_runs
from geomot.semidiscrete.insertion import insertion_potentials, reinsert_empty_cells
from geomot.semidiscrete.merging import first_inseparable
from geomot.semidiscrete.methods import roughly_solved
from geomot.semidiscrete.problem import Problem, State

# Mass floors, as fractions of the target. A cell with less is reinserted: under the first it holds
# back the first steps, and under the last it is empty but for rounding.
COLD_FLOOR = 0.05
WARM_FLOOR = 1e-4
EMPTY_FLOOR = 1e-9
MOST_REINSERTED = 0.25  # If more of the sites need that, the weights are not worth mending.
ROUGH_ACCURACY = 0.015  # Of every stage but the last.

# Bounds on `rms_log_error`, under which a guess beats the multiscale start. A cloud's rim holds
# back Newton's steps in proportion to its size, and a torus has none. A large problem is judged by
# a coarse copy of it.
USABLE_ERROR = 1.5
USABLE_ON_TORUS = 3
USABLE_COARSE = 0.7
USABLE_COARSE_ON_TORUS = 3.5
LARGE = 16384
COARSE_RUN = 64

# At first, each target is raised by this much of the mean of the run of sites that it is in.
SMOOTHING = 0.3
SMOOTHING_DECAY = 0.1
SMOOTHING_RUN = 16
LEAST_RAISE = 3  # Smoothing is skipped unless it adds this many times its own size to some target.
MEAN_CAP = 100  # In geometric means of the run.


def cold_start(problem: Problem) -> State:
    """Start by continuation: smooth the targets locally, and restore their contrast in stages.

    A cell far smaller than its neighbours is crushed by their least error, so it should get small
    only once they are nearly right.
    """
    if exact := problem.engine.solve_exactly(problem.points, problem.targets):
        return State(problem, *exact)
    smoothing = SMOOTHING
    stage = _smoothed(problem, smoothing)
    state = _guessed_start(stage) or _multiscale_start(stage)
    while stage is not problem:
        state = roughly_solved(stage, state, ROUGH_ACCURACY)
        smoothing *= SMOOTHING_DECAY
        stage = _smoothed(problem, smoothing)
        state = replace(state, problem=stage)
    return state


def warm_start(problem: Problem, potentials: Floats, guess: State | None = None) -> State:
    """Start from the given potentials, unless they are further off than a cold start would be."""
    if exact := problem.engine.solve_exactly(problem.points, problem.targets):
        return State(problem, *exact)
    return _mended(problem, potentials, WARM_FLOOR, guess) or cold_start(problem)


def _mended(
    problem: Problem, potentials: Floats, floor: float, guess: State | None
) -> State | None:
    """Reinsert the few cells that are under the floor, and return the state if it is usable."""
    state = reinsert_empty_cells(problem, potentials, floor, most=MOST_REINSERTED, guess=guess)
    return state if state.rms_log_error < USABLE_ERROR else None


def _first_guess(problem: Problem) -> Floats:
    return problem.fix_gauge(problem.cost.first_guess(problem.points, problem.targets))


def _guessed_start(problem: Problem) -> State | None:
    """Return the state at the cost's first guess, if that is about right."""
    if problem.cost.guess_is_local:
        return _mended(problem, _first_guess(problem), COLD_FLOOR, None)
    if not problem.cost.guess_fills_cells(problem.engine.density):
        return None
    is_torus = problem.engine.frame.periodic.all()
    if len(problem) <= LARGE:
        state = problem.evaluate(_first_guess(problem), None)
        return (
            state if state.rms_log_error < (USABLE_ON_TORUS if is_torus else USABLE_ERROR) else None
        )
    coarse = _coarsened(problem, COARSE_RUN)
    error = coarse.evaluate(_first_guess(coarse), None).rms_log_error
    if error < (USABLE_COARSE_ON_TORUS if is_torus else USABLE_COARSE):
        return reinsert_empty_cells(problem, _first_guess(problem), EMPTY_FLOOR)
    return None


def _multiscale_start(problem: Problem) -> State:
    """Solve a coarser problem roughly, and insert the sites into its cells (Mérigot, 2011)."""
    if len(problem) == 1:
        return reinsert_empty_cells(problem, _first_guess(problem), EMPTY_FLOOR)
    coarse = _smoothed(_coarsened(problem, 2**problem.engine.rank), SMOOTHING)
    state = roughly_solved(coarse, _multiscale_start(coarse), ROUGH_ACCURACY)
    potentials = problem.fix_gauge(insertion_potentials(coarse, state, problem.points))
    del state
    return reinsert_empty_cells(problem, potentials, COLD_FLOOR)


def _coarsened(problem: Problem, run_length: int) -> Problem:
    """Merge runs of sites, which are nodes of their k-d tree, into their centres of mass."""
    points, targets = merge_runs(problem.points, problem.targets, run_length)
    # On a lattice two runs can have the same centre.
    first = first_inseparable(problem.engine.frame, points)
    kept = np.flatnonzero(first == np.arange(len(first)))
    return replace(problem, points=points[kept], targets=group_sums(first, targets)[kept])


def _smoothed(problem: Problem, smoothing: float) -> Problem:
    """Raise small targets toward those near them, and keep the total of each run of sites.

    Returns `problem` itself if that would change little.
    """
    targets = problem.targets
    backend = problem.backend
    if smoothing * backend.max(targets) < LEAST_RAISE * backend.min(targets):
        return problem
    runs = np.arange(len(targets)) // SMOOTHING_RUN

    def local_mean(values: Floats) -> Floats:
        return (group_sums(runs, values) / np.bincount(runs))[runs]

    # Cap the local mean, so that one large target cannot inflate its neighbours.
    mean = local_mean(targets)
    raised = targets + smoothing * np.minimum(mean, MEAN_CAP * np.exp(local_mean(np.log(targets))))
    if backend.min((1 + LEAST_RAISE) * targets - raised) > 0:
        return problem
    return replace(problem, targets=raised * mean / local_mean(raised))
