"""The intrinsic Delaunay triangulation of a mesh (Bobenko and Springborn, 2007)."""

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._mesh.halfedges import HalfedgeMesh

# Added to every length, relative to the mean, so that flat faces have angles.
PADDING = 1e-8


def finite_volumes(mesh: HalfedgeMesh) -> tuple[Indices, Floats, Floats]:
    """Return edges, their cotangent conductances, and the areas of the vertices.

    Flips make the conductances of inner edges positive. A negative one on a border is made zero.
    """
    starts = mesh.faces.ravel().copy()
    partners = mesh.twins
    lengths = mesh.lengths + PADDING * mesh.lengths.mean()
    sides = np.arange(len(starts))
    after = sides - sides % 3 + (sides + 1) % 3
    before = after[after]
    while True:
        following = lengths[after]
        last = lengths[before]
        slack = (following + last - lengths).reshape(-1, 3)
        areas = np.sqrt(abs(slack.prod(axis=1) * slack.sum(axis=1))).repeat(3) / 4
        cotangents = (following**2 + last**2 - lengths**2) / (4 * np.maximum(areas, 1e-300))
        angles = np.arctan2(1, cotangents)
        first = np.flatnonzero((partners > sides) & (angles + angles[partners] > np.pi + 1e-6))
        if not len(first):
            break
        # Of the flips that share a face, the one that comes first in a scrambled order goes ahead.
        faces = np.array([first, partners[first]]) // 3
        ranks = first * 2654435761 % 2**32
        lowest = np.full(len(mesh.faces), 2**32)
        np.minimum.at(lowest, faces.ravel(), np.tile(ranks, 2))
        first = first[(lowest[faces] == ranks).all(axis=0)]
        second = partners[first]

        a = lengths[before[first]]
        b = lengths[after[second]]
        opening = angles[after[first]] + angles[before[second]]
        ring = [after[first], before[first], after[second], before[second]]
        source = sides.copy()
        source[np.array(ring)] = np.roll(ring, -1, axis=0)
        apexes = starts[before[second]], starts[before[first]]
        starts = starts[source]
        lengths = lengths[source]
        moved = partners[source]
        partners = np.where(moved < 0, -1, np.argsort(source)[moved])
        starts[first], starts[second] = apexes
        lengths[first] = lengths[second] = np.sqrt(
            (a - b) ** 2 + 4 * a * b * np.sin(opening / 2) ** 2
        )

    kept = (partners < 0) | (partners > sides)
    conductances = np.maximum(cotangents + np.where(partners < 0, 0, cotangents[partners]), 0) / 2
    return np.c_[starts, starts[after]][kept], conductances[kept], group_sums(starts, areas / 3)
