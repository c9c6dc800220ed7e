"""Merges the points that doubles cannot give cells of their own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot._base.arrays import Floats, Indices, component_labels, group_sums, ranges
from geomot._engine import Frame
from geomot._engine.sites import Sites
from geomot._linalg.laplacian import Laplacian
from geomot._mesh.welding import first_nearby
from geomot.semidiscrete.problem import Problem, State

# As fractions of the domain's size: points this close are merged at once,
ALWAYS_MERGED = 2.0**-37
# and points farther apart than this never are. In between it depends on weights and tolerance.
NEVER_MERGED = 1e-5
# Each merge costs a new start, so pairs at this fraction of the limit are merged along with it.
NEAR_LIMIT = 0.25
OFF_LATTICE = 0.0137  # A fraction of a period that no lattice of points is likely to have.
FAR = 16  # In diameters of the domain.


class InseparableSites(Exception):  # noqa: N818
    """One unit of rounding in the weights of these pairs of sites moves too much mass."""

    def __init__(self, pairs: tuple[Indices, Indices], potentials: Floats) -> None:
        self.pairs = pairs
        self.potentials = potentials


def check_separable(problem: Problem, state: State, hessian: Laplacian, tol: float) -> None:
    """Raise `InseparableSites` if the weights of close sites are too coarse to meet `tol`."""
    # The largest conductance at which one unit of rounding moves less than the tolerance, inverted.
    coarseness = abs(state.potentials) / problem.targets
    coarseness *= np.finfo(float).eps * problem.hessian_unit / tol
    if hessian.values.max(initial=0) * coarseness.max() <= 1:
        return
    rows = np.flatnonzero(hessian.diagonal() * coarseness > NEAR_LIMIT)
    lengths = np.diff(hessian.starts)[rows]
    first = np.repeat(rows, lengths)
    entries = ranges(hessian.starts[rows], lengths)
    excess = hessian.values[entries] * coarseness[first]
    suspect = excess > NEAR_LIMIT
    first = first[suspect]
    second = hessian.columns[entries[suspect]]
    frame = problem.engine.frame
    between = frame.shortest(problem.points[second] - problem.points[first])
    size = problem.cost.potential_scale(problem.spread)
    close = np.linalg.norm(between, axis=1) < NEVER_MERGED * size
    if (excess[suspect][close] > 1).any():
        raise InseparableSites((first[close], second[close]), state.potentials)


def first_inseparable(frame: Frame, points: Floats) -> Indices:
    """Return, for each point, the first that rounds to the same place."""
    sample = np.sort(points[:: len(points) // 64 + 1], axis=0)
    # Offsets jump half a period from the middle, which must not be where a lattice has points.
    middle = sample[len(sample) // 2] + OFF_LATTICE * frame.periodic @ frame.edges
    offsets = frame.shortest(points - middle)
    scaled = offsets / frame.diameter
    if max(scaled.max(), -scaled.min()) > FAR:
        # Far from the rest the weights are larger, and the bins grow with them.
        scaled = np.arcsinh(scaled)
    return first_nearby(scaled, ALWAYS_MERGED)


@dataclass(frozen=True, eq=False)
class MergedSites:
    """Which rows share a cell. The first of a group with a share owns it, and stands for it."""

    owner: Indices  # For each row. A row without a share owns itself.
    sites: Sites

    @classmethod
    def find(cls, frame: Frame, placed: Floats, shares: Floats) -> Self:
        """Group the points that round to the same place."""
        rows = np.flatnonzero(shares)
        points = placed if len(rows) == len(placed) else placed[rows]
        first = first_inseparable(frame, points)
        owner = np.arange(len(placed), dtype=np.int32)
        owner[rows] = rows[first]
        owners = rows[first == np.arange(len(rows))]
        return cls(owner, Sites.arrange(placed, None if len(owners) == len(placed) else owners))

    def join(self, pairs: tuple[Indices, Indices]) -> tuple[Self, Indices]:
        """Merge pairs of sites. Also return the positions of the sites that remain."""
        rows = self.sites.rows
        successor = component_labels(len(self.owner), rows[pairs[0]], rows[pairs[1]])
        kept = np.flatnonzero(successor[rows] == rows)
        return type(self)(successor[self.owner], Sites(rows[kept], self.sites.points[kept])), kept

    def totals(self, amounts: Floats) -> Floats:
        """Add up an amount for each row into one for each site."""
        return group_sums(self.owner, amounts)[self.sites.rows]
