"""Turns separately computed polygons into a mesh whose neighbours share their vertices."""

from dataclasses import replace

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, row_dots
from geomot._engine import Frame
from geomot._mesh.simplices import CACHED_ROWS
from geomot._mesh.welding import weld
from geomot.diagrams.mesh import CellMesh

# Corners closer than about this fraction of the domain become one vertex.
WELD_WIDTH = 1e-10


def welded(
    frame: Frame, points: Floats, sizes: Indices, cells: Indices, corners: Indices | None = None
) -> CellMesh:
    """Weld points that are relative to the frame's origin, and put those near a wall on it.

    Without `corners` to number them, they are the corners of one polygon after the other.
    """
    width = WELD_WIDTH * abs(frame.edges).sum(axis=0)
    if frame.is_skewed:
        width[:] = width.max()
    # Each axis is welded in proportion to its extent, but never finer than its coordinates are.
    width = np.maximum(width, 4 * np.spacing(np.maximum(abs(frame.origin), abs(frame.corner))))
    vertices, numbers = weld(points, width)
    corners = numbers if corners is None else numbers[corners]
    vertices = frame.origin + vertices
    for wall in () if frame.is_skewed else (frame.origin, frame.corner):
        vertices = np.where(abs(vertices - wall) < 0.1 * width, wall, vertices)
    mesh = CellMesh(vertices, corners, sizes.astype(np.int64), cells=cells, parts=cells)
    return _without_corners(mesh, corners == corners[mesh.following])


def straightened(mesh: CellMesh, frame: Frame) -> CellMesh:
    """Drop each vertex from the parts in which no polygon turns at it by more than rounding."""
    width = WELD_WIDTH * frame.diameter
    following = mesh.following
    is_straight = np.zeros(len(following), dtype=bool)
    for first in range(0, len(following), CACHED_ROWS):
        middles = following[first : first + CACHED_ROWS]
        start, middle, end = (
            mesh.vertices.take(mesh.corners[places], axis=0)
            for places in (slice(first, first + CACHED_ROWS), middles, following[middles])
        )
        before = middle - start
        after = end - middle
        turns = np.cross(before, after)
        chords = before + after
        is_slight = row_dots(turns, turns) < width**2 * row_dots(chords, chords)
        is_straight[middles] = is_slight & (row_dots(before, after) > 0)
    if not is_straight.any():
        return mesh
    own_vertices = mesh.separated().corners
    return _without_corners(mesh, np.bincount(own_vertices, ~is_straight)[own_vertices] == 0)


def _without_corners(mesh: CellMesh, dropped: Bools) -> CellMesh:
    """Leave out some entries of `corners`, and the polygons that then have under three."""
    if not dropped.any():
        return mesh
    sizes = mesh.sizes - np.add.reduceat(dropped, mesh.starts, dtype=int)
    shortened = replace(mesh, corners=mesh.corners[~dropped], sizes=sizes)
    return shortened.select(np.flatnonzero(sizes >= 3))
