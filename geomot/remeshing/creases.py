"""Finds the creases and tips of a mesh, each from its own surroundings.

All is judged at a scale, which is the length of the edges that are about to be made there. What is
rough below that scale is noise, and what is flat above it is a facet.
"""

import numpy as np

from geomot._base.arrays import (
    TINY,
    Bools,
    Floats,
    Indices,
    component_labels,
    group_sums,
    row_dots,
)
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh

# Dihedral angles. Across a bend under the first, an edge strays by under 1% of its length.
BENT = np.radians(2.5)
BEND_PER_DISTANCE = 40  # At that bend, an edge of a tenth of the mesh strays by the distance.
SHARP = np.radians(30)
STEEP = np.radians(45)
RIM = np.radians(60)
COPLANAR = np.radians(0.01)  # Single precision tilts the faces of a plane by less.
FLAT_SHARE = 1 / 3  # The surface beside an edge is flat until it turns by this share of its bend.
MOST_TURN = np.radians(40)  # From one edge of a line to the next.
TIP_DEFECT = np.radians(20)
# The face in an acute corner is a sliver, so the weaker crease gives way below these angles.
ACUTE_IF_CERTAIN, ACUTE_IF_SURE, ACUTE = np.radians([1.5, 15, 28])

# Lengths, in units of the scale.
NARROW = 0.3
BROAD = 1.25
WIDE = 1.75  # There is room for two rows of faces.
LONG = 3.0
VERY_LONG = 8.0
MOST_EXTRA_WIDTH = 2.5  # A shallow crease gains less, so its facets must be up to so much wider.

MOST_TINY_LINES = 24  # In one place. A hexagonal prism has 18 edges.
MOST_COMPARED = 16  # Of the edges at one vertex, with each.


def least_bend(max_distance: float) -> float:
    """Return the angle under which an edge across a bend strays too little to matter."""
    return min(BENT, BEND_PER_DISTANCE * max_distance)


