"""A map as a domain: its polygons in a plane, their masses, and the way back."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from geomot._base.arrays import Floats
from geomot._io.decimals import check_numbers, decimal_mark, parse_numbers
from geomot._io.maps import read_map
from geomot.cli.jobs import Job
from geomot.cli.projections import (
    MOST_LATITUDE,
    TURN,
    EqualArea,
    as_crs,
    degrees_per_unit,
    distorts,
    from_degrees,
    horizontal,
)
from geomot.domains.region import Region


class Map:
    """A layer of polygons. Degrees and Mercator are projected, with equal areas in metres.

    `crs` overrides the file's coordinate system. With "plane", coordinates stay as they are.
    """

    def __init__(self, path: Path, *, layer: str | None, crs: str | None) -> None:
        self.path = path
        self.features = read_map(path, layer=layer).rename_axis("feature")
        self.polygons = _polygons(path, self.features.geometry.to_numpy())
        is_overridden = crs not in (None, "plane")
        self.crs = as_crs(crs) if is_overridden else self.features.crs
        system = self.crs and horizontal(self.crs)
        unit = degrees_per_unit(system) if system and system.is_geographic else 1
        corners = shapely.total_bounds(self.polygons).reshape(2, 2)
        may_be_degrees = (abs(corners) * unit <= [TURN, MOST_LATITUDE]).all()
        if system and system.is_geographic and not may_be_degrees:
            if is_overridden:
                raise ValueError(f"--crs is {crs}, but {path} has numbers too large for degrees")
            # GeoJSON that names no system claims degrees, whatever it holds.
            self.crs = None
            system = None
        if crs is None and system is None and may_be_degrees:
            raise ValueError(
                f"{path} names no coordinate system, and may be in degrees; "
                "give --crs EPSG:4326 if it is, or else --crs plane"
            )
        self.projection = None
        if crs != "plane" and system and distorts(system):
            # To add points to a ring that crosses itself, GEOS would cut a loop off it.
            valid = Region(self.polygons).polygons
            self.projection = EqualArea(system, valid)
            self.polygons = self.projection.to_plane(valid)

    def to_plane(self, sites: Floats, *, in_degrees: bool) -> Floats:
        """Return sites, of the map's coordinates or of longitudes and latitudes, in the plane.

        Those that cannot be degrees, where they should be, are not finite.
        """
        if in_degrees:
            sites = from_degrees(sites, self.crs)
        with np.errstate(invalid="ignore"):
            return self.projection.points_to_plane(sites) if self.projection else sites

    def to_map(self, polygons: NDArray[Any]) -> NDArray[Any]:
        """Return polygons of the plane in the file's own coordinates."""
        return self.projection.to_map(polygons) if self.projection else polygons

    def region(self, run: Job, *, mass: str | None = None, decimal: str | None = None) -> Region:
        """Return the polygons, with the masses in a field, and note what adds nothing to them."""
        region = Region(self.polygons, None if mass is None else self._masses(mass, decimal))
        run.note_rows(
            f"features of {self.path} that have no area, counted from 0",
            np.flatnonzero(shapely.is_empty(region.polygons)),
        )
        run.note_rows(
            f"features of {self.path} whose points and lines are left out, counted from 0",
            _with_points_or_lines(self.features.geometry.to_numpy()),
        )
        return region

    def _masses(self, mass: str, decimal: str | None) -> Floats:
        fields = list(self.features.columns.drop(self.features.geometry.name))
        matches = [name for name in fields if name.lower() == mass.lower()]
        if not matches:
            raise ValueError(f"there is no field {mass!r}; the fields are {', '.join(fields)}")
        given = self.features[mass if mass in fields else matches[0]]
        if given.isna().any():
            raise ValueError(f"feature {given.isna().idxmax()} has no {mass}; give it a number")
        if not pd.api.types.is_numeric_dtype(given):
            cells = given.astype(str).str.strip().to_frame(mass)
            numbers = parse_numbers(cells, decimal_mark(cells) if decimal is None else decimal)
            check_numbers(cells, numbers)
            given = numbers[mass]
        if len(bad := given[given < 0]):
            raise ValueError(
                f"feature {bad.index[0]} has {bad.iloc[0]:g} for {mass}; it must be zero or more"
            )
        if len(bad := given[(given > 0) & shapely.is_empty(self.polygons)]):
            raise ValueError(
                f"feature {bad.index[0]} has {bad.iloc[0]:g} for {mass}, but no area; "
                "give it a polygon, or delete it"
            )
        return given.to_numpy(dtype=float)


def _polygons(path: Path, geometries: NDArray[Any]) -> NDArray[Any]:
    """Check that all geometries are polygons, and put empty ones in the place of nulls."""
    is_empty = shapely.is_missing(geometries) | shapely.is_empty(geometries)
    if is_empty.all():
        raise ValueError(f"{path} has no polygons")
    if len(thin := np.flatnonzero(~is_empty & (shapely.get_dimensions(geometries) < 2))):
        raise ValueError(
            f"feature {thin[0]} of {path} is a {geometries[thin[0]].geom_type}; "
            "all must be polygons"
        )
    points, rows = shapely.get_coordinates(geometries, return_index=True)
    if len(bad := rows[~np.isfinite(points).all(axis=1)]):
        raise ValueError(f"feature {bad[0]} of {path} has a coordinate that is not a finite number")
    return np.where(is_empty, shapely.Polygon(), geometries)


def _with_points_or_lines(geometries: NDArray[Any]) -> NDArray[Any]:
    parts, rows = shapely.get_parts(geometries, return_index=True)
    return np.unique(rows[shapely.get_dimensions(parts) < 2])
