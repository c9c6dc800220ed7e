"""Joins the edges that may be creases into lines, which are kept or dropped whole."""

import numpy as np

from geomot._base.arrays import TINY, Bools, Floats, Indices, component_labels, group_sums, row_dots
from geomot._mesh.halfedges import HalfedgeMesh

MOST_TURN = np.radians(40)  # From one edge of a line to the next.
# The face in an acute corner is a sliver, so the weaker crease gives way below these angles.
ACUTE_IF_CERTAIN, ACUTE = np.radians([1.5, 35])
MOST_TINY_LINES = 24  # In one place. A hexagonal prism has 18 edges.
MOST_COMPARED = 16  # Of the edges at one vertex, with each.


class CreaseLines:
    """Edges in lines, along which they run on nearly straight and bend the surface the same way.

    Every figure is given for each edge, and is that of its line.
    """

    def __init__(
        self, mesh: HalfedgeMesh, halfedges: Indices, bends: Floats, scales: Floats
    ) -> None:
        count = len(halfedges)
        self._ends = mesh.halfedges[halfedges]
        self._n_points = len(mesh.points)
        self._spans = mesh.lengths[halfedges] / scales[halfedges]
        along = mesh.vectors[halfedges] / np.maximum(mesh.lengths[halfedges], TINY)[:, None]
        is_convex = mesh.is_convex(halfedges)

        first, second = _equal_pairs(self._ends.ravel())
        outward = np.stack([along, -along], axis=1).reshape(-1, 3)
        self._cosines = row_dots(outward[first], outward[second])
        self._pairs = a, b = first // 2, second // 2
        runs_on = (self._cosines < -np.cos(MOST_TURN)) & (is_convex[a] == is_convex[b])
        # A line does not fork: each end goes on into its straightest partner, if that agrees.
        straightest = np.ones(2 * count)
        for ends in (first, second):
            np.minimum.at(straightest, ends[runs_on], self._cosines[runs_on])
        runs_on &= (self._cosines == straightest[first]) & (self._cosines == straightest[second])

        self._labels = component_labels(count, a[runs_on], b[runs_on])
        self.lengths = self._total(self._spans)
        self.bends = self._total(self._spans * bends) / np.maximum(self.lengths, TINY)
        n_links = np.bincount(self._labels[a[runs_on]], minlength=count)[self._labels]
        self.are_closed = n_links >= self._total(np.ones(count))

    def mostly(self, holds: Bools) -> Bools:
        """Say whether something holds along over half of the length."""
        return self._total(self._spans * holds) > 0.5 * self.lengths

    def without_loose_ends(self, is_kept: Bools, is_sure: Bools, held: Indices) -> Bools:
        """Drop the lines that are not sure and end nowhere, until none is left."""
        while True:
            ends = np.r_[self._ends[is_kept].ravel(), held]
            ends_alone = (np.bincount(ends, minlength=self._n_points)[self._ends] == 1).any(axis=1)
            is_loose = is_kept & ~is_sure & (self._total(1.0 * ends_alone) > 0)
            if not is_loose.any():
                return is_kept
            is_kept = is_kept & ~is_loose

    def in_small_groups(self, is_member: Bools) -> Bools:
        """Say which members are connected through others to only a few lines."""
        groups = component_labels(self._n_points, *self._ends[is_member].T)[self._ends[:, 0]]
        stands_for_line = is_member & (self._labels == np.arange(len(groups)))
        return is_member & (group_sums(groups, 1.0 * stands_for_line)[groups] <= MOST_TINY_LINES)

    def in_acute_corners(self, is_kept: Bools, is_certain: Bools) -> Bools:
        """Say which lines meet a stronger one at too acute an angle."""
        a, b = self._pairs
        strengths = self.lengths * self.bends
        weaker = np.where(strengths[a] < strengths[b], a, b)
        least = np.where(is_certain[a] & is_certain[b], ACUTE_IF_CERTAIN, ACUTE)
        is_acute = is_kept[a] & is_kept[b] & (self._cosines > np.cos(least))
        return np.isin(self._labels, self._labels[weaker[is_acute]])

    def _total(self, values: Floats) -> Floats:
        return group_sums(self._labels, values)[self._labels]


def _equal_pairs(values: Indices) -> tuple[Indices, Indices]:
    """Return the pairs of places that hold the same value."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    firsts, seconds = [], []
    for gap in range(1, MOST_COMPARED + 1):
        places = np.flatnonzero(ordered[gap:] == ordered[:-gap])
        firsts.append(order[places])
        seconds.append(order[places + gap])
        if not len(places):
            break
    return np.concatenate(firsts), np.concatenate(seconds)
