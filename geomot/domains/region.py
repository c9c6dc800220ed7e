"""Polygons with holes and parts, each with a mass of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats
from geomot._base.validation import LONGEST, as_vector, check_amounts, refuse_entries
from geomot._engine import Density, Frame
from geomot._engine.regions import PolygonDensity
from geomot._mesh.polygons import areal
from geomot.domains.base import Domain


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Region(Domain):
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
            amounts = as_vector("masses", np.atleast_1d(masses), len(mended))
            is_lost = (check_amounts("masses", amounts) > 0) & (areas == 0)
            refuse_entries("masses", amounts, is_lost, "its polygon has no area")
        self._set(polygons=mended, masses=amounts)

    @property
    def dim(self) -> int:
        """Always 2."""
        return 2

    @property
    def outline(self) -> Any:
        """The union of the polygons, as a shapely geometry."""
        return self._density.outline

    def _make_density(self) -> Density:
        frame = Frame.around(shapely.total_bounds(self.polygons).reshape(2, 2))
        return PolygonDensity(self.polygons, self.masses, frame)

    def __repr__(self) -> str:
        return f"Region({len(self.polygons)} polygons, mass={self.mass:.6g})"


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
