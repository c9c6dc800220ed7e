"""Tracers that are much closer than their mean spacing share one Lagrangian patch.

They lie deep in one halo, where their order says nothing of where each began. Dividing the patch
among them would make Newton's systems stiff, and double the time of a galaxy catalogue.
"""

import numpy as np
from scipy.spatial import KDTree

from geomot._base.arrays import Floats, Indices, component_labels, group_sums
from geomot._base.resources import thread_count
from geomot._engine import Frame
from geomot._mesh.welding import weld

# In mean spacings: half of the usual linking length of halo finders. It raises the cost of a galaxy
# catalogue by 0.2%. Under the second number it shrinks with the root of `tol`.
LINKING_LENGTH = 0.1
LOOSE_TOL = 1e-3
FEW_TRACERS = 10_000  # Fewer are solved quickly as they are.
LINKING_ROUNDS = 3
# Larger groups would have masses of such contrast that `transport` needs further stages for them.
MOST_MEMBERS = 20


def linking_length(count: int, spacing: float, tol: float) -> float:
    """Return the distance under which tracers are grouped."""
    return 0.0 if count < FEW_TRACERS else spacing * LINKING_LENGTH * min(tol / LOOSE_TOL, 1) ** 0.5


def at_group_centres(frame: Frame, points: Floats, masses: Floats, length: float) -> Floats:
    """Move the members of each tight group to its centre of mass.

    Each round links a point or group to its nearest neighbour only. Unlike friends-of-friends, that
    takes linear time in the densest halo, and does not percolate through it.
    """
    moved = points.copy()
    rows = np.flatnonzero(masses if length else [])
    for _ in range(LINKING_ROUNDS):
        if not len(rows):
            break
        places, numbers = weld(frame.wrap(moved[rows]))
        labels = _linked(frame, places, length)[numbers]
        sizes = np.bincount(labels)[labels]
        is_joined = (sizes > 1) & (sizes <= MOST_MEMBERS)
        rows = rows[is_joined]
        labels = labels[is_joined]
        offsets = frame.shortest(moved[rows] - places[labels])
        totals = group_sums(labels, masses[rows])[labels, None]
        centres = places[labels] + group_sums(labels, offsets * masses[rows, None])[labels] / totals
        # Each stays in its own copy of a periodic box.
        gaps = centres - moved[rows]
        moved[rows] = centres - (gaps - frame.shortest(gaps))
    return moved


def _linked(frame: Frame, places: Floats, length: float) -> Indices:
    """Label the components of the graph that joins each place to its nearest within `length`."""
    periods = (frame.corner - frame.origin) * frame.periodic
    tree = KDTree(places - frame.origin, balanced_tree=False, compact_nodes=False, boxsize=periods)
    rows = tree.indices  # In the order of the tree, searches stay in the cache.
    nearest = tree.query(tree.data[rows], [2], distance_upper_bound=length, workers=thread_count())
    others = nearest[1][:, 0]
    found = others < len(places)
    return component_labels(len(places), rows[found], others[found])
