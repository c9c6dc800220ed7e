"""A triangle mesh that is welded and consistently oriented, with its half-edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geomot import _core
from geomot._base.arrays import TINY, Bools, Floats, Indices, component_labels, row_dots
from geomot._base.resources import thread_count
from geomot._mesh.shells import wind_alike
from geomot._mesh.simplices import edge_numbers, first_copies, manifold_pairs, sides
from geomot._mesh.welding import weld

# In units of the mesh's size.
WELD_WIDTH = 1e-8
LEAST_AREA = 1e-14  # Of the whole mesh.
LEAST_HEIGHT = 1e-7  # Of a face whose normal is more than rounding.
SLIVER_RUN = 4  # A normal is passed across at most this many thinner faces in a row.


@dataclass(frozen=True, eq=False)
class HalfedgeMesh:
    """Half-edge ``3 * f + k`` runs from corner `k` of face `f` to the next."""

    points: Floats  # Scaled to a size of about 1, so that no product of lengths leaves the range.
    faces: Indices
    rows: Indices  # Of the faces in the input.
    numbers: Indices  # For each vertex of the input, its number here, or -1.
    origin: Floats
    scale: float

    @classmethod
    def of(cls, vertices: Floats, faces: Indices, *, welds: bool = True) -> Self:
        """Weld seams, and drop unused vertices, collapsed faces and repeats of a face."""
        used = np.flatnonzero(np.bincount(faces.ravel()))
        origin = vertices[used].min(axis=0)
        scale = 2.0 ** np.ceil(np.log2(np.ptp(vertices[used], axis=0).max() or 1.0))
        points = (vertices[used] - origin) / scale
        points, groups = weld(points, WELD_WIDTH) if welds else (points, np.arange(len(points)))
        numbers = np.full(len(vertices), -1)
        numbers[used] = groups

        corners = numbers[faces]
        rows = np.flatnonzero(first_copies(corners) == np.arange(len(faces)))
        kept = np.bincount(corners[rows].ravel(), minlength=len(points)) > 0
        numbers[used] = np.where(kept, np.cumsum(kept) - 1, -1)[groups]
        mesh = cls(points[kept], numbers[faces[rows]], rows, numbers, origin, scale)
        if not mesh.areas.sum() > LEAST_AREA:
            raise ValueError("mesh has no area; at least one face must have")
        if (mesh.twins[mesh.face_counts == 2] < 0).any():
            return cls(mesh.points, wind_alike(mesh.faces)[0], rows, numbers, origin, scale)
        return mesh

    @property
    def nodes(self) -> Indices:
        """As `numbers`, but each unused vertex has a number of its own, after the points."""
        unused = self.numbers < 0
        return np.where(unused, len(self.points) + unused.cumsum() - 1, self.numbers)

    @property
    def first_vertices(self) -> Indices:
        """For each point, the first vertex of the input that was welded into it."""
        used = np.flatnonzero(self.numbers >= 0)
        firsts = np.full(len(self.points), len(self.numbers))
        np.minimum.at(firsts, self.numbers[used], used)
        return firsts

    @cached_property
    def halfedges(self) -> Indices:
        """The two vertices of each half-edge."""
        return sides(self.faces)

    @cached_property
    def edges(self) -> Indices:
        """For each half-edge, the first on the same edge, which stands for that edge."""
        return edge_numbers(self.halfedges)

    @cached_property
    def face_counts(self) -> Indices:
        """For each half-edge, the number of faces on its edge."""
        return np.bincount(self.edges)[self.edges]

    @cached_property
    def twins(self) -> Indices:
        """The half-edge that runs back along each, or -1 at a border or a non-manifold edge."""
        first, second = manifold_pairs(self.edges)
        are_opposed = self.halfedges[first, 0] != self.halfedges[second, 0]
        twins = np.full(len(self.edges), -1)
        twins[first[are_opposed]] = second[are_opposed]
        twins[second[are_opposed]] = first[are_opposed]
        return twins

    @cached_property
    def vectors(self) -> Floats:
        """Along each half-edge."""
        tails, heads = self.halfedges.T
        return self.points.take(heads, axis=0) - self.points.take(tails, axis=0)

    @cached_property
    def lengths(self) -> Floats:
        """Of each half-edge."""
        return np.sqrt(row_dots(self.vectors, self.vectors))

    @cached_property
    def _doubled_normals(self) -> Floats:
        return np.cross(self.vectors[::3], self.vectors[1::3])

    @cached_property
    def areas(self) -> Floats:
        """Of each face."""
        return 0.5 * np.sqrt(row_dots(self._doubled_normals, self._doubled_normals))

    @cached_property
    def normals(self) -> Floats:
        """Of unit length. A face too thin to have one takes that across its longest side."""
        normals = self._doubled_normals / np.maximum(2 * self.areas, TINY)[:, None]
        by_face = self.lengths.reshape(-1, 3)
        thin = np.flatnonzero(
            2 * self.areas < LEAST_HEIGHT * by_face[:, 0] + LEAST_HEIGHT * by_face[:, 1]
        )
        across = self.twins[3 * thin + by_face[thin].argmax(axis=1)]
        for _ in range(SLIVER_RUN):
            normals[thin[across >= 0]] = normals[across[across >= 0] // 3]
        return normals

    @cached_property
    def dihedral_angles(self) -> Floats:
        """The angle between the normals that meet at each half-edge, or zero without a twin."""
        cosines = row_dots(
            self.normals.repeat(3, axis=0), self.normals.take(self.twins // 3, axis=0)
        )
        return np.where(self.twins < 0, 0.0, np.arccos(np.clip(cosines, -1, 1)))

    def is_convex(self, halfedges: Indices) -> Bools:
        """Say whether the surface bends away from its normals at half-edges that have twins."""
        axes = np.cross(self.normals[halfedges // 3], self.normals[self.twins[halfedges] // 3])
        return row_dots(axes, self.vectors[halfedges]) > 0

    def branches(self) -> Bools:
        """Say which vertices are neither on a plain sheet nor on a plain line where sheets meet."""
        inner = np.flatnonzero(self.twins >= 0)
        twin = self.twins[inner]
        fans = component_labels(len(self.twins), inner, twin - twin % 3 + (twin + 1) % 3)
        counts = np.bincount(self.halfedges[fans == np.arange(len(fans)), 0])
        # Along a line of k sheets, each fan runs from one of its two edges to the other.
        seams = np.flatnonzero((self.twins < 0) & (self.edges == np.arange(len(fans))))
        most = np.ones(len(counts), dtype=int)
        least = counts.copy()
        np.maximum.at(most, self.halfedges[seams], self.face_counts[seams, None])
        np.minimum.at(least, self.halfedges[seams], self.face_counts[seams, None])
        return (counts != most) | (counts != least)

    def patches(self, is_feature: Bools) -> Indices:
        """Label the faces by the regions that these half-edges enclose."""
        inner = np.flatnonzero(~is_feature & (self.twins > np.arange(len(self.twins))))
        return component_labels(len(self.faces), inner // 3, self.twins[inner] // 3)

    @cached_property
    def surface(self) -> _core.IndexedSurface:
        """The mesh as the kernels walk and search it."""
        return _core.IndexedSurface(self.points, self.faces, self.twins, thread_count())

    def with_faces(self, points: Floats, faces: Indices) -> Self:
        """Return another mesh in the same units, with its connectivity as given."""
        rows = np.arange(len(faces))
        numbers = np.arange(len(points))
        return type(self)(points, faces, rows, numbers, self.origin, self.scale)
