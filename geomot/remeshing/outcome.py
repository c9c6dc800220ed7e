"""A finished mesh, with what lies under it."""

from dataclasses import dataclass
from typing import Self

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices
from geomot._mesh.halfedges import HalfedgeMesh
from geomot._mesh.simplices import barycentric_coordinates
from geomot.remeshing.transfer import Correspondence


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """A new mesh, and the faces of the welded input that lie under its parts."""

    mesh: HalfedgeMesh
    under_vertices: Indices
    under_corners: Indices
    under_faces: Indices
    origins: Indices  # The input's vertex that each is, if it could not move, and else -1.
    is_free: Bools  # Whether each is off all features.
    crossing: Indices  # The faces that newly cross another.
    history: list[float]

    @classmethod
    def of(
        cls, remesher: _core.Remesher, mesh: HalfedgeMesh, crossing: Indices, history: list[float]
    ) -> Self:
        """Take it from a remesher, of which `mesh` is a copy."""
        by_vertex, by_face = remesher.sources()
        return cls(
            mesh=mesh,
            under_vertices=by_vertex[:, 0],
            origins=by_vertex[:, 1],
            is_free=by_vertex[:, 2] > 0,
            under_corners=by_face[:, :3],
            under_faces=by_face[:, 3],
            crossing=crossing,
            history=history,
        )

    def correspondence(self, source: HalfedgeMesh, faces: Indices) -> Correspondence:
        """Put the places on the welded mesh in terms of the input's `faces`."""
        mesh = self.mesh

        def coordinates(points: Floats, rows: Indices) -> Floats:
            return barycentric_coordinates(points, source.points[source.numbers[faces[rows]]])

        vertex_faces = source.rows[self.under_vertices]
        vertex_barycentric = coordinates(mesh.points, vertex_faces)
        corner_faces = source.rows[self.under_corners]
        corner_barycentric = vertex_barycentric[mesh.faces]
        differs = corner_faces != vertex_faces[mesh.faces]
        corner_barycentric[differs] = coordinates(
            mesh.points[mesh.faces[differs]], corner_faces[differs]
        )
        return Correspondence(
            vertex_faces=vertex_faces,
            vertex_barycentric=vertex_barycentric,
            corner_faces=corner_faces,
            corner_barycentric=corner_barycentric,
            face_faces=source.rows[self.under_faces],
        )
