"""Splits the polygons of a mesh file into triangles that follow their outlines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Bools, Floats, Indices, ranges
from geomot._base.validation import LONGEST
from geomot._io.words import offsets

SLIVER = 1e-6  # A triangle under this part of its polygon's mean is taken to have no area.
FLAT = 1e-4  # A polygon is flat if its thickness is under this part of its width.
MOST_CORNERS = 20_000  # Ear clipping can take time in proportion to their square.
MOST_DIGITS = 20  # Of a vertex number.
NEGLIGIBLE = 1e-6  # The part of a surface's area that may be folded over.
CUT_IN_NUMBER = "it is cut short in its last number; if it is whole, add a line end"


def check_vertices(vertices: Floats) -> None:
    """Refuse a vertex that is not finite, or so far out that areas overflow."""
    is_right = abs(vertices) <= LONGEST
    if not is_right.all():
        row = is_right.all(axis=1).argmin()
        raise ValueError(
            f"vertex {row} is {vertices[row].tolist()}; "
            f"coordinates must be finite, and at most {LONGEST:g}"
        )


def as_corners(numbers: NDArray[Any], n_vertices: int) -> Indices:
    """Return vertex numbers as integers, or refuse one that names no vertex."""
    is_whole = numbers.dtype.kind != "f" or (numbers == np.floor(numbers)).all()
    if numbers.size and not (is_whole and numbers.min() >= 0 and numbers.max() < n_vertices):
        wrong = numbers[(numbers < 0) | (numbers >= n_vertices) | (numbers != np.floor(numbers))]
        raise ValueError(
            f"an element uses vertex {wrong[0]:.15g}, but the {n_vertices} vertices are "
            f"numbered from 0 to {n_vertices - 1}"
        )
    return numbers.astype(np.int64, copy=False)


def check_last_corner(data: bytes, corners: NDArray[Any], sizes: Indices, n_vertices: int) -> None:
    """Refuse a text that ends within the number of its last corner.

    A whole file may lack its last line end too, so the sign is in the faces: the last one jumps
    to a vertex elsewhere in the mesh, and a longer number names one beside it or one unused.
    """
    if not len(sizes) or sizes[-1] < 3 or not data[-1:].isdigit():
        return
    written = data[-MOST_DIGITS:].split()[-1].decode("latin-1")
    if written != f"{corners[-1]:.0f}":
        return
    others = corners[: -sizes[-1]]
    owners = np.repeat(np.arange(len(sizes) - 1), sizes[:-1])
    intact = corners[-sizes[-1] : -1]
    near_first = others[np.isin(owners, owners[others == intact[0]])]
    near_previous = others[np.isin(owners, owners[others == intact[-1]])]
    beside = np.setdiff1d(np.intersect1d(near_first, near_previous), intact)
    is_stray = corners[-1] in others and corners[-1] not in beside
    meant = np.r_[beside, np.setdiff1d(np.arange(n_vertices), corners)]
    if is_stray and any(f"{vertex:.0f}".startswith(written) for vertex in meant):
        raise ValueError(CUT_IN_NUMBER)


def unstrip(corners: Indices, sizes: Indices) -> Indices:
    """Return the triangles of triangle strips, all facing the way of each strip's first."""
    counts = np.maximum(sizes - 2, 0)
    firsts = ranges(offsets(sizes), counts)
    is_odd = (firsts - np.repeat(offsets(sizes), counts)) % 2
    triangles = corners[np.column_stack([firsts + is_odd, firsts + 1 - is_odd, firsts + 2])]
    return triangles[_has_three_vertices(triangles)]


