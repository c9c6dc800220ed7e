"""A density that is linear on each triangle or tetrahedron."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, group_sums, inner
from geomot._base.resources import thread_count
from geomot._engine.frame import Frame
from geomot._engine.sampling import sample_simplices
from geomot._engine.walls import WalledDensity, Walls
from geomot._mesh.simplices import cancel, sides, signed_sizes
from geomot._mesh.welding import weld

# A surface in space may be flat, so its frame is wider by this fraction of its longest side.
SURFACE_MARGIN = 0.01


class SimplexDensity(WalledDensity):
    """Simplices that fill a part of the plane or of space.

    Attributes
    ----------
    rows : ndarray of int, shape (k,)
        The given simplices that have an area or volume, and repeat no other.
    corners : ndarray, shape (k, corners, d)
        Theirs, in positive order.
    values : ndarray, shape (k, corners)
        The density there, in its `unit`. A simplex that was repeated has the mean.
    """

    def __init__(self, vertices: Floats, simplices: Indices, densities: Floats | None) -> None:
        self._given = vertices, simplices
        corners = vertices[simplices]
        sizes = signed_sizes(corners)
        welded = weld(vertices)[1][simplices]
        originals = _core.first_equal_set(welded)
        self.rows = np.flatnonzero((sizes != 0) & (originals == np.arange(len(simplices))))
        self.sizes = abs(sizes[self.rows])
        is_negative = sizes[self.rows] < 0

        def oriented(by_corner: Floats) -> Floats:
            kept = by_corner[self.rows]
            kept[is_negative, :2] = kept[is_negative, 1::-1]
            return kept

        self.corners = oriented(corners)
        self.values = np.ones(self.corners.shape[:2])
        if densities is not None:
            self.unit = float(densities.max()) or 1.0
            self.values = oriented(_mean_over_repeats(densities, welded, originals)) / self.unit
        self.mass = inner(self.sizes, self.values.mean(axis=1)) * self.unit
        # Tetrahedra that overlap become a `ShellDensity`, but sheets may lie over each other.
        self.max_layers = len(self.rows) if simplices.shape[1] == 3 else 1

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        return Frame.around(self.corners.reshape(-1, self.corners.shape[2]))

    @cached_property
    def walls(self) -> Walls:
        """Here the density jumps by 1, at the edge of where it is positive."""
        _, n_corners, dim = self.corners.shape
        vertices, numbers = weld(self.corners.reshape(-1, dim))
        jumps = np.c_[np.ones(len(self.corners)), self.values.any(axis=1)].repeat(n_corners, axis=0)
        return Walls(vertices, *cancel(sides(numbers.reshape(-1, n_corners)), jumps))

    @cached_property
    def outline(self) -> Any:
        if self.frame.dim == 3:
            return self.walls.outward()
        import shapely

        return shapely.union_all(shapely.polygons(self.corners))

    @cached_property
    def integrator(self) -> _core.Integrator:
        if (self.values == 1).all():
            return self.enclosure
        kind = _core.Elements2 if self.frame.dim == 2 else _core.Elements3
        return kind(self.corners, self.values, thread_count())

    def sample(self, count: int, rng: np.random.Generator, power: float = 1.0) -> Floats:
        return sample_simplices(self.corners, self.values**power, count, rng)

    def used_vertices(self) -> Floats:
        """Return the vertices that some simplex has."""
        vertices, simplices = self._given
        return vertices[np.unique(simplices)]

    def given_corners(self, rows: Indices) -> Floats:
        """Return the corners of some of the simplices as they were given."""
        vertices, simplices = self._given
        return vertices[simplices[rows]]

    def face_centroids(self) -> Floats | None:
        vertices, simplices = self._given
        return vertices[simplices].mean(axis=1) if simplices.shape[1] == 3 else None


class SurfaceDensity(SimplexDensity):
    """Triangles in space. Few points lie on them exactly, so all of the frame counts as inside."""

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        return Frame.around(self.corners.reshape(-1, 3), SURFACE_MARGIN)

    @cached_property
    def outline(self) -> None:
        return None

    @cached_property
    def triangles(self) -> _core.Triangles:
        """The kernel for the triangles."""
        return _core.Triangles(self.corners, self.values, thread_count())

    def contains(self, points: Floats) -> Bools:
        return self.frame.contains(points)

    def has_mass(self, points: Floats) -> Bools:
        return np.zeros(len(points), dtype=bool)

    def closest(self, points: Floats, *, needs_mass: bool = False) -> tuple[Floats, Indices]:
        """Return the nearest point on a face, or on one with mass, and the given face's row."""
        found, triangles = self.triangles.closest(points, needs_mass, thread_count())
        return found, self.rows[triangles]


def _mean_over_repeats(densities: Floats, simplices: Indices, originals: Indices) -> Floats:
    """Give the first of equal simplices the mean of their densities at each corner."""
    repeats = np.bincount(originals, minlength=len(densities))
    if repeats.max() == 1:
        return densities
    order = np.argsort(simplices, axis=1)
    sums = group_sums(originals, np.take_along_axis(densities, order, axis=1), len(order))
    return np.take_along_axis(sums / np.maximum(repeats, 1)[:, None], order.argsort(), axis=1)
