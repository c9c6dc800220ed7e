"""GDAL skips a malformed feature, polygon or hole of GeoJSON, so what it read is counted."""

import json
from pathlib import Path
from typing import Any

import shapely
from numpy.typing import NDArray


def check_complete(path: Path, geometries: NDArray[Any]) -> None:
    """Refuse a file that has more features or positions than the geometries read from it."""
    text = path.read_text("utf-8-sig", errors="replace")
    try:
        document = json.loads(text, object_hook=_counted, strict=False)
    except json.JSONDecodeError:  # GDAL has read it, so it is a sequence of documents.
        return
    if document.get("type") in ("Topology", None):  # TopoJSON and Esri JSON have other layouts.
        return
    features = document.get("features", [document])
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