def triangulate(vertices: Floats, corners: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """Split polygons into triangles, in order and without new vertices.

    Parameters
    ----------
    vertices : ndarray, shape (n, 3)
    corners : ndarray of int
        The vertex numbers of all polygons, one polygon after the other.
    sizes : ndarray of int
        The number of corners of each polygon. One with under three gives no triangle.

    Returns
    -------
    places : ndarray of int, shape (m, 3)
        The places in `corners` of the corners of each triangle.
    sources : ndarray of int, shape (m,)
        The polygon that each triangle is in.
    """
    starts = offsets(sizes)
    counts = np.maximum(sizes - 2, 0)
    slots = offsets(counts)
    places = np.empty((counts.sum(), 3), dtype=np.int64)
    overlaps = np.zeros(len(sizes))
    for size in np.unique(sizes[counts > 0]):
        rows = np.flatnonzero(sizes == size)
        local = _fan(size)
        if size > 3:
            outlines = vertices[corners[starts[rows, None] + np.arange(size)]]
            local, overlaps[rows] = _split(outlines - outlines[:, :1])
        places[slots[rows, None] + np.arange(size - 2)] = starts[rows, None, None] + local

    if overlaps.any():
        area = np.linalg.norm(_vector_areas(vertices[corners[places]]), axis=1).sum()
        if overlaps.sum() > NEGLIGIBLE * area:
            raise ValueError(
                f"the outline of face {overlaps.argmax()} crosses itself; "
                "mend it, or save the mesh as triangles"
            )
    sources = np.repeat(np.arange(len(sizes)), counts)
    # Some programs store a triangle as a quadrilateral with a repeated corner.
    kept = (sizes[sources] == 3) | _has_three_vertices(corners[places])
    return places[kept], sources[kept]


def _split(outlines: Floats) -> tuple[Indices, Floats]:
    """Return the triangles of polygons of one size, and the area folded over in each flat one."""
    count, size = outlines.shape[:2]
    triangles = np.tile(_fan(size), (count, 1, 1))
    areas = _vector_areas(outlines[:, _fan(size)])
    normals = areas.sum(axis=1)  # Newell's normal, which serves a polygon that is not flat too.
    folded = np.flatnonzero(~_all_face(areas, normals))
    if size == 4:
        other_diagonal = (_fan(size) + 1) % size
        triangles[folded] = other_diagonal
        areas = _vector_areas(outlines[folded][:, other_diagonal])
        folded = folded[~_all_face(areas, normals[folded])]

    overlaps = np.zeros(count)
    if len(folded):
        triangles[folded], overlaps[folded] = _clip_ears(outlines[folded], normals[folded])
    return triangles, overlaps


def _clip_ears(outlines: Floats, normals: Floats) -> tuple[Indices, Floats]:
    """Triangulate polygons as they are seen along their normals."""
    from manifold3d import triangulate as clip_ears

    if (size := outlines.shape[1]) > MOST_CORNERS:
        raise ValueError(
            f"a face has {size:,} corners, over the limit of {MOST_CORNERS:,}; "
            "save the mesh as triangles"
        )
    frames = np.linalg.svd(normals[:, None])[2]  # The normal or its opposite, and two axes across.
    is_mirrored = np.einsum("nk,nk->n", np.cross(frames[:, 1], frames[:, 2]), normals) < 0
    frames[is_mirrored, 1] *= -1
    projections = np.einsum("nck,nak->nca", outlines, frames[:, 1:])
    triangles = np.array(
        [clip_ears([projection], allow_convex=False) for projection in projections]
    )

    areas = _vector_areas(outlines[np.arange(len(outlines))[:, None, None], triangles])
    excess = np.linalg.norm(areas, axis=2).sum(axis=1) - np.linalg.norm(normals, axis=1)
    extents = np.linalg.svd(outlines, compute_uv=False)
    is_flat = extents[:, 2] < FLAT * extents[:, 1]
    # Slivers in a slightly warped polygon also add area, but not this much.
    return triangles, np.where(is_flat & (excess > FLAT * extents[:, 0] ** 2), excess, 0)


def _fan(size: int) -> Indices:
    seconds = np.arange(1, size - 1)
    return np.column_stack([np.zeros_like(seconds), seconds, seconds + 1])


def _vector_areas(triangles: Floats) -> Floats:
    first, second, third = np.moveaxis(triangles, -2, 0)
    return np.cross(second - first, third - first) / 2


def _all_face(areas: Floats, normals: Floats) -> Bools:
    """Tell in which polygons every triangle faces along the normal, so that none overlap."""
    along = np.einsum("ntk,nk->nt", areas, normals)
    return (along > SLIVER * along.mean(axis=1, keepdims=True)).all(axis=1)


def _has_three_vertices(triangles: Indices) -> Bools:
    first, second, third = triangles.T
    return (first != second) & (second != third) & (third != first)
