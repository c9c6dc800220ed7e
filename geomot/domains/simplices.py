"""Segments, triangles and tetrahedra as arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Floats, Indices, group_sums, row_dots
from geomot.domains.base import draw
from geomot.domains.box import Box
from geomot.domains.frame import Frame
from geomot.validation import as_vector, check_amounts


def corner_densities(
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


def signed_sizes(corners: Floats) -> Floats:
    """Return the area or volume of each simplex. It has a sign if the simplex fills its space."""
    u, v, *rest = np.moveaxis(corners[:, 1:] - corners[:, :1], 1, 0)
    if corners.shape[2] == 2:
        return (u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]) / 2
    normals = np.cross(u, v)
    return (normals * rest[0]).sum(axis=1) / 6 if rest else np.linalg.norm(normals, axis=1) / 2


def enclosed_volumes(vertices: Floats, faces: Indices) -> Floats:
    """Return what each triangle adds to the volume that a closed mesh encloses."""
    arms = vertices - vertices[faces[0, 0]] if len(faces) else vertices
    a, b, c = (arms.take(corner, axis=0) for corner in faces.T)
    return row_dots(np.cross(a, b), c) / 6


def sides(simplices: Indices) -> Indices:
    """Return the sides of each triangle or tetrahedron, facing outward if it is positive."""
    triangle, tetrahedron = [[0, 1], [1, 2], [2, 0]], [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]
    count = simplices.shape[1]
    return simplices.take(triangle if count == 3 else tetrahedron, axis=1).reshape(-1, count - 1)


def manifold_pairs(halfedges: Indices) -> tuple[Indices, Indices]:
    """Return the first and the second half-edge of each edge that has exactly two."""
    first = _core.first_equal_set(halfedges)
    second = np.flatnonzero((first != np.arange(len(first))) & (np.bincount(first)[first] == 2))
    return first[second].astype(np.int64), second


def cancel(walls: Indices, values: Floats) -> tuple[Indices, Floats]:
    """Add up the rows of values on equal segments or triangles, and drop those left with none.

    Values change sign with the orientation.
    """
    count = walls.shape[1]
    pairs = [(a, b) for b in range(count) for a in range(b)]
    signs = math.prod(np.sign(walls[:, b] - walls[:, a]) for a, b in pairs)
    first = _core.first_equal_set(walls)
    sums = group_sums(first, values * np.reshape(signs, (-1, 1)), len(walls))
    kept = sums.any(axis=1)
    return np.sort(walls[kept], axis=1), sums[kept]


def sample_simplices(
    corners: Floats, densities: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Draw points from a density that is linear on each simplex."""
    size = corners.shape[1]
    masses = abs(signed_sizes(corners))[:, None] * densities
    chosen, corner = np.divmod(draw(np.cumsum(masses), count, rng), size)
    # The hat function of a corner is the Dirichlet distribution with a 2 in that place.
    weights = rng.standard_gamma(1 + np.eye(size)[corner])
    weights /= weights.sum(axis=1, keepdims=True)
    picked = corners[chosen]
    return picked[:, 0] + np.einsum("nk,nkd->nd", weights, picked - picked[:, :1])


def bounding_frame(points: Floats, margin: float = 0.0) -> Frame:
    """Return the box around points, wider on each side by `margin` times its longest side."""
    lower, upper = points.min(axis=0), points.max(axis=0)
    pad = margin * (upper - lower).max()
    return Box(lower - pad, upper + pad).frame
