"""Triangles in the plane or in space."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from geomot._engine import Backend, Density, Engine
from geomot._engine.elements import SimplexDensity, SurfaceDensity
from geomot._engine.engine import VolumeEngine
from geomot._engine.surface import SurfaceEngine
from geomot.domains.mesh_arguments import TriangleMesh, Triangles, as_triangles
from geomot.domains.meshed import Meshed, as_corner_densities


class Surface(Meshed, TriangleMesh):
    """Triangles with a constant or linear density on each.

    They need not be welded, oriented, closed or manifold. In space, distances are straight lines,
    so a cell is the part of the surface that lies in a 3D power cell. A repeated face counts once,
    with the mean of its densities.

    Parameters
    ----------
    mesh : Trimesh, Scene or (vertices, faces)
        Vertices have 2 or 3 coordinates.
    face_density : array_like, shape (len(faces),), optional
    vertex_density : array_like, shape (len(vertices),), optional

    Examples
    --------
    >>> import geomot as gm
    >>> triangle = ([[0, 0, 0], [2, 0, 0], [0, 3, 0]], [[0, 1, 2]])
    >>> gm.Surface(triangle, vertex_density=[0, 0, 1]).mass
    1.0
    """

    def __init__(
        self,
        mesh: Any,
        *,
        face_density: ArrayLike | None = None,
        vertex_density: ArrayLike | None = None,
    ) -> None:
        vertices, faces = as_triangles(mesh)
        densities = as_corner_densities(
            faces, len(vertices), "face_density", face_density, vertex_density
        )
        self._set(vertices=vertices, faces=faces, corner_densities=densities)
        self._check_mass("area")

    def _as_triangles(self) -> Triangles:
        return Triangles(self.vertices, self.faces, self.corner_densities)

    def _make_density(self) -> Density:
        kind = SimplexDensity if self.dim == 2 else SurfaceDensity
        return kind(self.vertices, self.faces, self.corner_densities)

    def _make_engine(self, backend: Backend) -> Engine:
        return (VolumeEngine if self.dim == 2 else SurfaceEngine)(self._density, backend)

    def __repr__(self) -> str:
        return f"Surface({len(self.faces)} triangles in {self.dim}D, mass={self.mass:.6g})"
