"""Triangles in the plane or in space."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Bools, Floats, Indices
from geomot.domains.evaluation import Evaluation
from geomot.domains.frame import Frame
from geomot.domains.mesh_arguments import TriangleMesh, as_triangles
from geomot.domains.meshed import Meshed
from geomot.domains.simplices import bounding_frame, corner_densities
from geomot.validation import as_workers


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
        densities = corner_densities(
            faces, len(vertices), "face_density", face_density, vertex_density
        )
        self._set(vertices=vertices, faces=faces, corner_densities=densities)
        self._check_mass("area")

    def _as_arrays(self) -> tuple[Floats, Indices]:
        if self.corner_densities is not None:
            raise ValueError(
                "mesh is a Surface with a density, which would be ignored here; "
                "pass (surface.vertices, surface.faces) to do without it"
            )
        return self.vertices, self.faces

    @cached_property
    def frame(self) -> Frame:
        """The bounding box, with a margin in space, where the surface may be flat."""
        dim = self.vertices.shape[1]
        return bounding_frame(self._corners.reshape(-1, dim), 0.01 if dim == 3 else 0.0)

    @property
    def _most_layers(self) -> int:
        return len(self.faces)

    @property
    def rank(self) -> int:
        """Always 2."""
        return 2

    @cached_property
    def outline(self) -> Any:
        """In the plane, the union of the triangles."""
        import shapely

        return shapely.union_all(shapely.polygons(self._corners)) if self.dim == 2 else None

    def contains(self, points: Floats) -> Bools:
        """In space, every point of the frame counts, since few lie on the surface exactly."""
        if self.dim == 2:
            return super().contains(points)
        return (self.frame.anchors(points) == points).all(axis=1)

    def has_mass(self, points: Floats) -> Bools:
        """Say at which of some points the density is known to be positive."""
        return super().has_mass(points) if self.dim == 2 else np.zeros(len(points), dtype=bool)

    def closest(self, points: Floats, *, needs_mass: bool, workers: int) -> tuple[Floats, Indices]:
        """In space, return the nearest point on a face, or on one with mass, and that face."""
        found, triangles = self._triangles.closest(points, needs_mass, workers)
        return found, self._solid_rows[triangles]

    def overlaps(self, sites: Floats, levels: Floats, workers: int) -> tuple[Indices, Indices]:
        """In space, return a face and a site for each face that has a part in a cell."""
        pairs = self._triangles.restrict(self.frame.core, sites, levels, True, workers)[2]
        triangles, cells = np.divmod(np.unique(pairs @ np.array([len(sites), 1])), len(sites))
        return self._solid_rows[triangles], cells

    @cached_property
    def _triangles(self) -> _core.Triangles:
        return _core.Triangles(self._corners, self._densities, as_workers(None))

    def _evaluate(
        self,
        sites: Floats,
        levels: Floats,
        caps: Floats | None,
        guess: Evaluation | None,
        floors: Floats | None,
        moments: bool,
        workers: int,
    ) -> Evaluation | None:
        if self.dim == 2:
            return super()._evaluate(sites, levels, caps, guess, floors, moments, workers)
        return Evaluation(
            *self._triangles.restrict(self.frame.core, sites, levels, False, workers)[:2]
        )

    def __repr__(self) -> str:
        return f"Surface({len(self.faces)} triangles in {self.dim}D, mass={self.mass:.6g})"
