"""The base of domains made of triangles or tetrahedra."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geomot import _core
from geomot.arrays import Floats, Indices, group_sums, inner
from geomot.domains.enclosed import Enclosed
from geomot.domains.frame import Frame
from geomot.domains.simplices import bounding_frame, cancel, sample_simplices, sides, signed_sizes
from geomot.validation import as_workers
from geomot.welding import weld


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Meshed(Enclosed):
    """Simplices with a density that is linear on each.

    Attributes
    ----------
    vertices, faces : ndarray
        As they were given.
    corner_densities : ndarray or None
        The density at each entry of `faces`, or None if it is 1.
    """

    vertices: Floats
    faces: Indices
    corner_densities: Floats | None

    def _check_mass(self, measure: str) -> None:
        if not (len(self._solid_rows) and 1e-300 < self.mass < 1e300):
            raise ValueError(
                f"mesh has no {measure} with mass on it; at least one element must have"
            )

    @cached_property
    def frame(self) -> Frame:
        """The bounding box."""
        return bounding_frame(self._corners.reshape(-1, self.vertices.shape[1]))

    @cached_property
    def density_unit(self) -> float:
        """The highest density."""
        return 1.0 if self.corner_densities is None else float(self.corner_densities.max()) or 1.0

    @cached_property
    def mass(self) -> float:
        """The integral of the density."""
        sizes = abs(self._sizes[self._solid_rows])
        return inner(sizes, self._densities.mean(axis=1)) * self.density_unit

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        return sample_simplices(self._corners, self._densities**power, count, rng)

    @cached_property
    def _sizes(self) -> Floats:
        return signed_sizes(self.vertices[self.faces])

    @cached_property
    def _welded(self) -> tuple[Floats, Indices]:
        """The distinct vertices, and the simplices in their numbers."""
        vertices, numbers = weld(self.vertices)
        return vertices, numbers[self.faces]

    @cached_property
    def _originals(self) -> Indices:
        """For each simplex, the first with the same corners in any order."""
        return _core.first_equal_set(self._welded[1])

    @cached_property
    def _solid_rows(self) -> Indices:
        """The simplices that have an area or volume, and repeat no other."""
        return np.flatnonzero((self._sizes != 0) & (self._originals == np.arange(len(self.faces))))

    def _oriented(self, table: Floats) -> Floats:
        """Return the solid rows of a table by corner, reordered to give positive simplices."""
        rows = table[self._solid_rows]
        flipped = self._sizes[self._solid_rows] < 0
        rows[flipped, :2] = rows[flipped, 1::-1]
        return rows

    @cached_property
    def _corners(self) -> Floats:
        return self._oriented(self.vertices[self.faces])

    @cached_property
    def _densities(self) -> Floats:
        if self.corner_densities is None:
            return np.ones(self._corners.shape[:2])
        densities = self.corner_densities
        repeats = np.bincount(self._originals, minlength=len(densities))
        if repeats.max() > 1:
            order = np.argsort(self._welded[1], axis=1)
            sums = group_sums(self._originals, np.take_along_axis(densities, order, 1), len(order))
            densities = np.take_along_axis(
                sums / np.maximum(repeats, 1)[:, None], order.argsort(), 1
            )
        return self._oriented(densities) / self.density_unit

    @property
    def _walls(self) -> tuple[Floats, Indices, Floats]:
        return self._simplex_walls

    @cached_property
    def _simplex_walls(self) -> tuple[Floats, Indices, Floats]:
        """The density jumps by 1 at the edge of where it is positive."""
        count = self.faces.shape[1]
        vertices, numbers = weld(self._corners.reshape(-1, count - 1))
        jumps = np.c_[np.ones(len(self._corners)), self._densities.any(axis=1)]
        return vertices, *cancel(sides(numbers.reshape(-1, count)), np.repeat(jumps, count, axis=0))

    @cached_property
    def _integrator(self) -> _core.Integrator:
        if (self._densities == 1).all():
            return self._enclosure
        kind = _core.Elements2 if self.dim == 2 else _core.Elements3
        return kind(self._corners, self._densities, as_workers(None))
