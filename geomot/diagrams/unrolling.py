"""Cuts periodic cells to the unit cell, by laying out their copies in a domain with walls."""

import numpy as np

from geomot.arrays import ranges
from geomot.diagrams.layout import Layout
from geomot.diagrams.sites import Sites, weight_offsets
from geomot.domains import Box, Domain, Frame, Solid, Surface
from geomot.domains.frame import spatial_order

# Five tetrahedra that fill a cube whose corner k has the binary digits of k as coordinates.
CUBE = [[0, 1, 2, 4], [3, 1, 2, 7], [5, 1, 4, 7], [6, 2, 4, 7], [1, 2, 4, 7]]


def unroll(layout: Layout) -> Layout:
    """Return a layout without periods, with a site for each copy of a cell in the window."""
    frame, window = layout.domain.frame, layout.domain.window
    if not frame.periodic.any():
        return layout
    corners, sizes, cells = layout.evaluation.diagram.outlines(window.origin)
    copied, firsts = np.unique(np.repeat(cells, sizes), return_index=True)
    places = window.count_edges(corners)
    lowest = (np.floor(-np.maximum.reduceat(places, firsts) + 1e-12) + 1) * window.periodic
    highest = (np.ceil(1 - np.minimum.reduceat(places, firsts) - 1e-12) - 1) * window.periodic

    shifts, counts = lowest.astype(int), (highest - lowest + 1).astype(int)
    for axis in range(frame.dim):
        repeats = counts[:, axis]
        along = ranges(shifts[:, axis], repeats)
        copied, shifts, counts = (x.repeat(repeats, axis=0) for x in (copied, shifts, counts))
        shifts[:, axis] = along
    points = layout.sites.points[copied] + window.combine_edges(shifts)
    order = spatial_order(points, layout.workers)
    points, copied = points[order], copied[order]

    domain = _with_walls(window)
    weights = (layout.levels + weight_offsets(frame, layout.sites.points))[copied]
    levels = weights - weight_offsets(domain.frame, points)
    caps = None if layout.caps is None else layout.caps[copied]
    return Layout(domain, Sites(layout.sites.rows[copied], points), levels, caps, layout.workers)


def _with_walls(window: Frame) -> Domain:
    if not window.is_skewed:
        return Box(window.origin, window.corner)
    digits = np.indices((2,) * window.dim).reshape(window.dim, -1).T
    corners = window.origin + digits @ window.edges
    return Surface((corners, [[0, 1, 2], [1, 3, 2]])) if window.dim == 2 else Solid((corners, CUBE))
