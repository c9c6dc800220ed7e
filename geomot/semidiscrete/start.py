"""Finds weights from which Newton's method can start: near the solution, and with no empty cell."""

from dataclasses import replace

import numpy as np

from geomot._base.arrays import Floats, component_labels, group_sums, merge_runs
from geomot.semidiscrete.insertion import insertion_potentials, reinsert_empty_cells
from geomot.semidiscrete.interpolation import interpolated_potentials
from geomot.semidiscrete.merging import first_inseparable
from geomot.semidiscrete.methods import roughly_solved
from geomot.semidiscrete.problem import Problem, State

# Mass floors, as fractions of the target. A cell with less is reinserted: under the first it holds
# back the first steps, and under the last it is empty but for rounding.
COLD_FLOOR = 0.05
WARM_FLOOR = 1e-4
EMPTY_FLOOR = 1e-9
MOST_REINSERTED = 0.25  # If more of the sites need that, the weights are not worth mending.
MAX_INTERPOLATED_ERROR = 50  # Of any cell. It is about 10 if the potential is smooth and convex.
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

# Zero weights serve if the median error of the coarse copy's cells is under the first number, and
# if the errors of so many equal parts are within so many standard deviations of a random draw.
MAX_COARSE_ERROR = 0.2
NOISE_PARTS = 16
MAX_NOISE = 3
USABLE_VORONOI = 0.9  # The `rms_log_error` of random sites is 0.6. This judges a few of them.
MOST_OFF_DOMAIN = 0.01
MAX_ISLAND_EXCESS = 8  # In cells. More crosses a gap sooner on coarser levels.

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
    # A caller with earlier cells is moving its sites, and will want the new centroids.
    state = reinsert_empty_cells(
        problem, potentials, floor, most=MOST_REINSERTED, guess=guess, moments=guess is not None
    )
    return state if state.rms_log_error < USABLE_ERROR else None


def _first_guess(problem: Problem) -> Floats:
    return problem.fix_gauge(problem.cost.first_guess(problem.points, problem.targets))


def _guessed_start(problem: Problem) -> State | None:
    """Return the state at the cost's first guess, if that is about right."""
    if problem.cost.guess_is_local:
        return _mended(problem, _first_guess(problem), COLD_FLOOR, None)
    if not problem.cost.guess_fills_cells(problem.engine.density):
        return _voronoi_start(problem)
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


def _voronoi_start(problem: Problem) -> State | None:
    """Return the state at zero weights, if the sites follow the density but for sampling noise.

    Any more than that has to flow along the domain's edges, at about a cell's width a step.
    """
    is_small = len(problem) < COARSE_RUN * NOISE_PARTS
    if not (is_small or _follows_density(problem)):
        return None
    potentials = problem.fix_gauge(-problem.cost.offsets(problem.points))
    state = reinsert_empty_cells(
        problem, potentials, WARM_FLOOR, most=MOST_OFF_DOMAIN, moments=True
    )
    if not state.rms_log_error < (USABLE_VORONOI if is_small else USABLE_ERROR):
        return None
    if is_small and not _is_within_noise(state, len(problem)):
        return None
    return state if _largest_island_excess(problem, state) < MAX_ISLAND_EXCESS else None


def _follows_density(problem: Problem) -> bool:
    """Judge the Voronoi cells of a coarse copy, one by one and in a few large parts."""
    coarse = _coarsened(problem, COARSE_RUN)
    state = coarse.evaluate(coarse.fix_gauge(-coarse.cost.offsets(coarse.points)), None)
    is_even = np.median(abs(state.ratios - 1)) < MAX_COARSE_ERROR
    return bool(is_even and _is_within_noise(state, len(problem)))


def _is_within_noise(state: State, n_draws: int) -> bool:
    """Say whether a few large parts have about the mass that so many random draws would give."""
    problem = state.problem
    parts = np.arange(len(problem)) * NOISE_PARTS // len(problem)
    errors = group_sums(parts, state.gradient) * NOISE_PARTS / problem.backend.sum(problem.targets)
    return problem.backend.rms(errors) < MAX_NOISE * (NOISE_PARTS / n_draws) ** 0.5


def _largest_island_excess(problem: Problem, state: State) -> float:
    """Return the most mass, in cells, that a component of the Hessian's graph must gain or lose."""
    hessian = problem.hessian(state)
    rows = np.arange(len(problem), dtype=np.int32).repeat(np.diff(hessian.starts))
    is_edge = (hessian.values > 0) & (rows < hessian.columns)
    islands = component_labels(len(problem), rows[is_edge], hessian.columns[is_edge])
    excess = abs(group_sums(islands, state.gradient)).max()
    return float(excess * len(problem) / problem.backend.sum(problem.targets))


def _multiscale_start(problem: Problem) -> State:
    """Solve a coarser problem roughly, and carry its solution over to the sites (Mérigot, 2011)."""
    if len(problem) == 1:
        return reinsert_empty_cells(problem, _first_guess(problem), EMPTY_FLOOR)
    coarse = _smoothed(_coarsened(problem, 2**problem.engine.rank), SMOOTHING)
    state = roughly_solved(coarse, _multiscale_start(coarse), ROUGH_ACCURACY)
    if interpolated := _interpolated_start(problem, coarse, state):
        return interpolated
    potentials = problem.fix_gauge(insertion_potentials(coarse, state, problem.points))
    del state
    return reinsert_empty_cells(problem, potentials, COLD_FLOOR)


def _interpolated_start(problem: Problem, coarse: Problem, solved: State) -> State | None:
    """Return the state at interpolated potentials, unless they went badly wrong."""
    if problem.cost.guess_is_local:
        return None
    potentials = interpolated_potentials(coarse, solved, problem.points)
    if potentials is None:
        return None
    # Without edges in the density, Newton's steps lift a small cell sooner than insertion does.
    floor = WARM_FLOOR if problem.engine.density.is_uniform else COLD_FLOOR
    state = reinsert_empty_cells(
        problem, problem.fix_gauge(potentials), floor, most=MOST_REINSERTED
    )
    return state if state.min_ratio > 0 and state.residual < MAX_INTERPOLATED_ERROR else None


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
