"""Segments, triangles and tetrahedra as arrays."""

import math

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, group_sums, row_dots
from geomot._base.resources import thread_count

# The corners of each side of a simplex, by its number of corners.
SIDES = {3: [[0, 1], [1, 2], [2, 0]], 4: [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]}
ROUNDING = 1e-14  # In lengths of a triangle's longest edge.
CACHED_ROWS = 2**13  # Long sums over this many rows at a time stay in the cache.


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
    """Return the half-edges of triangles, or the outward faces of positive tetrahedra."""
    count = simplices.shape[1]
    return simplices.take(SIDES[count], axis=1).reshape(-1, count - 1)


def edge_numbers(halfedges: Indices) -> Indices:
    """Return, for each half-edge, the first between the same two vertices."""
    return _core.first_equal_set(halfedges)


def first_copies(faces: Indices) -> Indices:
    """Return, for each triangle, the first with the same corners, or -1 if it is collapsed."""
    is_collapsed = (faces == np.roll(faces, 1, axis=1)).any(axis=1)
    return np.where(is_collapsed, -1, _core.first_equal_set(faces))


def manifold_pairs(edges: Indices) -> tuple[Indices, Indices]:
    """Return the first and the second half-edge of each of the `edge_numbers` that has just two."""
    second = np.flatnonzero((edges != np.arange(len(edges))) & (np.bincount(edges)[edges] == 2))
    return edges[second].astype(np.int64), second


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


def enclose(vertices: Floats, walls: Indices, jumps: Floats) -> _core.Enclosure2:
    """Return the kernel for two values that drop by `jumps` across each oriented wall."""
    kind = _core.Enclosure2 if vertices.shape[1] == 2 else _core.Enclosure3
    return kind(vertices[walls], jumps, thread_count())


def barycentric_coordinates(points: Floats, triangles: Floats) -> Floats:
    """Return the coordinates of points in their triangles, which may be slivers or have no area."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    # Measuring along the longest edge and across it keeps slivers well conditioned.
    order = ((edges**2).sum(axis=2).argmax(axis=1)[:, None] + np.arange(3)) % 3
    start, end, apex = np.moveaxis(np.take_along_axis(triangles, order[..., None], axis=1), 1, 0)
    base = end - start
    squared_base = row_dots(base, base)
    foot = row_dots(apex - start, base) / squared_base  # Of the altitude, along the base.
    along = row_dots(points - start, base) / squared_base
    altitude = apex - start - foot[:, None] * base
    across = points - start - along[:, None] * base
    squared_altitude = row_dots(altitude, altitude) + ROUNDING**2 * squared_base
    of_apex = np.clip(row_dots(across, altitude) / squared_altitude, 0, 1)
    # The height is the less certain of the two, so it gives way if they lie outside the triangle.
    room_at_start = (along + ROUNDING) / (abs(foot) + ROUNDING)
    room_at_end = (1 - along + ROUNDING) / (abs(1 - foot) + ROUNDING)
    of_apex = np.minimum(of_apex, np.minimum(room_at_start, room_at_end).clip(0))
    of_end = np.clip(along - of_apex * foot, 0, 1 - of_apex)
    coordinates = np.empty((len(points), 3))
    np.put_along_axis(coordinates, order, np.c_[1 - of_apex - of_end, of_end, of_apex], axis=1)
    return coordinates
