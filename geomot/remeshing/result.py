"""The result of a remeshing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices, in_space
from geomot._base.monitoring import Iterative
from geomot._base.validation import as_numbers
from geomot.domains.mesh_arguments import TriangleMesh, Triangles
from geomot.remeshing.quality import Quality, corner_angles, measure

if TYPE_CHECKING:
    import trimesh


@dataclass(frozen=True, eq=False, repr=False)
class Remeshing(Iterative, TriangleMesh):
    """A new mesh of a surface, and where its vertices are on the old one.

    Attributes
    ----------
    vertices : ndarray, shape (n, d)
    faces : ndarray of int, shape (m, 3)
    source_faces : ndarray of int, shape (n,)
        The input triangle that each vertex lies on.
    barycentric : ndarray, shape (n, 3)
        Its coordinates in that triangle.
    converged, n_iter, residual, history
        Of the Lloyd steps. The residual is the root mean square distance from vertices to their
        centroids, in edge lengths. The mesh has the right topology either way. `converged` is
        also False if thin walls cross each other for want of vertices.
    """

    vertices: Floats
    faces: Indices
    source_faces: Indices
    barycentric: Floats
    _source_vertices: Floats
    _source_triangles: Indices
    _colours: NDArray[np.uint8] | None

    def _as_triangles(self) -> Triangles:
        return Triangles(self.vertices, self.faces)

    def transfer(self, vertex_values: ArrayLike) -> Floats:
        """Interpolate values, with a row for each input vertex, at the new vertices.

        Parameters
        ----------
        vertex_values : array_like, shape (input vertices, ...)

        Returns
        -------
        ndarray, shape (n, ...)
        """
        values = as_numbers("vertex_values", vertex_values)
        if values.shape[:1] != (len(self._source_vertices),):
            raise ValueError(
                f"vertex_values has shape {values.shape}; it must have a row for each of the "
                f"input's {len(self._source_vertices)} vertices"
            )
        corners = values[self._source_triangles[self.source_faces]]
        return np.einsum("nk,nk...->n...", self.barycentric, corners)

    def to_trimesh(self) -> trimesh.Trimesh:
        """Return the mesh, with the input's vertex colours if it had any.

        Returns
        -------
        trimesh.Trimesh
        """
        import trimesh

        colours: Any = self._colours
        if colours is not None:
            colours = np.rint(self.transfer(colours)).astype(np.uint8)
        return trimesh.Trimesh(
            in_space(self.vertices), self.faces.copy(), vertex_colors=colours, process=False
        )

    @cached_property
    def angles(self) -> Floats:
        """The angle at each corner of each face, in degrees."""
        return corner_angles(self.vertices, self.faces)

    @cached_property
    def quality(self) -> Quality:
        """Angles, Q and the distance to the input."""
        return measure(self.vertices, self.faces, self._source_vertices, self._source_triangles)

    def __repr__(self) -> str:
        return f"Remeshing({len(self.vertices)} vertices, {len(self.faces)} faces)"
