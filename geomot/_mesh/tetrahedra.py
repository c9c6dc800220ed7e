"""A tetrahedral mesh that is welded, with its neighbours and edges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, group_sums, row_dots, spatial_order
from geomot._base.resources import thread_count
from geomot._mesh.halfedges import WELD_WIDTH
from geomot._mesh.simplices import edge_numbers, manifold_pairs, sides, signed_sizes
from geomot._mesh.welding import weld

# The corners of each edge. Edge ``5 - k`` is opposite edge `k`.
EDGES = np.array(list(combinations(range(4), 2)))
LEAST_VOLUME = 1e-14  # Of the whole mesh, in cubes of its size.
FLAT_ANGLE = 1e-12  # A line of sight has the slack to pass an edge that is less reflex.


@dataclass(frozen=True, eq=False)
class TetrahedralMesh:
    """Face ``4 * t + k`` is opposite corner `k` of cell `t`, whose edges are ``6 * t + k``."""

    points: Floats  # Scaled to a size of about 1.
    cells: Indices
    rows: Indices  # Of the cells in the input.
    nodes: Indices  # For each vertex of the input, its point. Unused ones come after the points.
    origin: Floats
    scale: float

    @classmethod
    def of(cls, vertices: Floats, tetrahedra: Indices) -> Self:
        """Weld seams, and drop unused vertices, collapsed cells and repeats of a cell."""
        used = np.unique(tetrahedra)
        origin = vertices[used].min(axis=0)
        scale = 2.0 ** np.ceil(np.log2(np.ptp(vertices[used], axis=0).max() or 1.0))
        groups = np.full(len(vertices), -1)
        points, groups[used] = weld((vertices[used] - origin) / scale, WELD_WIDTH)
        corners = groups[tetrahedra]
        is_whole = np.diff(np.sort(corners, axis=1), axis=1).all(axis=1)
        rows = np.flatnonzero(
            is_whole & (_core.first_equal_set(corners) == np.arange(len(corners)))
        )
        if not abs(signed_sizes(points[corners[rows]])).sum() > LEAST_VOLUME:
            raise ValueError(
                "mesh has no volume; rows of four vertices must be tetrahedra, not flat quads"
            )
        kept = np.unique(corners[rows])
        is_unused = ~np.isin(groups, kept)
        nodes = np.searchsorted(kept, groups)
        nodes[is_unused] = len(kept) + np.arange(is_unused.sum())
        return cls(points[kept], nodes[tetrahedra[rows]], rows, nodes, origin, scale)

    @cached_property
    def neighbours(self) -> Indices:
        """The cell across each face, or -1."""
        first, second = manifold_pairs(_core.first_equal_set(sides(self.cells)))
        across = np.full(self.cells.size, -1)
        across[first] = second // 4
        across[second] = first // 4
        return across

    @cached_property
    def edge_ends(self) -> Indices:
        """The two vertices of each edge of each cell."""
        return self.cells[:, EDGES].reshape(-1, 2)

    @cached_property
    def edges(self) -> Indices:
        """For each edge of each cell, the first between the same vertices, which stands for it."""
        return edge_numbers(self.edge_ends)

    def boundary(self, tetrahedra: Indices) -> Indices:
        """Return the outer triangles, as vertices of the input whose `tetrahedra` these are."""
        return sides(tetrahedra[self.rows])[self.neighbours < 0]

    def is_reflex(self) -> Bools:
        """Mark the `edges` round which paths may bend: concave ones, and where sheets meet."""
        others = EDGES[::-1]
        start, end = self.points[self.edge_ends.T]
        left, right = self.points[self.cells[:, others].reshape(-1, 2).T] - start
        left = np.cross(end - start, left)
        right = np.cross(end - start, right)
        angles = np.arctan2(np.linalg.norm(np.cross(left, right), axis=1), row_dots(left, right))
        is_outer = self.neighbours.reshape(-1, 4) < 0
        outer_faces = group_sums(self.edges, is_outer[:, others].sum(axis=2).ravel(), len(angles))
        dihedral_angles = group_sums(self.edges, angles, len(angles))
        return (outer_faces > 2) | ((outer_faces > 0) & (dihedral_angles > np.pi + FLAT_ANGLE))

    def locate(self, places: Floats) -> Indices:
        """Return the row in the input of a cell that holds each place, or -1."""
        order = spatial_order(self.points[self.cells].mean(axis=1))
        scaled = (places - self.origin) / self.scale
        homes = _core.locate_in_tetrahedra(self.points, self.cells[order], scaled, thread_count())
        return np.where(homes < 0, -1, self.rows[order[homes]])
