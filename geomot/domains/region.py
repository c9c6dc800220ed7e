"""Polygons with holes and parts, each with a mass of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from geomot.arrays import Bools, Floats, Indices
from geomot.domains.enclosed import Enclosed
from geomot.domains.frame import Frame
from geomot.domains.simplices import bounding_frame, cancel, sample_simplices, signed_sizes
from geomot.validation import LONGEST, as_vector, check_amounts, refuse_entries
from geomot.welding import weld


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Region(Enclosed):
    """A part of the plane, of density 1 or with a mass spread evenly over each polygon.

    Coordinates are taken as they are, so project longitudes and latitudes first.

    Parameters
    ----------
    polygons : geometry, or sequence of them
        Shapely polygons or multipolygons, a GeoSeries, GeoJSON as a dictionary, or anything with
        ``__geo_interface__``. Invalid ones are mended: parts unite, and holes subtract.
    masses : array_like, shape (len(polygons),), optional
        Where polygons overlap, their densities add up. Without masses their union has density 1.

    Examples
    --------
    >>> import geomot as gm, shapely
    >>> tracts = gm.Region([shapely.box(0, 0, 1, 1), shapely.box(1, 0, 3, 1)], [300, 100])
    >>> gm.power_diagram(tracts, [[1, 0.5], [3, 0.5]]).masses
    array([350.,  50.])
    """

    polygons: NDArray[Any]
    masses: Floats | None

    def __init__(self, polygons: Any, masses: ArrayLike | None = None) -> None:
        given = np.array(_geometries(polygons), dtype=object)
        if len(given) == 1 and masses is not None and np.size(masses) > 1:
            given = shapely.get_parts(given)
        mended = _mend(given)
        areas = shapely.area(mended)
        if not areas.any():
            raise ValueError("polygons have no area; a region needs at least one that has")
        amounts = None
        if masses is not None:
            amounts = check_amounts(
                "masses", as_vector("masses", np.atleast_1d(masses), len(mended))
            )
            refuse_entries(
                "masses", amounts, (amounts > 0) & (areas == 0), "its polygon has no area"
            )
        self._set(polygons=mended, masses=amounts)

    @cached_property
    def outline(self) -> Any:
        """The union of the polygons."""
        union = self.polygons[0] if len(self.polygons) == 1 else shapely.union_all(self.polygons)
        shapely.prepare(union)
        return union

    @cached_property
    def frame(self) -> Frame:
        """The bounding box."""
        return bounding_frame(shapely.total_bounds(self.polygons).reshape(2, 2))

    @cached_property
    def mass(self) -> float:
        """The sum of the masses, or else the area."""
        return float(self.outline.area if self.masses is None else self.masses.sum())

    @property
    def density_unit(self) -> float:
        """The highest density of a polygon."""
        return float(self._layers[1].max())

    @property
    def _most_layers(self) -> int:
        return len(self._layers[1])

    @property
    def takes_radii(self) -> bool:
        """Always."""
        return True

    def contains(self, points: Floats) -> Bools:
        """Say which of some points lie in the region or on its boundary."""
        return shapely.intersects_xy(self.outline, points)

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        corners, densities = self._triangles
        return sample_simplices(corners, densities**power, count, rng)

    @cached_property
    def _layers(self) -> tuple[NDArray[Any], Floats]:
        """Geometries with a density each."""
        if self.masses is None:
            return np.array([self.outline]), np.ones(1)
        weighty = self.masses > 0
        return self.polygons[weighty], self.masses[weighty] / shapely.area(self.polygons[weighty])

    @cached_property
    def _triangles(self) -> tuple[Floats, Floats]:
        geometries, densities = self._layers
        corners, sources = triangulate(geometries)
        return corners, densities[sources, None] / self.density_unit * np.ones(3)

    @property
    def _walls(self) -> tuple[Floats, Indices, Floats]:
        geometries, densities = self._layers
        values = np.r_[[[1, 0]], np.c_[0 * densities, densities / self.density_unit]]
        points, starts, sources = ring_edges(np.array([self.outline, *geometries]))
        vertices, numbers = weld(points)
        return vertices, *cancel(numbers[np.c_[starts, starts + 1]], values[sources])

    def __repr__(self) -> str:
        return f"Region({len(self.polygons)} polygons, mass={self.mass:.6g})"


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


def _geometries(source: Any) -> list[Any]:
    """List the shapely geometries in anything that stands for some."""
    if source is None or isinstance(source, shapely.Geometry):
        return [source]
    source = getattr(source, "__geo_interface__", source)
    if isinstance(source, Mapping) and "type" in source:
        if source["type"] == "FeatureCollection":
            return _geometries(source["features"])
        return _geometries(
            source["geometry"] if source["type"] == "Feature" else shapely.geometry.shape(source)
        )
    if isinstance(source, str | bytes | Mapping) or not isinstance(source, Iterable):
        raise TypeError(
            f"polygons has a {type(source).__name__}; it must be shapely geometries, or have "
            "__geo_interface__"
        )
    return [geometry for item in source for geometry in _geometries(item)]


def _mend(geometries: NDArray[Any]) -> NDArray[Any]:
    """Return valid polygons in the plane. A missing geometry counts as empty."""
    points, sources = shapely.get_coordinates(geometries, return_index=True)
    bad = ~(abs(points) <= LONGEST).all(axis=1)
    if bad.any():
        raise ValueError(
            f"polygons[{sources[bad.argmax()]}] has the point {points[bad.argmax()].tolist()}; "
            f"coordinates must be finite and at most {LONGEST:g}"
        )
    thin = np.isin(shapely.get_dimensions(geometries), [0, 1]) & ~shapely.is_empty(geometries)
    if thin.any():
        kind = geometries[thin.argmax()].geom_type
        raise TypeError(f"polygons[{thin.argmax()}] is a {kind}; it must be a polygon")
    # By structure, parts unite and holes subtract. The default method counts crossings of rings.
    flat = shapely.force_2d(geometries)
    invalid = ~shapely.is_valid(flat)
    flat[invalid] = shapely.make_valid(flat[invalid], method="structure", keep_collapsed=False)
    return areal(flat)
