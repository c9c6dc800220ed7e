"""Shapely polygons as edges and triangles."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._mesh.simplices import signed_sizes


def ring_edges(geometries: NDArray[Any]) -> tuple[Floats, Indices, Indices]:
    """Return the points of closed rings, those that start an edge, and each edge's geometry.

    The inside lies to the left of each edge.
    """
    parts, of_geometry = shapely.get_parts(shapely.orient_polygons(geometries), return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    points, of_ring = shapely.get_coordinates(rings, return_index=True)
    starts = np.flatnonzero(np.diff(of_ring) == 0)
    return points, starts, of_geometry[of_part[of_ring[starts]]]


def triangulate(geometries: NDArray[Any]) -> tuple[Floats, Indices]:
    """Return anticlockwise triangles that fill geometries, and the geometry that each is in."""
    try:
        triangles = shapely.constrained_delaunay_triangles(geometries)
    except shapely.errors.GEOSException:
        # GEOS gives up on some valid polygons with holes.
        return _clip_ears(geometries)
    points, sources = shapely.get_coordinates(triangles, return_index=True)
    corners = points.reshape(-1, 4, 2)[:, :3]
    is_clockwise = signed_sizes(corners) < 0
    return np.where(is_clockwise[:, None, None], corners[:, ::-1], corners), sources[::4]


def _clip_ears(geometries: NDArray[Any]) -> tuple[Floats, Indices]:
    import manifold3d

    parts, sources = shapely.get_parts(shapely.orient_polygons(geometries), return_index=True)
    found = []
    for part in parts:
        rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(part)]
        found.append(np.concatenate(rings)[manifold3d.triangulate(rings)] if rings else [])
    corners = np.concatenate([np.reshape(each, (-1, 3, 2)) for each in found])
    return corners, sources.repeat([len(each) for each in found])


def areal(geometries: NDArray[Any]) -> NDArray[Any]:
    """Drop the points and lines from geometries, which leaves polygons and multipolygons."""
    kinds = shapely.GeometryType
    result = geometries.copy()
    for k in np.flatnonzero(
        ~np.isin(shapely.get_type_id(result), [kinds.POLYGON, kinds.MULTIPOLYGON])
    ):
        parts = shapely.get_parts(result[k])
        while (shapely.get_type_id(parts) > kinds.POLYGON).any():
            parts = shapely.get_parts(parts)
        polygons = parts[shapely.get_type_id(parts) == kinds.POLYGON]
        result[k] = shapely.union_all(polygons) if len(polygons) else shapely.Polygon()
    return result
