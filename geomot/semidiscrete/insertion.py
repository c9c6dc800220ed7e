"""Gives sites a cell with mass in it, by inserting them into a diagram that exists.

Take a sample in each cell: its centroid, or a point with mass. A new site gets the least weight at
which it ties for one of the samples: its c-transform over them. It then splits that cell, and takes
no other cell's sample, so it empties none.
"""

import math
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import TINY, Floats, Indices, group_sums, row_dots, spatial_order
from geomot.semidiscrete.problem import Problem, State

# Sites that tie at one sample are separated by this much of the weight that would double its cell.
SEPARATION = 0.15
MAX_ROUNDS = 30
# The mass floor falls by this factor in each of the first rounds, and is zero after them.
FLOOR_DECAY = 0.01
ROUNDS_WITH_FLOOR = 3
# The first rounds aim for large cells, and later ones for sure ones. At first, a centroid serves
# even without mass, since a plane through it has mass on both sides. And the sites of a sample are
# separated about their own mean, not their host, so that a lone one gets its full weight.
QUICK_ROUNDS = 2
QUICK_SEPARATION = 0.5
LEAST_VARIANCE = 0.1  # About that mean, in squares of the spacing of the sites round their host.
LIKELY_FLOOR = 1e-3  # Some cell is likely to be under a higher floor, and will need the centroids.
LEAST_SQUARE = 1e-200  # Stands for a squared length of zero, and can still be divided by.


class _Samples(NamedTuple):
    """Points, the cells that they lie in, and the images of the sites that they face."""

    points: Floats
    hosts: Indices
    host_points: Floats


def reinsert_empty_cells(
    problem: Problem,
    potentials: Floats,
    mass_floor: float,
    *,
    most: float = 1.0,
    guess: State | None = None,
    moments: bool = False,
) -> State:
    """Evaluate potentials, and insert again the sites with under `mass_floor` of their target.

    Gives up if more than the fraction `most` of the sites would have to be inserted.
    """
    moments = moments or mass_floor > LIKELY_FLOOR
    # No name is kept for the first cells, so that they are freed once they are replaced.
    return refilled(problem, problem.evaluate(potentials, guess, moments=moments), mass_floor, most)


def refilled(problem: Problem, state: State, mass_floor: float, most: float) -> State:
    """As `reinsert_empty_cells`, for cells that are at hand."""
    for attempt in range(MAX_ROUNDS):
        below_mass_floor = np.flatnonzero(state.ratios <= mass_floor)
        if not 0 < len(below_mass_floor) <= math.ceil(most * len(problem)):
            break
        points = problem.points[below_mass_floor]
        inserted = insertion_potentials(problem, state, points, mass_floor, attempt)
        potentials = state.potentials.copy()
        potentials[below_mass_floor] = np.maximum(potentials[below_mass_floor], inserted)
        state = problem.evaluate(problem.fix_gauge(potentials), state, moments=True)
        mass_floor = mass_floor * FLOOR_DECAY if attempt < ROUNDS_WITH_FLOOR else 0.0
    return state


def insertion_potentials(
    problem: Problem, state: State, points: Floats, mass_floor: float = 0.0, attempt: int = 0
) -> Floats:
    """Return potentials for `points` among the cells with over `mass_floor` of their target."""
    cost = problem.cost
    state = problem.with_moments(state)
    samples = _samples(problem, state, mass_floor, attempt)
    powers = cost.powers(samples.host_points, state.potentials[samples.hosts], samples.points)
    powers = cost.clip_powers(powers, problem.targets[samples.hosts])

    # The c-transform is a search in the power diagram of the samples.
    order = spatial_order(samples.points)
    chosen, images = problem.engine.locate(samples.points[order], powers[order], points)
    chosen = order[chosen]
    ties = cost.powers(points, powers[chosen], images)
    from_host = points - images + (samples.points - samples.host_points).take(chosen, axis=0)
    paraboloids = _paraboloids(problem, state, samples.hosts, chosen, from_host, attempt)
    return ties - paraboloids


def _samples(problem: Problem, state: State, mass_floor: float, attempt: int) -> _Samples:
    """Return a point in each cell that is over the floor, as far as one is found."""
    engine = problem.engine
    frame = problem.engine.frame
    density = problem.engine.density
    centroids = state.cells.moments.centroids.reshape(-1, frame.dim)
    lacks_sample = state.ratios > mass_floor
    hosts = np.flatnonzero(lacks_sample)
    points = frame.wrap(centroids.take(hosts, axis=0))
    if not density.is_uniform and attempt >= QUICK_ROUNDS:
        has_mass = density.has_mass(points)
        hosts = hosts[has_mass]
        points = points[has_mass]
    host_points = problem.points.take(hosts, axis=0) + (points - centroids.take(hosts, axis=0))
    lacks_sample[hosts] = False
    if len(hosts) and not lacks_sample.any():
        return _Samples(points, hosts, host_points)

    # The other cells have zero density at their centroid, and take the nearest of random points.
    drawn = density.sample(2 * len(problem) + 16, np.random.default_rng(attempt))
    owners, images = engine.locate(
        problem.points, state.cells.without_empty(state.potentials), drawn
    )
    arms = np.nan_to_num(frame.shortest(drawn - centroids.take(owners, axis=0)))
    by_distance = np.argsort(row_dots(arms, arms))
    hit, first = np.unique(owners[by_distance], return_index=True)
    nearest = by_distance[first][lacks_sample[hit] | (len(hosts) == 0)]
    return _Samples(
        points=np.r_[points, drawn[nearest]],
        hosts=np.r_[hosts, owners[nearest]],
        host_points=np.r_[host_points, images[nearest]],
    )


def _paraboloids(
    problem: Problem, state: State, hosts: Indices, chosen: Indices, from_host: Floats, attempt: int
) -> Floats:
    """Return a convex term for each sample's sites. Without it, inner ones would get no area."""
    counts = np.bincount(chosen)[chosen]

    def group_means(values: Floats) -> Floats:
        return (group_sums(chosen, values).take(chosen, axis=0).T / counts).T

    hosts = hosts[chosen]
    masses = state.masses[hosts]
    diagonal = problem.hessian(state).diagonal()[hosts] * problem.hessian_unit
    # A cell alone on an island has no facets with mass, and only its width to go by.
    widths = state.cells.volumes[hosts] ** (1 / problem.engine.rank) + LEAST_SQUARE
    distances = np.sqrt(group_means(row_dots(from_host, from_host)))
    crossing_weights = 2 * widths * distances + LEAST_SQUARE
    doubling_weights = masses / (np.maximum(diagonal, masses / crossing_weights) + TINY)

    if attempt >= QUICK_ROUNDS:
        squares = row_dots(from_host, from_host) / (distances**2 + LEAST_SQUARE)
        return SEPARATION * 0.5**attempt * doubling_weights * squares
    arms = from_host - group_means(from_host)
    squares = row_dots(arms, arms)
    # Sites that are much closer than the host and its neighbours would push each other out.
    spacings = doubling_weights / widths
    variances = group_means(squares) + LEAST_VARIANCE * spacings**2 + LEAST_SQUARE
    return QUICK_SEPARATION * 0.5**attempt * doubling_weights * (squares / variances)
