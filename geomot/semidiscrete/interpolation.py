"""Carries the solution of a coarse problem over to finer sites, by a smooth c-transform.

The sites get the values of one smooth, convex Brenier potential whose gradient runs through the
coarse centroids. Their cells are then about as even as those of a Voronoi diagram, however the
map stretches them. Insertion would crowd the sites round the centroids instead.
"""

import math

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats
from geomot._base.resources import thread_count
from geomot.semidiscrete.gaps import Gaps
from geomot.semidiscrete.problem import Problem, State

# The squared radius within which a centroid counts, in squared widths of a cell. Less leaves some
# cells tiny, and more blurs the map.
REACH = 2.0
# By the dimension of a cell: the Hessian's diagonal, times a cell's squared width over its mass,
# in the hexagonal and the body-centred cubic lattice;
LATTICE_DIAGONALS = {2: math.sqrt(3), 3: 3.2}
# and the integral of (1 - r² / REACH)² within that radius, which is the level that adds no bias.
LEVELS = {2: math.pi / 3 * REACH, 3: 32 * math.pi / 105 * REACH**1.5}
# A cell's stiffness counts as at least this much of the median. Across a gap from its site it has
# almost none, and its centroid would attract sites from far and wide.
LEAST_STIFFNESS = 1e-3
LEAST_STIFFNESS_WITH_GAPS = 0.3
FEWEST_CELLS = 16  # With fewer, most sites lie beyond the centroids.


def interpolated_potentials(coarse: Problem, state: State, points: Floats) -> Floats | None:
    """Return potentials for points in the coarse sites' order, if the coarse cells serve."""
    rank = coarse.engine.rank
    # On a surface, the search from cell to cell would miss the centroids on a sheet close by.
    fills_frame = rank == coarse.engine.frame.dim
    if not (fills_frame and rank in LEVELS and len(coarse) >= FEWEST_CELLS and state.min_ratio > 0):
        return None
    state = coarse.with_moments(state)
    hessian = coarse.hessian(state)
    stiffnesses = hessian.diagonal() * coarse.hessian_unit / state.masses
    has_gaps = Gaps.exist(coarse, hessian)
    least = (LEAST_STIFFNESS_WITH_GAPS if has_gaps else LEAST_STIFFNESS) * np.median(stiffnesses)
    if not least > 0:
        return None
    centroids = state.cells.moments.centroids.reshape(coarse.points.shape)
    potentials = _core.soft_transform(
        coarse.engine.frame.core,
        centroids,
        coarse.cost.powers(coarse.points, state.potentials, centroids),
        REACH * LATTICE_DIAGONALS[rank] / np.maximum(stiffnesses, least),
        hessian.starts,
        hessian.columns,
        LEVELS[rank],
        points,
        np.arange(len(points)) * len(coarse) // len(points),
        thread_count(),
    )
    return potentials if np.isfinite(potentials).all() else None
