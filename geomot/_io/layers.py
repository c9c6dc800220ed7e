"""Polygons with fields to GeoJSON and GeoPackages."""

import json
import shutil
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import pyogrio
import shapely
from numpy.typing import NDArray

from geomot._base.files import replacing
from geomot._io.geopackages import copy_other_layers, list_tables

WRITTEN = (".geojson", ".gpkg")
PART = "part"  # The field that numbers the polygons, and marks a layer as a result.
RESERVED = ("fid", "geom", "geometry")
EPOCH = "1970-01-01T00:00:00.000Z"
# GDAL would otherwise turn text such as [1] into JSON, and store the name of the draft.
GEOJSON_OPTIONS = {"AUTODETECT_JSON_STRINGS": "NO", "WRITE_NAME": "NO"}


def check_layer(path: Path, crs: Any) -> list[str]:
    """Refuse in advance what `write_layer` would, and return the tables that it would keep."""
    if path.suffix.lower() == ".geojson":
        _authority(crs)
        return []
    with TemporaryDirectory() as folder:
        return copy_other_layers(path, Path(folder, "map.gpkg"), path.stem, PART)


def write_layer(
    path: Path, polygons: NDArray[Any], fields: Mapping[str, Any], text: Any, crs: Any
) -> None:
    """Write numbered polygons with their fields, after the columns of the DataFrame `text`.

    Outer rings run anticlockwise, as in RFC 7946. In a GeoPackage, the layer is named as the file
    is, and other layers stay.
    """
    fields = {PART: range(len(polygons)), **fields}
    features = geopandas.GeoDataFrame(
        _renamed(text, fields) | fields, geometry=shapely.orient_polygons(polygons)
    )
    # pyogrio takes a path with ! or ; for a URI, and warns of a missing coordinate system.
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        draft = Path(folder, f"map{path.suffix.lower()}")
        if draft.suffix == ".geojson":
            features.crs = _authority(crs)
            pyogrio.write_dataframe(features, draft, layer_options=GEOJSON_OPTIONS)
        else:
            features.crs = crs
            others = copy_other_layers(path, draft, path.stem, PART)
            with _fixed_date():
                pyogrio.write_dataframe(features, draft, layer=path.stem)
            # pyogrio starts afresh where it cannot open a file for update.
            if not {*others} <= {*list_tables(draft)}:
                raise ValueError(
                    f"{path} is no GeoPackage that takes a layer; write to another file"
                )
        with replacing(path) as scratch:
            shutil.copyfile(draft, scratch)


def annotate_geojson(path: Path, text: Any, crs: Any) -> None:
    """Add a row of the DataFrame `text` to each feature of a file, and name its system."""
    collection = json.loads(path.read_text("utf-8"))
    features = collection.pop("features")
    for name, values in _renamed(text, features[0]["properties"]).items():
        for feature, value in zip(features, values, strict=True):
            feature["properties"][name] = value
    if (code := _authority(crs)) and code not in ("EPSG:4326", "OGC:CRS84"):
        urn = "urn:ogc:def:crs:" + code.replace(":", "::")
        collection["crs"] = {"type": "name", "properties": {"name": urn}}
    content = json.dumps(collection | {"features": features}, ensure_ascii=False)
    path.write_text(content + "\n", "utf-8")


def _authority(crs: Any) -> str | None:
    """Return a code such as EPSG:3035, which is all that GeoJSON can say of a system."""
    if crs is None:
        return None
    if not (code := crs.to_authority()):
        raise ValueError("GeoJSON cannot name the map's coordinate system; write a .gpkg")
    return ":".join(code)


def _renamed(text: Any, fields: Collection[str]) -> dict[str, NDArray[Any]]:
    """Return the columns of text, with input_ before a title that is taken in any case."""
    taken = {*fields, *RESERVED}
    columns = {}
    for title in text:
        name = title
        while name.lower() in taken:
            name = f"input_{name}"
        taken.add(name.lower())
        columns[name] = text[title].to_numpy(dtype=object)
    return columns


@contextmanager
def _fixed_date() -> Iterator[None]:
    """Keep the time of day out of a GeoPackage, so that each run writes the same bytes."""
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": EPOCH})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})
