"""Layers of features from GeoJSON, Shapefiles and GeoPackages.

GDAL is given copies under plain names. SQLite writes to a database even to read it, and pyogrio
takes a path with ! or ; for a URI.
"""

from __future__ import annotations

import os
import shutil
import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from geomot._base.extras import needs_extra
from geomot._io.geojson import check_complete
from geomot._io.geopackages import copy_geopackage
from geomot._io.reading import check_bytes, reading, unzip

if TYPE_CHECKING:
    import geopandas

SUFFIXES = (".geojson", ".gpkg", ".shp")
JSON_SUFFIXES = (".geojson", ".geojsonl", ".geojsons", ".geojsonseq", ".json", ".jsonl", ".ndjson")
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
# From the ESRI Shapefile Technical Description (1998), in bytes.
SHAPEFILE_HEADER = 100
INDEX_RECORD = 8
FILE_LENGTH = struct.Struct(">24xI")  # In the header of a .shp or .shx file, in 16-bit words.
DBF_HEADER = 32
DBF_SIZES = struct.Struct("<4xIHH")  # The number of rows, where they start, and their size.


def read_map(path: str | os.PathLike[str], *, layer: str | None = None) -> geopandas.GeoDataFrame:
    """Read a layer of a map as the commands do, without changing the file.

    A GeoPackage includes the edits that wait in its ``-wal`` file. It needs the extra ``geo``.

    Parameters
    ----------
    path : path
        GeoJSON, a Shapefile or a GeoPackage, or a zip archive of them.
    layer : str, optional
        Needed if several layers have geometry, or if an archive holds several maps. These go by
        their file names, without the suffix.

    Returns
    -------
    geopandas.GeoDataFrame
        All features, in the map's own coordinates.

    Raises
    ------
    ValueError
        If the file is damaged, or a part of a Shapefile is missing or cut short.

    Examples
    --------
    >>> import geomot as gm, pathlib, shapely, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "field.geojson")
    ...     _ = path.write_text(shapely.to_geojson(shapely.box(0, 0, 3, 2)))
    ...     gm.Region(gm.read_map(path).geometry).mass
    6.0
    """
    with needs_extra("geo", "a map"):
        import geopandas  # noqa: F401
        import pyogrio  # noqa: F401

    path = Path(path)
    with reading(path), TemporaryDirectory() as name:
        folder = Path(name)
        if path.suffix.lower() == ".zip":
            maps = _maps_in_archive(path, folder / "archive")
            if len(maps) > 1:
                stems = [each.stem for each in maps]
                chosen = maps[stems.index(_choose(stems, layer))]
                return _read_layer(chosen, folder, layer=None)
            return _read_layer(maps[0], folder, layer=layer)
        return _read_layer(path, folder, layer=layer)


def _maps_in_archive(path: Path, folder: Path) -> list[Path]:
    visible = [each for each in unzip(path, folder) if not each.name.startswith(".")]
    maps = sorted({each for each in visible if each.suffix.lower() in SUFFIXES})
    if not maps:
        raise ValueError("it holds no GeoJSON, Shapefile or GeoPackage")
    return maps


def _choose(names: list[str], layer: str | None) -> str:
    if not names:
        raise ValueError("it has no polygons")
    if layer is None and len(names) > 1:
        raise ValueError(f"it has the layers {', '.join(names)}; choose one with --layer")
    if layer is not None and names.count(layer) != 1:
        raise ValueError(f"layer is {layer!r}; it must name just one of {', '.join(names)}")
    return layer or names[0]


def _read_layer(path: Path, folder: Path, *, layer: str | None) -> geopandas.GeoDataFrame:
    import pyogrio

    copy = folder / f"map{path.suffix.lower()}"
    if copy.suffix == ".shp":
        _copy_shapefile(path, copy)
    elif copy.suffix == ".gpkg":
        copy_geopackage(path, copy)
    else:
        shutil.copyfile(path, copy)
    try:
        names = [name for name, geometry in pyogrio.list_layers(copy) if geometry is not None]
    except pyogrio.errors.DataSourceError as error:
        # GDAL names the copy, and goes on to advice about its drivers.
        raise ValueError(str(error).replace(str(copy), path.name).split(".; It might")[0]) from None
    # A layer without a name of its own goes by its file's.
    is_unnamed = names == [copy.stem] and copy.suffix != ".gpkg"
    chosen = _choose([path.stem] if is_unnamed else names, layer)
    features = pyogrio.read_dataframe(copy, layer=copy.stem if is_unnamed else chosen)
    if copy.suffix in JSON_SUFFIXES:
        check_complete(copy, features.geometry.to_numpy())
    return features


def _copy_shapefile(path: Path, copy: Path) -> None:
    """Copy all parts, and check that they are whole. GDAL would read as far as they go."""
    for part in path.parent.iterdir():
        if part.stem == path.stem and part.suffix.lower() in SHAPEFILE_PARTS:
            check_bytes(part.name, part.stat().st_size)
            shutil.copyfile(part, copy.with_suffix(part.suffix.lower()))

    _check_length(copy)
    n_shapes = (_check_length(copy.with_suffix(".shx")) - SHAPEFILE_HEADER) // INDEX_RECORD
    table = copy.with_suffix(".dbf")
    n_rows, start, row_size = DBF_SIZES.unpack_from(_header(table, DBF_HEADER))
    _check_holds(table, start + n_rows * row_size)
    if n_shapes != n_rows:
        raise ValueError(
            f"it has {n_shapes} shapes, but its .dbf file has {n_rows} rows; export it again"
        )
    system = copy.with_suffix(".prj")
    if system.exists() and system.read_bytes().strip() and not _has_system(copy):
        raise ValueError("its .prj file is damaged; restore it, or delete it and give --crs")


def _has_system(copy: Path) -> bool:
    import pyogrio

    try:
        return pyogrio.read_info(copy)["crs"] is not None
    except pyogrio.errors.CRSError:
        return False


def _check_length(part: Path) -> int:
    """Return the size that a .shp or .shx file states, if it is that long."""
    size: int = 2 * FILE_LENGTH.unpack_from(_header(part, SHAPEFILE_HEADER))[0]
    _check_holds(part, size)
    return size


def _header(part: Path, size: int) -> bytes:
    if not part.exists():
        raise ValueError(f"its {part.suffix} file is missing; keep all parts in one folder")
    _check_holds(part, size)
    with part.open("rb") as file:
        return file.read(size)


def _check_holds(part: Path, size: int) -> None:
    if (found := part.stat().st_size) < size:
        raise ValueError(f"its {part.suffix} file is cut short, at {found} of {size} bytes")
