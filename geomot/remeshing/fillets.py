"""Finds the middle lines of fillets that are narrower than an edge.

No row of faces fits such a fillet, and edges that cross it leave it saw-toothed. Seen from an
edge's length away it is one crease, which runs where half of its turn is made.
"""

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh

LEAST_TURN = np.radians(40)
# Distances from the middle line, in units of the scale. A fillet within the first is as good as
# sharp, and the limit on the distance keeps edges on it. It must end by the second, and the surface
# turn little further that way from there to the third.
TOO_NEAR, NEAR, FAR = 0.03, 0.5, 1.0
FLAT_SHARE = 0.25  # Of the fillet's turn.
SKEW = np.array([0.31, 0.53, 0.79])  # Any direction that parts seldom have, to break ties.
TIE = 1e-3  # In radians.


def find_fillets(mesh: HalfedgeMesh, halfedges: Indices, scales: Floats) -> tuple[Indices, Floats]:
    """Return those of these half-edges that are in the middle of a fillet, and its whole turn."""
    across = mesh.normals[halfedges // 3] - mesh.normals[mesh.twins[halfedges] // 3]
    sides = np.array([halfedges, mesh.twins[halfedges]])
    sides = np.where(across @ SKEW > 0, sides, sides[::-1])
    signs = np.where(mesh.is_convex(halfedges), 1, -1)
    bends = mesh.dihedral_angles[halfedges]

    def turns(reach: float) -> Floats:
        """Return the turn on each side of each edge, in the sense of its own bend."""
        reaches = reach * scales[sides.ravel()]
        angles = mesh.surface.turns_within(sides.ravel(), reaches, thread_count())
        return signs * angles.reshape(2, -1)

    near = turns(NEAR)
    totals = near.sum(axis=0) + bends
    is_middle = (totals > LEAST_TURN) & (abs(near[0] - near[1] + TIE) < bends)
    sides, signs, near = sides[:, is_middle], signs[is_middle], near[:, is_middle]
    margins = FLAT_SHARE * totals[is_middle]
    is_round = (near - turns(TOO_NEAR)).sum(axis=0) > margins
    is_fillet = is_round & ((turns(FAR) - near).clip(0).sum(axis=0) < margins)
    return halfedges[is_middle][is_fillet], totals[is_middle][is_fillet]
