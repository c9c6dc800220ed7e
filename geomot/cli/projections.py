"""From a map's coordinates to a plane in which areas are true, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._mesh.polygons import areal

# Projections that are made for display. Their x is in proportion to longitude.
STRETCHING = ("Mercator", "Popular Visualisation", "Equidistant Cylindrical")
SAG = 1e-8  # How far a straight piece may be off the side that it follows, in sizes of the map.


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
    """A projection about some polygons, in metres, for a system that `distorts`."""

    def __init__(self, crs: Any, polygons: NDArray[Any]) -> None:
        self._cylinder = None if crs.is_geographic else pyproj.Proj(crs)
        self._unit = degrees_per_unit(crs.geodetic_crs)  # Of longitude, for each unit of x.
        if self._cylinder:
            # Of two steps in longitude, at most one crosses the seam.
            self._unit = 1 / np.diff(self._cylinder([0, 1, 2], [0, 0, 0])[0]).max()
        bounds = shapely.bounds(shapely.get_parts(polygons[~shapely.is_empty(polygons)]))
        self._west, self._east = bounds[:, 0].min(), bounds[:, 2].max()
        west, east = _narrowest_span(*(bounds[:, ::2] * self._unit).T)
        self._middle = (west + east) / 2
        south, north = self._latitudes(np.array([bounds[:, 1].min(), bounds[:, 3].max()]))
        # An azimuthal projection keeps shapes best, but cannot be undone at a pole or far round.
        is_wide = east - west > 180 or max(-south, north) > 89
        kind = "cea +lat_ts" if is_wide else "laea +lat_0"
        self._plane = pyproj.Proj(f"+proj={kind}={(south + north) / 2} +ellps=WGS84 +over")
        self._top = self._plane(0, 90)[1] * (1 - 1e-15) if is_wide else np.inf
        # A piece that spans an angle bends by about an eighth of its square.
        self._pieces = np.sqrt(np.radians(max(east - west, north - south)) / (8 * SAG))

    def _latitudes(self, y: Floats) -> Floats:
        if self._cylinder is None:
            return np.where(abs(y * self._unit) < 90.001, np.clip(y * self._unit, -90, 90), np.nan)
        return self._cylinder(np.full(len(y), self._cylinder(0, 0)[0]), y, inverse=True)[1]

    def points_to_plane(self, points: Floats) -> Floats:
        """Project rows of the map's coordinates. Those beyond the poles become NaN."""
        east = points[:, 0] * self._unit - self._middle
        east = np.where(abs(east) < 180.001, east, (east + 180) % 360 - 180)
        return np.transpose(self._plane(east, self._latitudes(points[:, 1])))

    def _points_to_map(self, points: Floats) -> Floats:
        heights = np.clip(points[:, 1], -self._top, self._top)
        east, north = self._plane(points[:, 0], heights, inverse=True)
        y = self._cylinder(0 * north, north)[1] if self._cylinder else north / self._unit
        return np.c_[(east + self._middle) / self._unit, y]

    def to_plane(self, polygons: NDArray[Any]) -> NDArray[Any]:
        """Project polygons, whose sides are straight on the map."""
        return self._bent(polygons, self.points_to_plane)

    def to_map(self, polygons: NDArray[Any]) -> NDArray[Any]:
        """Undo `to_plane`. What was joined across the map's edge is cut there again."""
        bent = self._bent(polygons, self._points_to_map)
        bent = shapely.make_valid(bent, method="structure", keep_collapsed=False)
        turn, (_, south, east, north) = 360 / self._unit, shapely.total_bounds(bent)
        if east < self._east + 1e-6 * turn:
            return bent
        edge = (self._east + self._west + turn) / 2
        beyond = shapely.box(edge, 2 * south - north, edge + turn, 2 * north - south)
        moved = shapely.transform(
            areal(shapely.intersection(bent, beyond)), lambda x: x - [turn, 0]
        )
        return areal(shapely.union(shapely.difference(bent, beyond), moved))

    def _bent(self, polygons: NDArray[Any], transform: Callable[[Floats], Floats]) -> NDArray[Any]:
        """Neighbours cut a common side with unlike rounding, which a coarser one hides."""
        size = np.ptp(shapely.get_coordinates(polygons), axis=0).max()
        bent = shapely.transform(shapely.segmentize(polygons, size / self._pieces), transform)
        digits = 9 - int(np.log10(np.ptp(shapely.get_coordinates(bent), axis=0).max()))
        return shapely.transform(bent, lambda points: points.round(digits))


def _narrowest_span(wests: Floats, easts: Floats) -> tuple[float, float]:
    """Return the least range of longitudes that holds some intervals, perhaps past 180°."""
    order = np.argsort(wests)
    wests, reached = wests[order], np.maximum.accumulate(easts[order])
    gaps = wests[1:] - reached[:-1]
    if not len(gaps) or gaps.max() <= max(wests[0] + 360 - reached[-1], 1):
        return wests[0], reached[-1]
    return wests[gaps.argmax() + 1], reached[gaps.argmax()] + 360
