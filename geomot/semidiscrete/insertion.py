"""Gives sites a cell with mass in it, by fitting them into a diagram that exists.

Take a point with mass in each cell, at or near its centroid. A new site gets the least weight at
which it ties for one of these points: its c-transform over them. It then splits that cell, and
takes no other cell's point, so it starves none.
"""

import numpy as np

from geomot.diagrams.sites import powers
from geomot.semidiscrete.problem import Problem, State
from geomot.validation import Floats, Indices

# Sites that tie at one point are spread over this fraction of the width of its cell.
SPREAD = 0.12
MAX_ROUNDS = 16


def fitted_levels(problem: Problem, state: State, points: Floats, floor: float = 0.0) -> Floats:
    """Return levels for `points` among the cells of a state that have over `floor` of their target."""
    domain, workers = problem.domain, problem.workers
    frame = domain.frame
    state = problem.with_moments(state)
    hosts = np.flatnonzero(state.ratios > floor)
    centroids = state.cells.integrals.centroids.reshape(-1, frame.dim).take(hosts, axis=0)
    potential = powers(frame, problem.points.take(hosts, axis=0), state.levels[hosts], centroids)

    wrapped = frame.wrap(centroids)
    samples, densities = domain.nearest_mass(wrapped)
    moved = np.flatnonzero((samples != wrapped).any(axis=1))
    if len(moved):
        levels = np.where(state.cells.frame_volumes > 0, state.levels, -np.inf)
        nearest, images = frame.locate(problem.points, levels, samples[moved], workers)
        potential[moved] = powers(frame, images, levels[nearest], samples[moved])

    chosen, images = frame.locate(samples, potential, points, workers)
    ties = powers(frame, points, potential[chosen], images)
    volumes = np.minimum(
        state.cells.integrals.masses[hosts] / densities, state.cells.volumes[hosts]
    )
    widths = volumes ** (1 / frame.dim)
    return ties - _parting(points - (images - samples.take(chosen, axis=0)), chosen, widths)


def _parting(points: Floats, groups: Indices, widths: Floats) -> Floats:
    """Return a convex paraboloid on each group. Without it, its inner sites would get no area."""
    sizes = np.maximum(np.bincount(groups, minlength=len(widths)), 1)

    def mean(values: Floats) -> Floats:
        return (np.bincount(groups, values, len(widths)) / sizes)[groups]

    squares = sum((axis - mean(axis)) ** 2 for axis in points.T)
    variance = mean(squares)
    return SPREAD * widths[groups] * (squares - variance) / np.sqrt(variance + 1e-300)


def revive(problem: Problem, state: State, floor: float) -> State:
    """Refit the sites whose cells have under `floor` of their target, until all have some mass."""
    for _ in range(MAX_ROUNDS):
        starved = np.flatnonzero(state.ratios <= floor)
        if len(starved) in (0, len(problem)):
            break
        levels = state.levels.copy()
        fitted = fitted_levels(problem, state, problem.points[starved], floor)
        levels[starved] = np.maximum(levels[starved], fitted)
        state = problem.evaluate(levels, state, moments=True)
        floor *= 0.1
    return state
