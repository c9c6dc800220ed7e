"""Proves what a remeshing promises: its distance to the input, and that nothing newly crosses."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import HalfedgeMesh

# A crossing is the input's own if that has one within this many of the face's longest sides.
OWN_CROSSING_REACH = 1.9


def new_crossing_faces(mesh: HalfedgeMesh, source: HalfedgeMesh) -> Indices:
    """Return the faces that meet another, away from where the source meets itself."""
    return mesh.surface.new_crossings(source.surface, OWN_CROSSING_REACH, thread_count())


@dataclass(frozen=True, eq=False)
class Excess:
    """The places where two meshes are too far apart, in either direction."""

    points: Floats  # On the source.
    source_faces: Indices
    faces: Indices

    @classmethod
    def of(cls, mesh: HalfedgeMesh, source: HalfedgeMesh, max_distance: float) -> Self:
        """Find none only if the Hausdorff distance is at most `max_distance`."""
        if max_distance == np.inf:
            return cls(np.empty((0, 3)), np.empty(0, dtype=int), np.empty(0, dtype=int))
        distance = max_distance / _core.HAUSDORFF_GAP
        points, faces = source.surface.points_beyond(mesh.surface, distance, thread_count())
        back_points, back = mesh.surface.points_beyond(source.surface, distance, thread_count())
        return cls(
            points=np.r_[points[:, :3], back_points[:, 3:]],
            source_faces=np.r_[faces[:, 0], back[:, 1]],
            faces=np.r_[faces[:, 1], back[:, 0]],
        )
