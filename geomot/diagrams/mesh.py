"""Cells as a mesh of polygons with shared vertices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geomot._base.arrays import Floats, Indices, in_space, ranges
from geomot._base.immutable import Immutable
from geomot._base.validation import as_count

if TYPE_CHECKING:
    import trimesh


@dataclass(frozen=True, eq=False, repr=False)
class CellMesh(Immutable):
    """Convex polygons that share their vertices.

    In the plane and on a surface they tile the cells. In space they are the faces of the cells,
    anticlockwise from outside, so a facet is there once for each of its two cells. On a line each
    has two corners.

    Attributes
    ----------
    vertices : ndarray, shape (v, d)
    corners : ndarray of int
        The vertex numbers of all polygons, one polygon after the other.
    sizes : ndarray of int, shape (m,)
        The number of corners of each polygon.
    cells : ndarray of int, shape (m,)
        The row of the cell that each polygon belongs to, in ascending order.
    parts : ndarray of int, shape (m,)
        Tells apart the pieces of a periodic cell that was cut to the box.
    """

    vertices: Floats
    corners: Indices
    sizes: Indices
    cells: Indices
    parts: Indices

    def __repr__(self) -> str:
        return f"CellMesh({len(self.vertices)} vertices, {len(self.sizes)} polygons)"

    @cached_property
    def starts(self) -> Indices:
        """Where each polygon starts in `corners`."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def following(self) -> Indices:
        """For each entry of `corners`, the position of the next one round its polygon."""
        positions = np.arange(1, len(self.corners) + 1)
        positions[self.starts + self.sizes - 1] = self.starts
        return positions

    @property
    def polygons(self) -> list[Indices]:
        """The vertex numbers of each polygon."""
        bounds = [*self.starts.tolist(), len(self.corners)]
        return [self.corners[start:end] for start, end in pairwise(bounds)]

    @property
    def vertex_cells(self) -> Indices:
        """The row of a cell that has each vertex, which after `separated` is the only one."""
        rows = np.zeros(len(self.vertices), dtype=np.int32)
        rows[self.corners] = np.repeat(self.cells, self.sizes)
        return rows

    @cached_property
    def triangles(self) -> tuple[Indices, Indices]:
        """Triangles that fill the polygons, and the polygon that each is in.

        Each polygon is a fan about its lowest vertex, so both sides of a facet are split alike.
        """
        if not len(self.sizes):
            return np.empty((0, 3), dtype=int), np.empty(0, dtype=int)
        polygon = np.repeat(np.arange(len(self.sizes)), self.sizes)
        apex = np.minimum.reduceat(self.corners, self.starts)[polygon]
        fans = np.stack([apex, self.corners, self.corners[self.following]], axis=1)
        kept = (fans[:, 1] != apex) & (fans[:, 2] != apex)
        return fans[kept], polygon[kept]

    def select(self, polygons: Indices) -> Self:
        """Return the mesh of some of the polygons, with the same vertices.

        Parameters
        ----------
        polygons : ndarray of int

        Returns
        -------
        CellMesh
        """
        corners = self.corners[ranges(self.starts[polygons], self.sizes[polygons])]
        return replace(
            self,
            corners=corners,
            sizes=self.sizes[polygons],
            cells=self.cells[polygons],
            parts=self.parts[polygons],
        )

    def separated(self) -> Self:
        """Return the mesh in which each part has vertices of its own, and no vertex is unused.

        Returns
        -------
        CellMesh
        """
        keys = (
            np.repeat(self.parts, self.sizes).astype(np.int64) * len(self.vertices) + self.corners
        )
        used, corners = np.unique(keys, return_inverse=True)
        return replace(self, vertices=self.vertices[used % len(self.vertices)], corners=corners)

    def to_trimesh(self) -> trimesh.Trimesh:
        """Return all polygons as triangles, with each one's row in ``face_attributes["cell"]``.

        Returns
        -------
        trimesh.Trimesh
        """
        import trimesh

        faces, polygons = self.triangles
        vertices = in_space(self.vertices)
        attributes: dict[str, Any] = {"cell": self.cells[polygons]}
        return trimesh.Trimesh(vertices, faces, face_attributes=attributes, process=False)

    def cell(self, row: int) -> trimesh.Trimesh:
        """Return one cell as triangles. In space it is watertight.

        Parameters
        ----------
        row : int

        Returns
        -------
        trimesh.Trimesh

        Examples
        --------
        >>> import geomot as gm
        >>> cube = gm.Box([0, 0, 0], [1, 1, 1])
        >>> half = gm.power_diagram(cube, [[0, 0, 0], [1, 1, 1]]).to_mesh().cell(1)
        >>> half.is_watertight, round(float(half.volume), 9)
        (True, 0.5)
        """
        row = as_count("row", row, least=0)
        polygons = np.arange(*np.searchsorted(self.cells, [row, row + 1]))
        return self.select(polygons).separated().to_trimesh()
