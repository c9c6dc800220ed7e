"""Groups the points that doubles cannot give cells of their own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot import _core
from geomot.diagrams.sites import Sites
from geomot.domains import Frame
from geomot.linalg import Laplacian
from geomot.semidiscrete.problem import Problem, State
from geomot.validation import Floats, Indices

# As fractions of the cloud's size: points this close are merged at once,
ALWAYS_MERGED = 2.0**-37
# and points farther apart than this never are. In between it depends on weights and tolerance.
NEVER_MERGED = 1e-5


class InseparableSites(Exception):  # noqa: N818
    """One unit of rounding in the weights of these pairs of sites moves too much mass."""

    def __init__(self, pairs: tuple[Indices, Indices], levels: Floats) -> None:
        self.pairs = pairs
        self.levels = levels


def check_separable(
    problem: Problem, state: State, hessian: Laplacian, unit: float, tol: float
) -> None:
    """Raise `InseparableSites` if the weights of close sites are too coarse to meet `tol`."""
    steps = np.spacing(abs(state.levels))
    allowed = (0.5 * tol / unit) * problem.targets
    if hessian.values.max(initial=0) * (steps / allowed).max() <= 1:
        return
    first = np.repeat(np.arange(len(problem)), np.diff(hessian.starts))
    coarse = hessian.values * (steps / allowed)[first] > 1
    first, second = first[coarse], hessian.columns[coarse]
    frame = problem.domain.frame
    between = frame.shortest(problem.points[second] - problem.points[first])
    close = np.linalg.norm(between, axis=1) < NEVER_MERGED * min(problem.spread, frame.diameter)
    if close.any():
        raise InseparableSites((first[close], second[close]), state.levels)


@dataclass(frozen=True, eq=False)
class Groups:
    """Which rows share a cell. The first of a group with a share owns it, and stands for it."""

    owner: Indices  # For each row. A row without a share owns itself.
    sites: Sites

    @classmethod
    def find(
        cls, frame: Frame, placed: Floats, shares: Floats, resolution: float, workers: int
    ) -> Self:
        """Group the points that round to the same place at a relative `resolution`."""
        rows = np.flatnonzero(shares)
        points = placed if len(rows) == len(placed) else placed[rows]
        sample = np.sort(points[:: len(points) // 64 + 1], axis=0)
        offsets = frame.shortest(points - sample[len(sample) // 2])
        extent = max(offsets.max(), -offsets.min())
        scaled = offsets / (min(extent, frame.diameter) or 1.0)
        if extent > 16 * frame.diameter:
            # Far from the rest the weights are larger, and the bins grow with them.
            scaled = np.arcsinh(scaled)
        first = _core.first_equal(np.rint(scaled / resolution))
        owner = np.arange(len(placed))
        owner[rows] = rows[first]
        owners = rows[first == np.arange(len(rows))]
        return cls(
            owner, Sites.arrange(placed, None if len(owners) == len(placed) else owners, workers)
        )

    def join(self, pairs: tuple[Indices, Indices]) -> tuple[Self, Indices]:
        """Merge pairs of sites. Also return the positions of the sites that remain."""
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        rows = self.sites.rows
        graph = sparse.coo_array((np.ones(len(pairs[0])), pairs), shape=(len(rows),) * 2)
        count, labels = connected_components(graph, directed=False)
        first_rows = np.full(count, len(self.owner))
        np.minimum.at(first_rows, labels, rows)
        successor = np.arange(len(self.owner))
        successor[rows] = first_rows[labels]
        kept = np.flatnonzero(successor[rows] == rows)
        return type(self)(successor[self.owner], Sites(rows[kept], self.sites.points[kept])), kept

    def totals(self, amounts: Floats) -> Floats:
        """Add up an amount for each row into one for each site."""
        return np.bincount(self.owner, amounts)[self.sites.rows]
