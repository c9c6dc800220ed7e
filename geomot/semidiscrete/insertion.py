"""Gives sites a cell with mass in it, by fitting them into a diagram that exists.

Take a sample with mass in each cell, its centroid if possible. A new site gets the least weight at
which it ties for one of the samples: its c-transform over them. It then splits that cell, and takes
no other cell's sample, so it starves none.
"""

import numpy as np

from geomot.arrays import Floats, Indices, group_sums, row_dots
from geomot.diagrams.sites import powers
from geomot.domains.frame import spatial_order
from geomot.semidiscrete.problem import Problem, State

# Sites that tie at one sample are parted by this much of the weight that would double its cell.
PARTING = 0.15
MAX_ROUNDS = 30


def fitted_levels(
    problem: Problem, state: State, points: Floats, floor: float = 0.0, attempt: int = 0
) -> Floats:
    """Return levels for `points` among the cells that have over `floor` of their target."""
    frame, workers = problem.domain.frame, problem.workers
    state = problem.with_moments(state)
    samples, hosts, host_points = _samples(problem, state, floor, attempt)
    order = spatial_order(samples, workers)
    samples, hosts, host_points = samples[order], hosts[order], host_points[order]
    potential = powers(frame, host_points, state.levels[hosts], samples)
    if problem.partial:
        # A sample must lie within the ball of any site that ties for it.
        potential = np.where(potential < 0, potential, -(problem.ball_radii()[hosts] ** 2))

    chosen, images = frame.locate(samples, potential, points, workers)
    ties = powers(frame, points, potential[chosen], images)
    from_host = points - images + (samples - host_points).take(chosen, axis=0)
    return ties - PARTING * 0.5**attempt * _paraboloids(problem, state, hosts, chosen, from_host)


def _samples(
    problem: Problem, state: State, floor: float, seed: int
) -> tuple[Floats, Indices, Floats]:
    """Return points with mass, the cells that they lie in, and the sites that they face there."""
    domain, frame = problem.domain, problem.domain.frame
    centroids = state.cells.integrals.centroids.reshape(-1, frame.dim)
    eligible = state.ratios > floor
    hosts = np.flatnonzero(eligible)
    samples = frame.wrap(centroids.take(hosts, axis=0))
    if not domain.is_uniform:
        with_mass = domain.has_mass(samples)
        hosts, samples = hosts[with_mass], samples[with_mass]
    faced = problem.points.take(hosts, axis=0) + (samples - centroids.take(hosts, axis=0))

    eligible[hosts] = False
    if len(hosts) and not eligible.any():
        return samples, hosts, faced
    # These cells have their centroid in a blank, and take the nearest to it of random points.
    drawn = domain.sample(2 * len(problem) + 16, np.random.default_rng(seed))
    levels = state.cells.present(state.levels)
    cells, images = frame.locate(problem.points, levels, drawn, problem.workers)
    arms = np.nan_to_num(frame.shortest(drawn - centroids.take(cells, axis=0)))
    by_distance = np.argsort(row_dots(arms, arms))
    hit, first = np.unique(cells[by_distance], return_index=True)
    first = by_distance[first]
    first = first[eligible[hit] | (len(hosts) == 0)]
    return np.r_[samples, drawn[first]], np.r_[hosts, cells[first]], np.r_[faced, images[first]]


def _paraboloids(
    problem: Problem, state: State, hosts: Indices, chosen: Indices, from_host: Floats
) -> Floats:
    """Return a convex term for each sample's sites. Without it, inner ones would get no area."""
    squares = row_dots(from_host, from_host)
    counts = np.bincount(chosen, minlength=len(hosts))
    variance = group_sums(chosen, squares, len(hosts)) / np.maximum(counts, 1) + 1e-200

    masses = state.cells.integrals.masses[hosts]
    stiffness = problem.hessian(state).diagonal()[hosts] * problem.hessian_unit
    # A cell alone on an island has no facets with mass, and only its width to go by.
    widths = state.cells.volumes[hosts] ** (1 / problem.domain.rank)
    reach = 2 * widths * np.sqrt(variance) + 1e-200
    doubling = masses / (np.maximum(stiffness, masses / reach) + 1e-300)
    return doubling[chosen] * (squares / variance[chosen])


def revive(
    problem: Problem, levels: Floats, floor: float, *, most: float = 1.0, guess: State | None = None
) -> State:
    """Evaluate levels, and refit the sites with under `floor` of their target until all have mass.

    Gives up if more than the fraction `most` of the sites would have to be refitted.
    """
    state = problem.evaluate(levels, guess, moments=floor > 1e-3)
    for attempt in range(MAX_ROUNDS):
        starved = np.flatnonzero(state.ratios <= floor)
        if not 0 < len(starved) <= most * len(problem):
            break
        levels = state.levels.copy()
        fitted = fitted_levels(problem, state, problem.points[starved], floor, attempt)
        levels[starved] = np.maximum(levels[starved], fitted)
        state = problem.evaluate(problem.gauged(levels), state, moments=True)
        floor = floor * 0.01 if attempt < 3 else 0.0
    return state
