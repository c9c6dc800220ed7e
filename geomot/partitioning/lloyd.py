"""Lloyd's method with exact transport, from merged units down to single ones."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geomot._base.arrays import Floats, Indices, group_sums, inner, merge_runs
from geomot.discrete.clouds import compact_order
from geomot.discrete.line import north_west_corner
from geomot.discrete.pairs import Matching, SomePairs

RUN = 4  # Units that are merged into one on the next coarser level.
LEAST_PER_PART = 8  # Merged units, on the coarsest level.
COMPARED_PER_PART = 200  # Starts are compared on the finest level with fewer units than this.
OVER_RELAXATION = 1.8  # The step towards each centroid. Any under 2 lowers the cost of a plan.
TOLERANCE = 1e-5  # The relative change of cost at which a level is done.
VISITS_PER_PART = 4000  # Units that a level may visit, over all its iterations.
ITERATION_RANGE = (3, 100)
MOST_ROTATED_AXES = 8
# The nearest parts that each unit may join. On fine levels, borders move little and fewer suffice.
COARSE_CANDIDATES = 4
FINE_CANDIDATES = 2


class Descent(NamedTuple):
    """A plan from units to parts, its cost, and the parts' centres of mass."""

    cost: float
    plan: Matching
    centers: Floats


def descend(
    points: Floats, masses: Indices, targets: Indices, random: np.random.Generator, n_starts: int
) -> Descent:
    """Return the best of `n_starts` local minima, for units in compact order."""
    n_units = len(points)
    n_parts = len(targets)
    if n_starts > 1 and n_units < COMPARED_PER_PART * n_parts:
        descents = (descend(points, masses, targets, random, n_starts=1) for _ in range(n_starts))
        return min(descents, key=lambda descent: descent.cost)
    if n_units >= RUN * LEAST_PER_PART * n_parts:
        merged, merged_masses = merge_runs(points, masses, RUN)
        _, plan, centers = descend(merged, merged_masses, targets, random, n_starts)
        rows = np.minimum(RUN * plan.rows[:, None] + np.arange(RUN), n_units - 1)
        return _iterate(points, masses, targets, centers, (rows, plan.columns[:, None]), plan.g)

    # The first plan fills the parts in turn, along axes that are rotated at random.
    dim = points.shape[1]
    rotation = np.linalg.qr(random.normal(size=(dim, min(dim, MOST_ROTATED_AXES))))[0]
    order = compact_order(points @ rotation)
    ranks, columns, _ = north_west_corner(masses[order], targets)
    rows = order[ranks]
    centers = centroids(points[rows], columns, np.ones(len(rows)), np.tile(points[0], (n_parts, 1)))
    return _iterate(points, masses, targets, centers, (rows, columns), np.zeros(n_parts))


def centroids(points: Floats, groups: Indices, masses: Floats, otherwise: Floats) -> Floats:
    """Return each group's centre of mass, or its row of `otherwise` if it has no mass."""
    totals = group_sums(groups, masses, len(otherwise))[:, None]
    moments = group_sums(groups, masses[:, None] * points, len(otherwise))
    return np.divide(moments, totals, out=otherwise.copy(), where=totals > 0)


def _iterate(
    points: Floats,
    masses: Indices,
    targets: Indices,
    centers: Floats,
    feasible: tuple[Indices, Indices],
    weights: Floats,
) -> Descent:
    """Alternate plans and centres, from the units and parts of a feasible plan."""
    n_units = len(points)
    n_parts = len(targets)
    is_fine = n_units > COMPARED_PER_PART * n_parts
    n_near = min(n_parts, FINE_CANDIDATES if is_fine else COARSE_CANDIDATES)
    pairs = SomePairs(masses, targets)
    pairs.add(feasible)
    cost = np.inf
    for _ in range(int(np.clip(VISITS_PER_PART * n_parts / n_units, *ITERATION_RANGE))):
        near_parts = _least_power(points, centers, weights, n_near)
        pairs.add((np.arange(n_units)[:, None], near_parts))
        costs = pairs.squared_distances(points, centers)
        pairs.match(costs, pairs.row_minima(costs - weights[pairs.columns]), weights)
        pairs.keep_basis()
        plan = pairs.last
        weights = plan.g
        amounts = plan.amounts.astype(float)
        means = centroids(points[plan.rows], plan.columns, amounts, centers)
        last_cost = cost
        cost = inner(amounts, ((points[plan.rows] - means[plan.columns]) ** 2).sum(axis=1))
        if abs(last_cost - cost) <= TOLERANCE * cost:
            break
        centers = centers + OVER_RELAXATION * (means - centers)
    return Descent(cost=cost, plan=plan, centers=means)


def _least_power(points: Floats, centers: Floats, weights: Floats, count: int) -> Indices:
    """Return the `count` centres of least power at each point, by lifting them one dimension."""
    tree = KDTree(np.c_[centers, np.sqrt(weights.max() - weights)])
    return tree.query(np.c_[points, np.zeros(len(points))], np.arange(count) + 1)[1]