def find_creases(mesh: HalfedgeMesh, scales: Floats, is_given: Bools, max_distance: float) -> Bools:
    """Say which half-edges are creases, given a scale for each and the other features."""
    is_eligible = (mesh.dihedral_angles > least_bend(max_distance)) & ~is_given
    firsts, narrower, wider = _candidates(mesh, scales, is_eligible)
    is_crease = np.zeros(len(mesh.twins), dtype=bool)
    if not len(firsts):
        return is_crease
    lines = _Lines(mesh, firsts, scales)
    is_planar = ((mesh.dihedral_angles < COPLANAR) & (mesh.twins >= 0)).reshape(-1, 3).any(axis=1)
    has_facet = lines.mostly(is_planar[firsts // 3] | is_planar[mesh.twins[firsts] // 3])
    is_backed = lines.mostly(wider >= BROAD)
    is_apart = lines.mostly(narrower >= NARROW)
    is_clear = has_facet | is_apart
    is_very_long = lines.lengths >= VERY_LONG

    # A line stands on its own if it is long, and the longer the less flat its sides need be.
    is_sure = is_backed & is_clear & (lines.lengths >= LONG)
    is_sure |= is_very_long & (has_facet | (is_apart & (lines.bends > STEEP)) | (lines.bends > RIM))

    # A shorter one counts where it closes up or joins others, as the edges of a pocket do.
    is_open = lines.mostly(narrower >= WIDE) & (lines.lengths >= BROAD)
    stands_out = is_backed & (is_clear | lines.are_closed)
    stands_out |= has_facet & lines.mostly(wider >= NARROW)
    may_join = is_open | (stands_out & (is_apart | (lines.lengths >= 2 * NARROW)))
    # So do the tiny ones of a machined part, unless there are so many together as to be a texture.
    may_join |= lines.in_small_groups(has_facet & ~may_join & ~is_sure)
    given_ends = mesh.halfedges[is_given].ravel()
    is_kept = lines.without_loose_ends(is_sure | may_join, is_sure, given_ends)

    is_sharp = lines.bends > SHARP
    is_certain = is_sharp & (has_facet | (is_apart & is_backed & is_very_long))
    # To follow a long ridge within a distance takes far more vertices than to keep it.
    is_needed = is_very_long & is_apart & (max_distance < np.inf)
    is_kept &= is_needed | ~lines.in_acute_corners(is_kept, is_certain, is_sharp & is_sure)
    is_kept = lines.without_loose_ends(is_kept, is_sure | is_open, given_ends)
    is_crease[np.r_[firsts[is_kept], mesh.twins[firsts[is_kept]]]] = True
    return is_crease


def find_tips(mesh: HalfedgeMesh, scales: Floats, is_on_curve: Bools) -> Indices:
    """Return the vertices whose angle defect is large, and twice that of all near neighbours."""
    tails, heads = mesh.halfedges.T
    sides = mesh.lengths.reshape(-1, 3)
    before = sides[:, [2, 0, 1]]
    opposite = sides[:, [1, 2, 0]]
    cosines = (sides**2 + before**2 - opposite**2) / np.maximum(2 * sides * before, TINY)
    angles = np.arccos(cosines.clip(-1, 1)).ravel()
    defects = np.where(is_on_curve, 0, 2 * np.pi - group_sums(tails, angles))
    around = group_sums(tails, abs(defects)[heads] * (mesh.lengths < scales))
    return np.flatnonzero((defects > TIP_DEFECT) & (defects > 2 * around))


def _candidates(
    mesh: HalfedgeMesh, scales: Floats, is_eligible: Bools
) -> tuple[Indices, Floats, Floats]:
    """Return a half-edge of each edge that is sharp or has wide sides, and the two widths."""
    bends = mesh.dihedral_angles

    def widths(halfedges: Indices) -> Floats:
        units = scales[halfedges] * np.clip(SHARP / bends[halfedges], 1, MOST_EXTRA_WIDTH)
        turns = FLAT_SHARE * bends[halfedges]
        reaches = 1.01 * WIDE * units
        return mesh.surface.flat_widths(halfedges, turns, reaches, thread_count()) / units

    firsts = np.flatnonzero(is_eligible & (mesh.twins > np.arange(len(bends))))
    own = widths(firsts)
    may_count = (bends[firsts] > SHARP) | (own >= WIDE)
    firsts = firsts[may_count]
    narrower, wider = np.sort([own[may_count], widths(mesh.twins[firsts])], axis=0)
    counts = (bends[firsts] > SHARP) | (narrower >= WIDE)
    return firsts[counts], narrower[counts], wider[counts]


class _Lines:
    """Edges in lines, along which they run on nearly straight and bend the surface the same way.

    Every figure is given for each edge, and is that of its line.
    """

    def __init__(self, mesh: HalfedgeMesh, halfedges: Indices, scales: Floats) -> None:
        count = len(halfedges)
        self._ends = mesh.halfedges[halfedges]
        self._n_points = len(mesh.points)
        self._spans = mesh.lengths[halfedges] / scales[halfedges]
        along = mesh.vectors[halfedges] / np.maximum(mesh.lengths[halfedges], TINY)[:, None]
        axes = np.cross(mesh.normals[halfedges // 3], mesh.normals[mesh.twins[halfedges] // 3])
        is_convex = row_dots(axes, along) > 0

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
        bends = self._total(self._spans * mesh.dihedral_angles[halfedges])
        self.bends = bends / np.maximum(self.lengths, TINY)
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

    def in_acute_corners(self, is_kept: Bools, is_certain: Bools, is_sure: Bools) -> Bools:
        """Say which lines meet a stronger one at too acute an angle."""
        a, b = self._pairs
        strengths = self.lengths * self.bends
        weaker = np.where(strengths[a] < strengths[b], a, b)
        kinds = [is_certain[a] & is_certain[b], is_sure[weaker]]
        least = np.select(kinds, [ACUTE_IF_CERTAIN, ACUTE_IF_SURE], ACUTE)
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
