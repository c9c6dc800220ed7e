"""Polygons with fields to GeoJSON and GeoPackages."""

import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import shapely
from numpy.typing import NDArray

from geomot._base.extras import needs_extra
from geomot._base.files import replacing
from geomot._io.cell_writers import renamed_columns
from geomot._io.geojson import authority_code
from geomot._io.geopackages import copy_other_layers, list_tables

with needs_extra("geo", "a map"):
    import geopandas
    import pyogrio

LAYER_SUFFIXES = (".geojson", ".gpkg")
PART = "part"  # The field that numbers the polygons, and marks a layer as a result.
EPOCH = "1970-01-01T00:00:00.000Z"
# GDAL would otherwise turn text such as [1] into JSON, and store the name of the draft.
GEOJSON_OPTIONS = {"AUTODETECT_JSON_STRINGS": "NO", "WRITE_NAME": "NO"}


def check_layer(path: Path, crs: Any) -> list[str]:
    """Refuse in advance what `write_layer` would, and return the tables that it would keep."""
    if path.suffix.lower() == ".geojson":
        authority_code(crs)
        return []
    with TemporaryDirectory() as folder:
        return copy_other_layers(path, Path(folder, "map.gpkg"), layer=path.stem, key=PART)


def write_layer(
    path: Path, polygons: NDArray[Any], fields: Mapping[str, Any], text: Any, crs: Any
) -> None:
    """Write numbered polygons with their fields, after the columns of the DataFrame `text`.

    Outer rings run anticlockwise, as in RFC 7946. In a GeoPackage, the layer is named as the file
    is, and other layers stay.
    """
    fields = {PART: range(len(polygons)), **fields}
    features = geopandas.GeoDataFrame(
        renamed_columns(text, fields) | fields, geometry=shapely.orient_polygons(polygons)
    )
    # pyogrio takes a path with ! or ; for a URI, and warns of a missing coordinate system.
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        draft = Path(folder, f"map{path.suffix.lower()}")
        if draft.suffix == ".geojson":
            features.crs = authority_code(crs)
            pyogrio.write_dataframe(features, draft, layer_options=GEOJSON_OPTIONS)
        else:
            features.crs = crs
            others = copy_other_layers(path, draft, layer=path.stem, key=PART)
            with _fixed_date():
                pyogrio.write_dataframe(features, draft, layer=path.stem)
            # pyogrio starts afresh where it cannot open a file for update.
            if not {*others} <= {*list_tables(draft)}:
                raise ValueError(
                    f"{path} is no GeoPackage that takes a layer; write to another file"
                )
        with replacing(path) as scratch:
            shutil.copyfile(draft, scratch)


@contextmanager
def _fixed_date() -> Iterator[None]:
    """Keep the time of day out of a GeoPackage, so that each run writes the same bytes."""
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": EPOCH})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})
