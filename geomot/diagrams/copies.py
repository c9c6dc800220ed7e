"""The outlines of cells, whole or as the copies of periodic ones that meet the unit cell."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, ranges
from geomot._base.resources import check_size
from geomot._engine import Frame
from geomot.diagrams.tessellation import Tessellation

# What the geometry of a cell needs at its peak, by dimension, and what the list of its copies does.
BYTES_PER_CELL = {2: 1200, 3: 18_000}
BYTES_PER_COPY = 200
TOUCH = 1e-12  # In periods. A copy that reaches no further into the window only touches it.


class Copies(NamedTuple):
    """Convex parts of cells, as polygons whose corners are relative to the frame's origin."""

    corners: Floats
    sizes: Indices  # Of each polygon,
    parts: Indices  # and the part that it belongs to.
    sites: Indices  # Of each part,
    shifts: Floats  # and the sum of periods that it is moved by.


def outline_copies(tessellation: Tessellation, whole: bool) -> Copies:
    """Return the cells within the frame. Unless they are wanted whole, cut them to the window."""
    window = tessellation.engine.density.window
    diagram = tessellation.cells.kernel
    points = tessellation.sites.points
    check_size("the list of cells", len(points), BYTES_PER_CELL[window.dim])
    corners, sizes, cells = diagram.outlines(window.origin)
    if whole or not window.periodic.any():
        return Copies(corners, sizes, cells, np.arange(len(points)), np.zeros(points.shape))
    sites, shifts = _shifts_into(window, corners, np.repeat(cells, sizes))
    walls = window_walls(window, window.periodic)
    return Copies(*diagram.outline_copies(sites, shifts, walls, window.origin), sites, shifts)


def window_walls(window: Frame, axes: Bools) -> Floats:
    """Return the normal and offset of both walls across some axes, relative to the origin."""
    normals = window.duals[axes]
    return np.c_[np.r_[-normals, normals], np.repeat([0, 1], len(normals))]


def _shifts_into(window: Frame, corners: Floats, cells: Indices) -> tuple[Indices, Floats]:
    """Return a cell and a sum of periods for each copy whose bounding box meets the window."""
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    copied = cells[firsts]
    places = window.count_edges(corners)
    lowest = (np.floor(-np.maximum.reduceat(places, firsts) + TOUCH) + 1) * window.periodic
    highest = (np.ceil(1 - np.minimum.reduceat(places, firsts) - TOUCH) - 1) * window.periodic
    check_size(
        "the list of periodic copies",
        int((highest - lowest + 1).prod(axis=1).sum()),
        BYTES_PER_COPY,
    )
    shifts = lowest.astype(int)
    counts = (highest - lowest + 1).astype(int)
    for axis in range(window.dim):
        repeats = counts[:, axis]
        along = ranges(shifts[:, axis], repeats)
        copied, shifts, counts = (x.repeat(repeats, axis=0) for x in (copied, shifts, counts))
        shifts[:, axis] = along
    return copied, window.combine_edges(shifts)
