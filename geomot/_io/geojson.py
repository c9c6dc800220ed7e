"""What geomot does with GeoJSON itself: it checks what GDAL read, and adds to what it wrote."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import shapely
from numpy.typing import NDArray

DEFAULT_SYSTEMS = ("EPSG:4326", "OGC:CRS84")  # What GeoJSON that names no system is in.
DOCUMENT_START = re.compile(r"[^\s\0\x1a\x1e]")  # RFC 8142 puts \x1e before each one.


def annotate_geojson(path: Path, columns: Mapping[str, NDArray[Any]], crs: Any) -> None:
    """Add a row of some columns of text to each feature of a file, and name its system."""
    collection = json.loads(path.read_text("utf-8"))
    features = collection.pop("features")
    for name, values in columns.items():
        for feature, value in zip(features, values, strict=True):
            feature["properties"][name] = value
    if (code := authority_code(crs)) and code not in DEFAULT_SYSTEMS:
        urn = "urn:ogc:def:crs:" + code.replace(":", "::")
        collection["crs"] = {"type": "name", "properties": {"name": urn}}
    content = json.dumps(collection | {"features": features}, ensure_ascii=False)
    path.write_text(content + "\n", "utf-8")


def authority_code(crs: Any) -> str | None:
    """Return a code such as EPSG:3035, which is all that GeoJSON can say of a system."""
    if crs is None:
        return None
    if not (code := crs.to_authority()):
        raise ValueError("GeoJSON cannot name the map's coordinate system; write a .gpkg")
    return ":".join(code)


def check_complete(path: Path, geometries: NDArray[Any]) -> None:
    """Refuse a file that has more features or positions than the geometries read from it.

    GDAL skips a malformed feature, polygon or hole without an error.
    """
    text = path.read_text("utf-8-sig", errors="replace")
    documents = _documents(text)
    # TopoJSON and Esri JSON have other layouts.
    if not documents or documents[0].get("type") in ("Topology", None):
        return
    features = [feature for each in documents for feature in each.get("features", [each])]
    if len(features) != len(geometries):
        raise ValueError(
            f"only {len(geometries)} of its {len(features)} features are valid; "
            'each must have "type": "Feature"'
        )
    for row, found in enumerate(shapely.get_num_coordinates(geometries)):
        if found < _n_positions(features[row]):
            raise ValueError(
                f"feature {row} has a malformed geometry; "
                "check its type, its brackets, and that all coordinates are numbers"
            )


def _documents(text: str) -> list[Any]:
    """Parse a document or a sequence of them. Return none for a dialect that only GDAL reads."""
    decoder = json.JSONDecoder(object_hook=_counted, strict=False)
    documents: list[Any] = []
    end = 0
    while start := DOCUMENT_START.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            if not documents or "features" in documents[-1]:
                break
            raise ValueError(f"it is cut short or damaged in line {error.lineno}") from None
        documents.append(document)
    return documents


def _counted(member: dict[str, Any]) -> dict[str, Any]:
    """Put a count in the place of coordinates as they are parsed, which saves their memory."""
    if "coordinates" in member:
        member["coordinates"] = _count(member["coordinates"])
    return member


def _count(coordinates: Any) -> int:
    if not isinstance(coordinates, list) or not coordinates:
        return 0
    return sum(map(_count, coordinates)) if isinstance(coordinates[0], list) else 1


def _n_positions(member: Any) -> int:
    if not isinstance(member, dict):
        return 0
    if "geometry" in member:
        return _n_positions(member["geometry"])
    return member.get("coordinates", 0) + sum(map(_n_positions, member.get("geometries", [])))
