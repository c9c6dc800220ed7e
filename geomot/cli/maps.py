"""Polygon layers from and to files."""

import io
import shutil
import warnings
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import shapely

from geomot._io.reading import MOST_BYTES, reading
from geomot._io.tables import as_numbers
from geomot.arrays import Floats
from geomot.cli.projections import EqualArea, degrees_per_unit, distorts, horizontal
from geomot.domains.region import Region
from geomot.files import replacing

DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


class Map:
    """A layer of polygons. Degrees and Mercator are projected, with equal areas in metres.

    `crs` overrides the file's coordinate system. With "plane", coordinates stay as they are.
    """

    def __init__(self, path: Path, crs: str | None) -> None:
        with reading(path):
            self.layer = _read_layer(path)
            self.polygons = Region(self.layer.geometry.to_numpy()).polygons
        self.crs = self.layer.crs if crs in (None, "plane") else pyproj.CRS(crs)
        system = self.crs and horizontal(self.crs)
        unit = degrees_per_unit(system) if system and system.is_geographic else 1
        fits = (abs(shapely.total_bounds(self.polygons)) * unit <= [360, 90.001] * 2).all()
        if system and system.is_geographic and not fits:
            if crs not in (None, "plane"):
                raise ValueError(f"--crs is {crs}, but {path} has numbers too large for degrees")
            # GeoJSON that names no system claims degrees, whatever it holds.
            self.crs = system = None
        if crs is None and system is None and fits:
            raise ValueError(
                f"{path} names no coordinate system, and may be in degrees; "
                "give --crs EPSG:4326 if it is, or else --crs plane"
            )
        self.projection = None
        if crs != "plane" and system and distorts(system):
            self.projection = EqualArea(system, self.polygons)
            self.polygons = self.projection.to_plane(self.polygons)

    def place(self, sites: Floats, in_degrees: bool) -> Floats:
        """Return sites, of the map's coordinates or of longitudes and latitudes, in the plane."""
        points = sites
        if in_degrees:
            if self.crs is None:
                raise ValueError(
                    "the sites have lon and lat, but the map names no system; give --crs"
                )
            transformer = pyproj.Transformer.from_crs(4326, self.crs, always_xy=True)
            points = np.transpose(transformer.transform(*sites.T))
        if self.projection and np.isfinite(points).all():
            points = self.projection.points_to_plane(points)
        if len(bad := sites[~np.isfinite(points).all(axis=1)]):
            raise ValueError(f"a site is at {bad[0].tolist()}, which cannot be degrees on this map")
        return points

    def region(self, mass: str | None) -> Region:
        """Return the polygons, with the masses in a field."""
        if mass is None:
            return Region(self.polygons)
        fields = [name for name in self.layer.columns if name != "geometry"]
        matches = [name for name in fields if name.lower() == mass.lower()]
        if not matches:
            raise ValueError(f"there is no field {mass!r}; the fields are {', '.join(fields)}")
        given = self.layer[mass if mass in fields else matches[0]]
        if given.isna().any():
            raise ValueError(f"feature {given.isna().idxmax()} has no {mass}; give it a number")
        if not pd.api.types.is_numeric_dtype(given):
            given = as_numbers(given.astype(str).str.strip().to_frame(mass), None, "feature")[mass]
        return Region(self.polygons, np.asarray(given, dtype=float))

    def save(self, path: Path, polygons: Any, fields: dict[str, Any]) -> None:
        """Write polygons of the plane in the file's own coordinates."""
        driver, crs = DRIVERS[path.suffix.lower()], self.crs
        if driver == "GeoJSON" and crs is not None:
            if not (code := crs.to_authority()):
                raise ValueError("GeoJSON cannot name the map's coordinate system; write a .gpkg")
            crs = ":".join(code)
        shapes = self.projection.to_map(polygons) if self.projection else polygons
        layer, content = geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs), io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            pyogrio.write_dataframe(layer, content, layer=path.stem, driver=driver)
        with replacing(path) as scratch:
            scratch.write_bytes(content.getvalue())


def _read_layer(path: Path) -> Any:
    """Read a copy with a plain name, since pyogrio takes a path with ! or ; for a URI."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if path.suffix.lower() == ".zip":
            path = _unzipped(path, folder / "archive")
        parts = [path]
        if path.suffix.lower() == ".shp":
            siblings = (each for each in path.parent.iterdir() if each.stem == path.stem)
            parts = [each for each in siblings if each.suffix.lower() in SHAPEFILE_PARTS]
        for part in parts:
            shutil.copyfile(part, folder / f"map{part.suffix.lower()}")
        copy = folder / f"map{path.suffix.lower()}"
        if len(names := pyogrio.list_layers(copy)[:, 0]) > 1:
            raise ValueError(f"it has the layers {', '.join(names)}; save one of them alone")
        layer = pyogrio.read_dataframe(copy)
    if "geometry" not in layer:
        raise ValueError("it has no polygons")
    return layer


def _unzipped(path: Path, folder: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MOST_BYTES / 1e9:g} GB")
        archive.extractall(folder)
    # macOS adds a hidden twin of each file.
    maps = [each for each in folder.rglob("[!.]*") if each.suffix.lower() in (".shp", *DRIVERS)]
    if len(maps) != 1:
        raise ValueError(f"it holds {len(maps)} maps; it must hold one")
    return maps[0]
