"""Writes cells in the formats that other programs read."""

import html
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.validation import as_numbers, refuse_entries

Fields = Mapping[str, NDArray[Any]]  # A number for each row.

CELL_FIELDS = ("cell", "volume", "mass", "weight")  # What every saved cell has.
RESERVED_FIELDS = ("fid", "geom", "geometry")  # GIS programs give these a meaning of their own.
# Multiples of the reciprocals of the golden ratio and the plastic number spread evenly modulo 1.
HUE_STEP = 0.6180339887498949
LIGHTNESS_STEP = 0.7548776662466927
LEAST_LIGHTNESS = 0.66
LIGHTNESS_RANGE = 0.14
CHROMA = 0.19  # With the greatest lightness, a channel stays under 1.
SVG_SIDE = 1000  # A picture's longer side. Viewers use single precision, so it is rescaled.
SVG_DECIMALS = 4
# Outlines are this wide over the root of the number of cells, up to a limit.
STROKE_SCALE = 10
WIDEST_STROKE = 0.5


def as_fields(fields: Mapping[str, ArrayLike], count: int) -> Fields:
    """Check a user's numbers for `count` cells. Integers stay integers."""
    checked = {}
    for name, given in fields.items():
        if not (isinstance(name, str) and name and name.isprintable()) or name in CELL_FIELDS:
            raise ValueError(
                f"fields has the name {name!r}; it must be printable text, "
                f"and none of {', '.join(CELL_FIELDS)}"
            )
        label = f"fields[{name!r}]"
        values = as_numbers(label, given)
        if values.shape != (count,):
            raise ValueError(f"{label} has shape {values.shape}; it must have shape ({count},)")
        refuse_entries(label, values, ~np.isfinite(values), "it must be finite")
        checked[name] = values if values.dtype.kind in "iu" else values.astype(float)
    return checked


def renamed_columns(columns: Any, fields: Collection[str]) -> dict[str, NDArray[Any]]:
    """Return a user's columns, with input_ before a title that a field has, in any case."""
    taken = {*fields, *RESERVED_FIELDS}
    renamed = {}
    for title in columns:
        name = title
        while name.lower() in taken:
            name = f"input_{name}"
        taken.add(name.lower())
        renamed[name] = np.asarray(columns[title])
    return renamed


def cell_colours(rows: Indices) -> Floats:
    """Return soft RGB colours, from 0 to 1, that differ between rows that are close in number."""
    hues = rows * HUE_STEP % 1
    lightness = LEAST_LIGHTNESS + LIGHTNESS_RANGE * (rows * LIGHTNESS_STEP % 1)
    phases = hues[:, None] - np.arange(3) / 3
    return lightness[:, None] + CHROMA * np.cos(2 * np.pi * phases)


def cell_bytes(rows: Indices) -> NDArray[np.uint8]:
    """Return `cell_colours` from 0 to 255."""
    return (255 * cell_colours(rows)).astype(np.uint8)


def write_geojson(path: Path, polygons: NDArray[Any], fields: Fields) -> None:
    """Write one feature for each row, with outer rings anticlockwise as RFC 7946 asks."""
    import shapely

    texts = shapely.to_geojson(shapely.orient_polygons(polygons))
    texts[shapely.is_empty(polygons)] = '{"type":"Polygon","coordinates":[]}'
    features = []
    names = ("cell", *fields)
    columns = [values.tolist() for values in fields.values()]
    for text, *numbers in zip(texts, range(len(texts)), *columns, strict=True):
        properties = json.dumps(dict(zip(names, numbers, strict=True)))
        features.append(f'{{"type":"Feature","properties":{properties},"geometry":{text}}}')
    body = ",\n".join(features)
    collection = f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n'
    path.write_text(collection, encoding="utf-8", newline="\n")


def write_svg(path: Path, polygons: NDArray[Any]) -> None:
    """Write a group for each row."""
    import shapely

    left, bottom, right, top = np.nan_to_num(shapely.total_bounds(polygons))
    scale = SVG_SIDE / (max(right - left, top - bottom) or 1.0)
    drawn = shapely.transform(
        polygons, lambda xy: ((xy - [left, top]) * [scale, -scale]).round(SVG_DECIMALS)
    )
    stroke = min(WIDEST_STROKE, STROKE_SCALE / np.sqrt(len(polygons)))
    colours = cell_bytes(np.arange(len(polygons)))
    groups = [
        f'<g id="cell-{row}">{polygon.svg(stroke, "#" + colour.tobytes().hex(), 1)}</g>'
        for row, (polygon, colour) in enumerate(zip(drawn, colours, strict=True))
    ]
    box = f"0 0 {(right - left) * scale:.4f} {(top - bottom) * scale:.4f}"
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">', *groups, "</svg>\n"]
    path.write_text("\n".join(lines), encoding="utf-8", newline="\n")


def write_vtu(
    path: Path,
    vertices: Floats,
    items: list[Any],
    *,
    rank: int,
    sizes: Indices,
    fields: Mapping[str, NDArray[Any]],
) -> None:
    """Write an unstructured grid.

    Parameters
    ----------
    vertices : ndarray, shape (n, 3)
    items : list
        The vertex numbers of each line or polygon, or a list of polygons for each polyhedron.
    rank : int
        The dimension of the items.
    sizes : ndarray of int
        How many distinct vertices each item has.
    fields : mapping
        Arrays with a number for each item.
    """
    import meshio

    # meshio wants blocks of one size, and reads polyhedra back rightly only in ascending order.
    blocks = {size: np.flatnonzero(sizes == size) for size in np.unique(sizes)}
    kind = {1: "line", 2: "polygon", 3: "polyhedron{}"}[rank]
    cells = [(kind.format(size), [items[k] for k in block]) for size, block in blocks.items()]
    data = {
        as_xml_attribute(name): [values[block] for block in blocks.values()]
        for name, values in fields.items()
    }
    meshio.write(path, meshio.Mesh(vertices, cells, cell_data=data), "vtu")


def as_xml_attribute(name: str) -> str:
    """Escape a name for XML. meshio writes it as it is, in the locale's encoding."""
    return html.escape(name).encode("ascii", "xmlcharrefreplace").decode()
