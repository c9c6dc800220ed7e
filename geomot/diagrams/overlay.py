"""Intersects the cells of a diagram with a polygon that may have very many rings.

An overlay takes time in proportion to both of its shapes, so each cell meets only the rings that
reach it. Rings that lie well within a cell need no overlay at all.
"""

from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._mesh.polygons import areal, ring_edges
from geomot.diagrams.cropping import FEW_CELLS, FEW_WALLS, nearby_parts

Geometries: TypeAlias = NDArray[Any]

# In units of the largest coordinate. Cutting an edge moves the rest of it by far less.
CLEARANCE = 1e-9


def overlay(cells: Geometries, outline: Any) -> Geometries:
    """Return the part of each of some disjoint polygons that is in a polygon or multipolygon."""
    rings, parts = shapely.get_rings(shapely.get_parts(outline), return_index=True)
    is_hole = np.diff(parts, prepend=-1) == 0
    # Each pair is a ring and a cell that it meets.
    pairs = shapely.STRtree(cells).query(rings, "intersects")
    of_ring, of_cell = pairs[:, np.argsort(pairs[0], kind="stable")]
    is_clear = _clear_within(rings, cells)[of_ring] == of_cell
    is_cut = ~is_clear
    areas = shapely.polygons(rings)[of_ring]
    areas[is_cut] = _cropped(areas[is_cut], of_ring[is_cut], cells[of_cell[is_cut]])

    # A piece is what a cell has of one part of the outline. If it meets only holes of that part,
    # the cell lies within the shell.
    keys, of_piece = np.unique(of_cell * len(rings) + parts[of_ring], return_inverse=True)
    owners = keys // len(rings)
    pieces = cells[owners]
    in_hole = is_hole[of_ring]
    shores = is_cut & ~in_hole
    pieces[of_piece[shores]] = areal(shapely.intersection(cells[of_cell[shores]], areas[shores]))
    pieces[of_piece[is_clear & ~in_hole]] = areas[is_clear & ~in_hole]
    holes = _collected(areas[is_cut & in_hole], of_piece[is_cut & in_hole], len(pieces))
    holed = np.flatnonzero(~shapely.is_empty(holes))
    pieces[holed] = shapely.difference(pieces[holed], holes[holed])

    polygons, sources = shapely.get_parts(pieces, return_index=True)
    polygons = _pierced(polygons, rings[of_ring[is_clear & in_hole]])
    trimmed = _collected(polygons, owners[sources], len(cells))
    # Parts that touched in the middle of an edge can overlap by rounding once that edge is cut.
    joined = np.intersect1d(of_cell[shores], np.flatnonzero(np.bincount(owners) > 1))
    for row in joined[~shapely.is_valid(trimmed[joined])]:
        trimmed[row] = shapely.union_all(shapely.get_parts(trimmed[row]))

    uncut = np.setdiff1d(np.arange(len(cells)), of_cell)
    inside = uncut[shapely.intersects(outline, shapely.point_on_surface(cells[uncut]))]
    trimmed[inside] = cells[inside]
    return trimmed


def _clear_within(rings: Geometries, cells: Geometries) -> Indices:
    """Return, for each ring, the cell that holds it with room to spare, or -1.

    A ring near another gets -1 too: holes that touch may cut a cell in two.
    """
    bounds = shapely.bounds(rings)
    margin = CLEARANCE * abs(bounds).max()
    boxes = shapely.STRtree(shapely.box(*(bounds + margin * np.array([-1, -1, 1, 1])).T))
    hosts, held = boxes.query(cells, "contains_properly")
    found = np.full(len(rings), -1)
    found[held] = hosts
    others, near = shapely.STRtree(boxes.geometries[held]).query(rings, "intersects")
    found[held[near[others != held[near]]]] = -1
    return found


def _cropped(areas: Geometries, numbers: Indices, cells: Geometries) -> Geometries:
    """Crop large polygons to the cells that go with them. Equal ones have equal, sorted numbers."""

    def crop(shape: Any, box: Floats) -> Any:
        return areal(shapely.intersection([shape], shapely.box(*box.ravel())))[0]

    _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    is_large = (shapely.get_num_coordinates(areas[firsts]) > FEW_WALLS) & (counts > FEW_CELLS)
    boxes = shapely.bounds(cells).reshape(-1, 2, 2)
    cropped = areas.copy()
    for first, count in zip(firsts[is_large], counts[is_large], strict=True):
        points, starts, _ = ring_edges(areas[[first]])
        walls = points[np.c_[starts, starts + 1]]
        for rows, near in nearby_parts(boxes[first : first + count], walls, areas[first], crop):
            cropped[first + rows] = near
    return cropped


def _pierced(polygons: Geometries, holes: Geometries) -> Geometries:
    """Add each ring as a hole to the polygon that it lies in."""
    hosts, held = shapely.STRtree(shapely.get_point(holes, 0)).query(polygons, "contains")
    rows, hosts = np.unique(hosts, return_inverse=True)
    rings, sources = shapely.get_rings(polygons[rows], return_index=True)
    sources = np.r_[sources, hosts]
    order = np.argsort(sources, kind="stable")
    pierced = polygons.copy()
    pierced[rows] = shapely.polygons(np.r_[rings, holes[held]][order], indices=sources[order])
    return pierced


def _collected(geometries: Geometries, groups: Indices, count: int) -> Geometries:
    """Return the polygons of each group as one polygon or multipolygon."""
    polygons, sources = shapely.get_parts(geometries, return_index=True)
    kept = np.flatnonzero(~shapely.is_empty(polygons))
    kept = kept[np.argsort(groups[sources[kept]], kind="stable")]
    polygons = polygons[kept]
    groups = groups[sources[kept]]
    collected = np.full(count, shapely.Polygon(), dtype=object)
    collected[groups] = polygons
    several = np.bincount(groups)[groups] > 1
    rows, indices = np.unique(groups[several], return_inverse=True)
    collected[rows] = shapely.multipolygons(polygons[several], indices=indices)
    return collected
