"""Polygon layers, and the plane in which their areas are true."""

import warnings
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio
import pyproj
import shapely

from geomot.arrays import Floats
from geomot.cli.jobs import reading
from geomot.domains.region import Region
from geomot.files import replacing

PIECES = 2000  # A side is cut into pieces this much smaller than the map, so that it can bend.


class Map:
    """A layer of polygons. Longitudes and latitudes are projected, with equal areas in metres."""

    def __init__(self, path: Path) -> None:
        with reading(path):
            if len(names := pyogrio.list_layers(path)[:, 0]) > 1:
                raise ValueError(f"it has the layers {', '.join(names)}; save one of them alone")
            self.layer = pyogrio.read_dataframe(path)
            self.polygons = shapely.force_2d(self.layer.geometry.to_numpy())
        self.crs, self.projection = self.layer.crs, None
        corners = shapely.get_coordinates(self.polygons)
        if self.crs is None or not self.crs.is_geographic or not len(corners):
            return
        if (abs(corners) > [360, 90.001]).any():
            self.crs = None  # GeoJSON that names no system claims degrees, whatever it holds.
            return
        (west, south), (east, north) = corners.min(axis=0), corners.max(axis=0)
        # An azimuthal projection keeps shapes best, but cannot be undone across the date line.
        kind = "cea +lat_ts" if east - west > 180 else "laea +lat_0"
        plane = f"+proj={kind}={(south + north) / 2} +lon_0={(west + east) / 2} +ellps=WGS84 +over"
        self.projection = pyproj.Proj(plane)
        self.polygons = shapely.transform(_bendable(self.polygons), self.to_plane)

    def to_plane(self, points: Floats, inverse: bool = False) -> Floats:
        """Project rows of the file's coordinates, or undo that."""
        if self.projection is None:
            return points
        return np.transpose(self.projection(points[:, 0], points[:, 1], inverse=inverse))

    def region(self, mass: str | None) -> Region:
        """Return the polygons, with the masses in a field."""
        if mass is None:
            return Region(self.polygons)
        fields = [name for name in self.layer.columns if name != "geometry"]
        matches = [name for name in fields if name.lower() == mass.lower()]
        if not matches:
            raise ValueError(f"there is no field {mass!r}; the fields are {', '.join(fields)}")
        return Region(self.polygons, self.layer[mass if mass in fields else matches[0]].to_numpy())

    def save(self, path: Path, polygons: Any, fields: dict[str, Any]) -> None:
        """Write polygons of the plane in the file's own coordinates."""
        if self.projection is not None:
            polygons = shapely.transform(_bendable(polygons), lambda x: self.to_plane(x, True))
            polygons = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
        layer = geopandas.GeoDataFrame(fields, geometry=polygons, crs=self.crs)
        driver = "GPKG" if path.suffix.lower() == ".gpkg" else "GeoJSON"
        with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
            pyogrio.write_dataframe(layer, scratch, driver=driver)


def _bendable(polygons: Any) -> Any:
    return shapely.segmentize(
        polygons, np.ptp(shapely.get_coordinates(polygons), axis=0).max() / PIECES
    )
