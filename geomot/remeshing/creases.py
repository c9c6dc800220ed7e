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
    group_sums,
)
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh
from geomot.remeshing.crease_lines import CreaseLines
from geomot.remeshing.fillets import find_fillets

# Dihedral angles. Across a bend under the first, an edge strays by under 1% of its length.
BENT = np.radians(2.5)
BEND_PER_DISTANCE = 40  # At that bend, an edge of a tenth of the mesh strays by the distance.
SHARP = np.radians(30)
STEEP = np.radians(45)
RIM = np.radians(60)
COPLANAR = np.radians(0.01)  # Single precision tilts the faces of a plane by less.
FLAT_SHARE = 1 / 3  # The surface beside an edge is flat until it turns by this share of its bend.
TIP_DEFECT = np.radians(20)

# Lengths, in units of the scale.
NARROW = 0.3
BROAD = 1.25
WIDE = 1.75  # There is room for two rows of faces.
LONG = 3.0
VERY_LONG = 8.0
MOST_EXTRA_WIDTH = 2.5  # A shallow crease gains less, so its facets must be up to so much wider.


def least_bend(max_distance: float) -> float:
    """Return the angle under which an edge across a bend strays too little to matter."""
    return min(BENT, BEND_PER_DISTANCE * max_distance)


def find_creases(
    mesh: HalfedgeMesh, scales: Floats, is_given: Bools, max_distance: float
) -> tuple[Bools, Bools]:
    """Say which half-edges are creases, and which of those stand on their own.

    It takes a scale for each, and the other features.
    """
    is_eligible = (mesh.dihedral_angles > least_bend(max_distance)) & ~is_given
    is_planar = ((mesh.dihedral_angles < COPLANAR) & (mesh.twins >= 0)).reshape(-1, 3).any(axis=1)
    firsts, bends, narrower, wider = _candidates(mesh, scales, is_eligible, is_planar)
    is_crease = np.zeros(len(mesh.twins), dtype=bool)
    if not len(firsts):
        return is_crease, is_crease
    lines = CreaseLines(mesh, firsts, bends, scales)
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
    stands_out &= (lines.bends > RIM) | lines.are_closed | lines.mostly(narrower >= BROAD)
    may_join = is_open | (stands_out & (is_apart | (lines.lengths >= 2 * NARROW)))
    # So do the tiny ones of a machined part, unless there are so many together as to be a texture.
    may_join |= lines.in_small_groups(has_facet & ~may_join & ~is_sure)
    given_ends = mesh.halfedges[is_given].ravel()
    is_kept = lines.without_loose_ends(is_sure | may_join, is_sure, given_ends)

    is_certain = (lines.bends > SHARP) & (has_facet | (is_apart & is_backed & is_very_long))
    # To follow a long ridge within a distance takes far more vertices than to keep it.
    is_needed = is_very_long & is_apart & (max_distance < np.inf)
    is_kept &= is_needed | ~lines.in_acute_corners(is_kept, is_certain)
    is_kept = lines.without_loose_ends(is_kept, is_sure | is_open, given_ends)
    stands_alone = is_crease.copy()
    for halfedges in (firsts, mesh.twins[firsts]):
        is_crease[halfedges] = is_kept
        stands_alone[halfedges] = is_kept & is_sure
    return is_crease, stands_alone


def find_tips(mesh: HalfedgeMesh, scales: Floats, is_on_curve: Bools) -> Indices:
    """Return the vertices whose angle defect is large, and twice that of all near neighbours.

    It takes a scale for each vertex.
    """
    tails, heads = mesh.halfedges.T
    sides = mesh.lengths.reshape(-1, 3)
    before = sides[:, [2, 0, 1]]
    opposite = sides[:, [1, 2, 0]]
    cosines = (sides**2 + before**2 - opposite**2) / np.maximum(2 * sides * before, TINY)
    angles = np.arccos(cosines.clip(-1, 1)).ravel()
    defects = np.where(is_on_curve, 0, 2 * np.pi - group_sums(tails, angles))
    around = group_sums(tails, abs(defects)[heads] * (mesh.lengths < scales[tails]))
    return np.flatnonzero((defects > TIP_DEFECT) & (defects > 2 * around))


def _candidates(
    mesh: HalfedgeMesh, scales: Floats, is_eligible: Bools, is_planar: Bools
) -> tuple[Indices, Floats, Floats, Floats]:
    """Return a half-edge of each edge that is sharp, has wide sides or stands for a fillet.

    With it come its bend, and the narrower and the wider of the flat widths beside it.
    """
    bends = mesh.dihedral_angles

    def widths(halfedges: Indices) -> Floats:
        units = scales[halfedges] * np.clip(SHARP / bends[halfedges], 1, MOST_EXTRA_WIDTH)
        turns = FLAT_SHARE * bends[halfedges]
        reaches = 1.01 * WIDE * units
        return mesh.surface.flat_widths(halfedges, turns, reaches, thread_count()) / units

    firsts = np.flatnonzero(is_eligible & (mesh.twins > np.arange(len(bends))))
    faceted = firsts[is_planar[firsts // 3] & is_planar[mesh.twins[firsts] // 3]]
    own = widths(firsts)
    may_count = (bends[firsts] > SHARP) | (own >= WIDE)
    firsts = firsts[may_count]
    narrower, wider = np.sort([own[may_count], widths(mesh.twins[firsts])], axis=0)
    counts = (bends[firsts] > SHARP) | (narrower >= WIDE)
    firsts = firsts[counts]
    middles, turns = find_fillets(mesh, np.setdiff1d(faceted, firsts, assume_unique=True), scales)
    broad = np.full(len(middles), BROAD)
    return (
        np.r_[firsts, middles],
        np.r_[bends[firsts], turns],
        np.r_[narrower[counts], broad],
        np.r_[wider[counts], broad],
    )
