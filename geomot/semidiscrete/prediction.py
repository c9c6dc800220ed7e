"""The predictor of a time step: weights for moved points, from the cells that they had before."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import TINY, Floats, row_dots
from geomot._core import Multigrid
from geomot._engine import Engine, QuadraticCost
from geomot.diagrams import PowerDiagram
from geomot.diagrams.tessellation import Tessellation

# Relative errors of mass. Under the first, Newton's method needs no help.
HARMLESS = 0.1
ACCURACY = 0.02
# Holds islands near their old weights. It is in units of the Hessian's least nonzero eigenvalue.
DAMPING = 1e-3
# Where neighbours have typically moved against each other by this part of their distance, the old
# cells say less about the new ones than the Voronoi diagram does.
MOST_STRAIN = 0.22
STRAIN_SAMPLE = 256


class WarmStart(NamedTuple):
    """A weight for each of the user's rows, and what else of an earlier solve can be used again."""

    weights: Floats
    earlier: Tessellation | None = None
    multigrid: Multigrid | None = None


def predict(
    engine: Engine, cost: QuadraticCost, points: Floats, cells: PowerDiagram
) -> WarmStart | None:
    """Adapt the weights of some cells to where their points are now, if that beats a cold start."""
    if engine.frame.dim == 1:
        return None  # The cells on a line have a closed form.
    earlier = cells._tessellation
    rows = earlier.sites.rows
    moves = cost.frame.shortest(points - cells.points)
    moved = earlier.sites.points + moves.take(rows, axis=0)
    if cost.guess_fills_cells(engine.density) and _is_scrambled(earlier.sites.points, moved):
        return None
    # A move that all points share is made up for exactly.
    weights = cells.weights + 2 * (points - points[0]) @ cost.free_translation(moves)
    multigrid = Multigrid()
    potentials = weights[rows] - earlier.cost.offsets(moved)
    weights[rows] += _realignment(earlier, moved, potentials, multigrid)
    is_alike = engine.rank == earlier.engine.rank and engine.frame.equals(earlier.engine.frame)
    return WarmStart(weights, earlier if is_alike else None, multigrid)


def _is_scrambled(before: Floats, after: Floats) -> bool:
    """Compare the vectors between consecutive sites, which in k-d tree order are neighbours."""
    firsts = np.arange(0, len(before) - 1, len(before) // STRAIN_SAMPLE + 1)
    gaps = before[firsts + 1] - before[firsts]
    changes = after[firsts + 1] - after[firsts] - gaps
    is_strained = row_dots(changes, changes) > MOST_STRAIN**2 * row_dots(gaps, gaps)
    return bool(2 * np.count_nonzero(is_strained) > len(firsts))


def _realignment(
    earlier: Tessellation, moved: Floats, potentials: Floats, multigrid: Multigrid
) -> Floats | float:
    """Return the change of the potentials that leaves each cell its mass, to first order."""
    engine = earlier.engine
    backend = engine.backend
    cells = earlier.cells
    total = backend.sum(cells.moments.masses)
    if not total > 0:
        return 0.0
    fractions = cells.moments.masses / total
    squared_diameter = engine.frame.diameter**2
    scale = squared_diameter / total
    conductances, losses = cells.realignment(moved, potentials, scale)
    sizes = (fractions + TINY) * squared_diameter
    if backend.max(abs(losses) - HARMLESS * sizes) <= 0:
        return 0.0
    hessian = engine.hessian(
        cells, earlier.sites.points, earlier.potentials, earlier.cost, scale=scale
    )
    shifts = hessian.shifts + (0 if engine.density.is_uniform else DAMPING * fractions)
    system = replace(hessian, values=conductances, shifts=shifts, multigrid=multigrid)
    change, is_accurate = backend.solve(system, losses, ACCURACY * sizes)
    return change if is_accurate and np.isfinite(change).all() else 0.0
