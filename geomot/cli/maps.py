"""Polygon layers, and the plane in which their areas are true."""

import warnings
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import shapely

from geomot.arrays import Floats
from geomot.cli.jobs import reading
from geomot.domains.region import Region
from geomot.files import replacing

DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
# Projections that are made for display, and whose areas grow toward the poles.
STRETCHING = ("Mercator", "Popular Visualisation", "Equidistant Cylindrical")
SAG = 1e-8  # How far a straight piece may be off the side that it follows, in sizes of the map.


class Map:
    """A layer of polygons. Degrees and Mercator are projected, with equal areas in metres.

    `crs` overrides the file's coordinate system. With "plane", coordinates stay as they are.
    """

    def __init__(self, path: Path, crs: str | None) -> None:
        with reading(path):
            if len(names := pyogrio.list_layers(path)[:, 0]) > 1:
                raise ValueError(f"it has the layers {', '.join(names)}; save one of them alone")
            self.layer = pyogrio.read_dataframe(path)
            geometry = self.layer.geometry.to_numpy() if "geometry" in self.layer else []
            self.polygons = shapely.force_2d(geometry)
            if not len(corners := shapely.get_coordinates(self.polygons)):
                raise ValueError("it has no polygons")
        self.crs = self.layer.crs if crs in (None, "plane") else pyproj.CRS(crs)
        self.projection: Any = None
        self._unprojection: Any = None
        fits_degrees = (abs(corners) <= [360, 90.001]).all()
        if self.crs is not None and self.crs.is_geographic and not fits_degrees:
            self.crs = None  # GeoJSON that names no system claims degrees, whatever it holds.
        if crs == "plane":
            return
        if self.crs is None and fits_degrees:
            raise ValueError(
                f"{path} names no coordinate system, and may be in degrees; "
                "give --crs EPSG:4326 if it is, or else --crs plane"
            )
        method = getattr(getattr(self.crs, "coordinate_operation", None), "method_name", "")
        if method.startswith(STRETCHING):
            self._unprojection = pyproj.Proj(self.crs, force_over=True)
        if self._unprojection or (self.crs is not None and self.crs.is_geographic):
            self._project(corners)

    def _project(self, corners: Floats) -> None:
        degrees = _applied(self._unprojection, corners, inverse=True)
        (west, south), (east, north) = degrees.min(axis=0), degrees.max(axis=0)
        # An azimuthal projection keeps shapes best, but cannot be undone across the date line.
        kind = "cea +lat_ts" if east - west > 180 else "laea +lat_0"
        plane = f"+proj={kind}={(south + north) / 2} +lon_0={(west + east) / 2} +ellps=WGS84 +over"
        self.projection = pyproj.Proj(plane)
        # A piece that spans an angle bends by about an eighth of its square.
        self._pieces = np.sqrt(np.radians(np.ptp(degrees, axis=0).max()) / (8 * SAG))
        self.polygons = self._bent(self.polygons, self.to_plane)

    def _bent(self, polygons: Any, transform: Any) -> Any:
        """Neighbours cut a common side with unlike rounding, which a coarser one hides."""
        size = np.ptp(shapely.get_coordinates(polygons), axis=0).max()
        bent = shapely.transform(shapely.segmentize(polygons, size / self._pieces), transform)
        digits = 9 - int(np.log10(np.ptp(shapely.get_coordinates(bent), axis=0).max()))
        return shapely.transform(bent, lambda points: points.round(digits))

    def to_plane(self, points: Floats) -> Floats:
        """Project rows of the file's coordinates."""
        return _applied(self.projection, _applied(self._unprojection, points, inverse=True))

    def from_degrees(self, points: Floats) -> Floats:
        """Return longitudes and latitudes in the file's coordinates."""
        if self.crs is None:
            raise ValueError("the sites have lon and lat, but the map names no system; give --crs")
        if len(bad := points[(abs(points) > [360, 90]).any(axis=1)]):
            raise ValueError(f"a site has lon and lat {bad[0].tolist()}; they must be degrees")
        return points if self.crs.is_geographic else _applied(pyproj.Proj(self.crs), points)

    def region(self, mass: str | None) -> Region:
        """Return the polygons, with the masses in a field."""
        if mass is None:
            return Region(self.polygons)
        fields = [name for name in self.layer.columns if name != "geometry"]
        matches = [name for name in fields if name.lower() == mass.lower()]
        if not matches:
            raise ValueError(f"there is no field {mass!r}; the fields are {', '.join(fields)}")
        given = self.layer[mass if mass in fields else matches[0]]
        masses = pd.to_numeric(given, errors="coerce").astype(float)
        if len(bad := given[~(masses >= 0)]):
            raise ValueError(
                f"feature {bad.index[0]} has {bad.tolist()[0]!r} for {mass}; "
                "it must be a number, zero or more"
            )
        return Region(self.polygons, masses.to_numpy())

    def save(self, path: Path, polygons: Any, fields: dict[str, Any]) -> None:
        """Write polygons of the plane in the file's own coordinates."""
        if self.projection is not None:

            def to_file(points: Floats) -> Floats:
                return _applied(self._unprojection, _applied(self.projection, points, inverse=True))

            polygons = self._bent(polygons, to_file)
            polygons = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
        layer = geopandas.GeoDataFrame(fields, geometry=polygons, crs=self.crs)
        driver = DRIVERS[path.suffix.lower()]
        if driver == "GeoJSON" and self.crs is not None and self.crs.is_projected:
            if not (code := self.crs.to_authority()):
                raise ValueError("GeoJSON cannot name the map's coordinate system; write a .gpkg")
            layer = layer.set_crs(":".join(code), allow_override=True)
        with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
            pyogrio.write_dataframe(layer, scratch, driver=driver)


def _applied(projection: Any, points: Floats, inverse: bool = False) -> Floats:
    if projection is None:
        return points
    return np.transpose(projection(points[:, 0], points[:, 1], inverse=inverse))
