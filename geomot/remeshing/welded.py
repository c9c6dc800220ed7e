"""The input of a remeshing: welded, wound alike, and with its edges listed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from geomot import _core
from geomot.arrays import Bools, Floats, Indices, lowest_joined, row_dots
from geomot.domains.shells import wind_alike
from geomot.domains.simplices import sides
from geomot.welding import weld

WELD_WIDTH = 1e-8  # Of the mesh's size.


@dataclass(frozen=True, eq=False)
class Welded:
    """Side ``3 * f + k`` runs from corner `k` of face `f` to the next."""

    points: Floats  # Scaled to a size of about 1, so that no product of lengths leaves the range.
    faces: Indices
    rows: Indices  # Of the faces in the input.
    numbers: Indices  # For each vertex of the input, its number here, or -1.
    origin: Floats
    scale: float

    @classmethod
    def of(cls, vertices: Floats, faces: Indices) -> Self:
        """Weld seams, and drop unused vertices, collapsed faces and repeats of a face."""
        used = np.flatnonzero(np.bincount(faces.ravel()))
        origin = vertices[used].min(axis=0)
        scale = 2.0 ** np.ceil(np.log2(np.ptp(vertices[used], axis=0).max() or 1.0))
        points, groups = weld((vertices[used] - origin) / scale, WELD_WIDTH)
        numbers = np.full(len(vertices), -1)
        numbers[used] = groups

        ordered = np.sort(numbers[faces], axis=1)
        is_new = _core.first_equal(ordered.astype(float)) == np.arange(len(faces))
        rows = np.flatnonzero(
            is_new & (ordered[:, 0] < ordered[:, 1]) & (ordered[:, 1] < ordered[:, 2])
        )
        kept = np.bincount(ordered[rows].ravel(), minlength=len(points)) > 0
        numbers[used] = np.where(kept, np.cumsum(kept) - 1, -1)[groups]
        mesh = cls(points[kept], numbers[faces[rows]], rows, numbers, origin, scale)
        if not mesh.areas.sum() > 1e-14:
            raise ValueError("mesh has no area; at least one face must have")
        if (mesh.partners[mesh.side_counts == 2] < 0).any():
            return cls(mesh.points, wind_alike(mesh.faces)[0], rows, numbers, origin, scale)
        return mesh

    @property
    def nodes(self) -> Indices:
        """As `numbers`, but each unused vertex has a number of its own, after the points."""
        unused = self.numbers < 0
        return np.where(unused, len(self.points) + unused.cumsum() - 1, self.numbers)

    @cached_property
    def sides(self) -> Indices:
        """The two vertices of each side."""
        return sides(self.faces)

    @cached_property
    def firsts(self) -> Indices:
        """For each side, the first on the same edge, which stands for the edge."""
        return _core.first_equal_set(self.sides)

    @cached_property
    def side_counts(self) -> Indices:
        """For each side, the number of faces on its edge."""
        return np.bincount(self.firsts)[self.firsts]

    @cached_property
    def partners(self) -> Indices:
        """The side that runs back along each side, or -1 at a border or a non-manifold edge."""
        second = np.flatnonzero(
            (self.firsts != np.arange(len(self.firsts))) & (self.side_counts == 2)
        )
        second = second[self.sides[second, 0] != self.sides[self.firsts[second], 0]]
        partners = np.full(len(self.firsts), -1)
        partners[second], partners[self.firsts[second]] = self.firsts[second], second
        return partners

    @cached_property
    def vectors(self) -> Floats:
        """Along each side."""
        return self.points.take(self.sides[:, 1], axis=0) - self.points.take(
            self.sides[:, 0], axis=0
        )

    @cached_property
    def lengths(self) -> Floats:
        """Of each side."""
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
        normals = self._doubled_normals / np.maximum(2 * self.areas, 1e-300)[:, None]
        by_face = self.lengths.reshape(-1, 3)
        thin = np.flatnonzero(2 * self.areas < 1e-7 * by_face[:, 0] + 1e-7 * by_face[:, 1])
        across = self.partners[3 * thin + by_face[thin].argmax(axis=1)]
        for _ in range(4):
            normals[thin[across >= 0]] = normals[across[across >= 0] // 3]
        return normals

    @cached_property
    def bends(self) -> Floats:
        """The angle between the normals that meet at each side, or zero without a partner."""
        cosines = row_dots(
            self.normals.repeat(3, axis=0), self.normals.take(self.partners // 3, axis=0)
        )
        return np.where(self.partners < 0, 0.0, np.arccos(np.clip(cosines, -1, 1)))

    def branches(self) -> Bools:
        """Say which vertices are neither on a plain sheet nor on a plain line where sheets meet."""
        inner = np.flatnonzero(self.partners >= 0)
        partner = self.partners[inner]
        fans = lowest_joined(len(self.partners), inner, partner - partner % 3 + (partner + 1) % 3)
        counts = np.bincount(self.sides[fans == np.arange(len(fans)), 0])
        # Along a line of k sheets, each fan runs from one of its two edges to the other.
        seams = np.flatnonzero((self.partners < 0) & (self.firsts == np.arange(len(fans))))
        most, least = np.ones(len(counts), dtype=int), counts.copy()
        np.maximum.at(most, self.sides[seams], self.side_counts[seams, None])
        np.minimum.at(least, self.sides[seams], self.side_counts[seams, None])
        return (counts != most) | (counts != least)

    def patches(self, is_feature: Bools) -> tuple[Indices, Indices]:
        """Return the face across the side opposite each corner, or -1, and each face's patch."""
        across = np.where(is_feature, -1, self.partners // 3)
        inner = np.flatnonzero(across > np.arange(len(across)) // 3)
        labels = lowest_joined(len(self.faces), inner // 3, across[inner])
        return np.roll(across.reshape(-1, 3), -1, axis=1), labels
