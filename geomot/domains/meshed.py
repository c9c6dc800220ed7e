"""The base of domains made of triangles or tetrahedra."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import TINY, Floats, Indices
from geomot._base.validation import as_vector, check_amounts
from geomot.domains.base import Domain


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Meshed(Domain):
    """Simplices with a density that is linear on each.

    Attributes
    ----------
    vertices, faces : ndarray
        As they were given, except that the surface of a `Solid` is welded and faces outward.
    corner_densities : ndarray or None
        The density at each entry of `faces`, or None if it is 1.
    """

    vertices: Floats
    faces: Indices
    corner_densities: Floats | None

    @property
    def dim(self) -> int:
        """The number of coordinates of a point."""
        return self.vertices.shape[1]

    def _check_mass(self, measure: str) -> None:
        if not TINY < self.mass < 1 / TINY:
            raise ValueError(
                f"mesh has no {measure} with mass on it; at least one element must have"
            )


def as_corner_densities(
    simplices: Indices,
    vertex_count: int,
    name: str,
    by_simplex: ArrayLike | None,
    by_vertex: ArrayLike | None,
) -> Floats | None:
    """Return the density at the corners of each simplex, or None if none was given."""
    if by_vertex is not None:
        if by_simplex is not None:
            raise ValueError(f"{name} and vertex_density are both given; give one of them")
        values = as_vector("vertex_density", by_vertex, vertex_count)
        return check_amounts("vertex_density", values)[simplices]
    if by_simplex is None:
        return None
    values = check_amounts(name, as_vector(name, by_simplex, len(simplices)))
    return np.repeat(values[:, None], simplices.shape[1], axis=1)
