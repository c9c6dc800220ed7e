"""The intrinsic Delaunay triangulation of a mesh (Bobenko and Springborn, 2007)."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._mesh.halfedges import HalfedgeMesh

# Added to every length, relative to the mean, so that flat faces have angles. This is the intrinsic
# mollification of Sharp and Crane (2020).
MOLLIFICATION = 1e-8
LEAST_AREA = 1e-300  # Stands for zero in a division.
ANGLE_TOL = 1e-6  # In radians. Keeps rounding from flipping a cocircular edge back and forth.
# Knuth's multiplicative hash: a prime near 2³² over the golden ratio. It is odd, so no two
# half-edges get the same rank.
HASH_MULTIPLIER = 2654435761
HASH_RANGE = 2**32


class _Triangulation(NamedTuple):
    """The origin, twin and length of each half-edge. Face f has 3f, 3f + 1 and 3f + 2."""

    origins: Indices
    twins: Indices  # -1 on a border.
    lengths: Floats


def finite_volumes(mesh: HalfedgeMesh) -> tuple[Indices, Floats, Floats]:
    """Return edges, their cotangent conductances, and the areas of the vertices.

    Flips make the conductances of inner edges positive. A negative one on a border is made zero.
    """
    current = _Triangulation(
        origins=mesh.faces.ravel(),
        twins=mesh.twins,
        lengths=mesh.lengths + MOLLIFICATION * mesh.lengths.mean(),
    )
    halfedges = np.arange(mesh.faces.size)
    while True:
        origins, twins, lengths = current
        areas, cotangents = _areas_and_cotangents(lengths)
        angles = np.arctan2(1, cotangents)
        # An edge is Delaunay if the two angles opposite it sum to at most π.
        must_flip = (twins > halfedges) & (angles + angles[twins] > np.pi + ANGLE_TOL)
        if not must_flip.any():
            break
        current = _flipped(current, _independent(np.flatnonzero(must_flip), twins), angles)

    one_per_edge = (twins < 0) | (twins > halfedges)
    edges = np.c_[origins, origins[_next(halfedges)]]
    conductances = np.maximum(cotangents + np.where(twins < 0, 0, cotangents[twins]), 0) / 2
    return edges[one_per_edge], conductances[one_per_edge], group_sums(origins, areas / 3)


def _next(halfedges: Indices) -> Indices:
    return halfedges - halfedges % 3 + (halfedges + 1) % 3


def _previous(halfedges: Indices) -> Indices:
    return halfedges - halfedges % 3 + (halfedges + 2) % 3


def _areas_and_cotangents(lengths: Floats) -> tuple[Floats, Floats]:
    """Return for each half-edge its face's area, by Heron, and the opposite angle's cotangent."""
    by_face = lengths.reshape(-1, 3)
    following = by_face[:, [1, 2, 0]].ravel()
    previous = by_face[:, [2, 0, 1]].ravel()
    slack = (following + previous - lengths).reshape(-1, 3)
    areas = np.sqrt(abs(slack.prod(axis=1) * slack.sum(axis=1))).repeat(3) / 4
    return areas, (following**2 + previous**2 - lengths**2) / (4 * np.maximum(areas, LEAST_AREA))


def _independent(candidates: Indices, twins: Indices) -> Indices:
    """Return those that rank first in both of their faces, so that no two flips share a face.

    The ranks are hashed, since in the order of the mesh few along a strip would be first.
    """
    faces = np.array([candidates, twins[candidates]]) // 3
    ranks = candidates * HASH_MULTIPLIER % HASH_RANGE
    lowest = np.full(len(twins) // 3, HASH_RANGE)
    np.minimum.at(lowest, faces.ravel(), np.tile(ranks, 2))
    return candidates[(lowest[faces] == ranks).all(axis=0)]


def _flipped(old: _Triangulation, first: Indices, angles: Floats) -> _Triangulation:
    """Flip the edges of the half-edges `first`. `angles` has the one opposite each half-edge."""
    second = old.twins[first]
    # Each of the four half-edges round a flipped edge moves to the place of the one before it.
    ring = np.array([_next(first), _previous(first), _next(second), _previous(second)])
    taken_from = np.arange(len(old.twins))
    taken_from[ring] = np.roll(ring, -1, axis=0)
    old_twins = old.twins[taken_from]
    twins = np.where(old_twins < 0, -1, np.argsort(taken_from)[old_twins])

    origins = old.origins[taken_from]
    origins[first] = old.origins[_previous(second)]
    origins[second] = old.origins[_previous(first)]

    # The law of cosines at the old origin of `first`, in a form that is free of cancellation.
    a = old.lengths[_previous(first)]
    b = old.lengths[_next(second)]
    corner = angles[_next(first)] + angles[_previous(second)]
    lengths = old.lengths[taken_from]
    lengths[first] = np.sqrt((a - b) ** 2 + 4 * a * b * np.sin(corner / 2) ** 2)
    lengths[second] = lengths[first]
    return _Triangulation(origins=origins, twins=twins, lengths=lengths)
