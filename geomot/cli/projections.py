"""From a map's coordinates to a plane in which areas are true, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._base.extras import needs_extra
from geomot._mesh.polygons import areal

with needs_extra("geo", "a map"):
    import pyproj

WGS84 = "EPSG:4326"
TURN = 360  # Degrees of longitude round the globe.
MOST_LATITUDE = 90.001  # Rounding puts some maps past a pole,
MOST_LONGITUDE = 180.001  # and past the antimeridian.
POLAR_LATITUDE = 89  # A map that goes beyond this counts as reaching the pole.
LEAST_GAP = 1  # Degrees. Parts that are nearer than this are never taken to join round the back.
KEPT_DIGITS = 9  # Of a projected map's size.
# Projections that are made for display. Their x is in proportion to longitude.
STRETCHING = ("Mercator", "Popular Visualisation", "Equidistant Cylindrical")
OVERHANG = 1e-6  # Of a turn. A result that passes the map's edge by less is only rounded.
SAG = 1e-8  # How far a straight piece may be off the side that it follows, in sizes of the map.


def as_crs(name: str | None) -> Any:
    """Return the coordinate reference system of a name such as EPSG:3035."""
    return pyproj.CRS(name)


def from_degrees(points: Floats, crs: Any) -> Floats:
    """Convert rows of longitude and latitude in WGS 84 to another system."""
    transformer = pyproj.Transformer.from_crs(WGS84, crs, always_xy=True)
    return np.transpose(transformer.transform(*points.T))


def horizontal(crs: Any) -> Any:
    """Return a coordinate system without its heights and its shift of datum."""
    while crs.is_compound or crs.is_bound:
        crs = crs.source_crs if crs.is_bound else crs.sub_crs_list[0]
    return crs


def degrees_per_unit(crs: Any) -> float:
    """Return the size of a geographic system's unit, which may be the grad."""
    return round(float(np.degrees(crs.axis_info[0].unit_conversion_factor)), 12)


def distorts(crs: Any) -> bool:
    """Say whether areas in a system's own plane are far from true."""
    return bool(
        crs.is_geographic
        or (crs.is_projected and crs.coordinate_operation.method_name.startswith(STRETCHING))
    )


class EqualArea:
    """An equal-area projection about some polygons, in metres, for a system that `distorts`.

    It is Lambert's azimuthal one, which keeps shapes best. That cannot be undone at a pole or far
    round the globe, so a wide map gets Lambert's cylindrical one.
    """

    def __init__(self, crs: Any, polygons: NDArray[Any]) -> None:
        self._cylinder = None if crs.is_geographic else pyproj.Proj(crs)
        self._unit = degrees_per_unit(crs.geodetic_crs)  # Of longitude, for each unit of x.
        if self._cylinder:
            # Of two steps in longitude, at most one crosses the seam.
            self._unit = 1 / np.diff(self._cylinder([0, 1, 2], [0, 0, 0])[0]).max()
        bounds = shapely.bounds(shapely.get_parts(polygons[~shapely.is_empty(polygons)]))
        wests, souths, easts, norths = bounds.T
        self._west = wests.min()
        self._east = easts.max()
        west, east = _narrowest_span(wests * self._unit, easts * self._unit)
        self._middle = (west + east) / 2
        south, north = self._latitudes(np.array([souths.min(), norths.max()]))
        is_wide = east - west > TURN / 2 or max(-south, north) > POLAR_LATITUDE
        kind = "cea +lat_ts" if is_wide else "laea +lat_0"
        self._plane = pyproj.Proj(f"+proj={kind}={(south + north) / 2} +ellps=WGS84 +over")
        # The inverse fails at the pole itself.
        self._top = self._plane(0, 90)[1] * (1 - 1e-15) if is_wide else np.inf
        # A piece that spans an angle bends by about an eighth of its square.
        self._pieces = np.sqrt(np.radians(max(east - west, north - south)) / (8 * SAG))

    def _latitudes(self, y: Floats) -> Floats:
        if self._cylinder is None:
            degrees = y * self._unit
            return np.where(abs(degrees) < MOST_LATITUDE, np.clip(degrees, -90, 90), np.nan)
        greenwich, _ = self._cylinder(0, 0)
        _, latitudes = self._cylinder(np.full(len(y), greenwich), y, inverse=True)
        return latitudes

    def points_to_plane(self, points: Floats) -> Floats:
        """Project rows of the map's coordinates. Those beyond the poles become NaN."""
        east = points[:, 0] * self._unit - self._middle
        east = np.where(abs(east) < MOST_LONGITUDE, east, (east + TURN / 2) % TURN - TURN / 2)
        return np.transpose(self._plane(east, self._latitudes(points[:, 1])))

    def _points_to_map(self, points: Floats) -> Floats:
        heights = np.clip(points[:, 1], -self._top, self._top)
        east, north = self._plane(points[:, 0], heights, inverse=True)
        y = self._cylinder(0 * north, north)[1] if self._cylinder else north / self._unit
        return np.c_[(east + self._middle) / self._unit, y]

    def to_plane(self, polygons: NDArray[Any]) -> NDArray[Any]:
        """Project polygons, whose sides are straight on the map."""
        return self._transformed(polygons, self.points_to_plane)

    def to_map(self, polygons: NDArray[Any]) -> NDArray[Any]:
        """Undo `to_plane`. What was joined across the map's edge is cut there again."""
        mapped = self._transformed(polygons, self._points_to_map)
        mapped = shapely.make_valid(mapped, method="structure", keep_collapsed=False)
        turn = TURN / self._unit
        _, south, east, north = shapely.total_bounds(mapped)
        if east < self._east + OVERHANG * turn:
            return mapped
        edge = (self._east + self._west + turn) / 2
        beyond = shapely.box(edge, 2 * south - north, edge + turn, 2 * north - south)
        overhang = areal(shapely.intersection(mapped, beyond))
        moved = shapely.transform(overhang, lambda points: points - [turn, 0])
        return areal(shapely.union(shapely.difference(mapped, beyond), moved))

    def _transformed(
        self, polygons: NDArray[Any], transform: Callable[[Floats], Floats]
    ) -> NDArray[Any]:
        """Densify polygons and transform them. Rounding makes neighbours agree on a common side."""
        size = np.ptp(shapely.get_coordinates(polygons), axis=0).max()
        mapped = shapely.transform(shapely.segmentize(polygons, size / self._pieces), transform)
        digits = KEPT_DIGITS - int(np.log10(np.ptp(shapely.get_coordinates(mapped), axis=0).max()))
        return shapely.transform(mapped, lambda points: points.round(digits))


def _narrowest_span(wests: Floats, easts: Floats) -> tuple[float, float]:
    """Return the least range of longitudes that holds some intervals, perhaps past 180°."""
    order = np.argsort(wests)
    wests = wests[order]
    reached = np.maximum.accumulate(easts[order])
    gaps = wests[1:] - reached[:-1]
    if not len(gaps) or gaps.max() <= max(wests[0] + TURN - reached[-1], LEAST_GAP):
        return wests[0], reached[-1]
    return wests[gaps.argmax() + 1], reached[gaps.argmax()] + TURN
