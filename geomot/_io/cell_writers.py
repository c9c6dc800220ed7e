"""Writes cells in the formats that other programs read."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices

Fields = Mapping[str, Floats]  # A number for each row.


def cell_colours(rows: Indices) -> Floats:
    """Return soft RGB colours, from 0 to 1, that differ between rows that are close in number."""
    hues = rows * 0.6180339887498949 % 1
    lightness = 0.66 + 0.14 * (rows * 0.7548776662466927 % 1)
    return lightness[:, None] + 0.19 * np.cos(2 * np.pi * (hues[:, None] - np.arange(3) / 3))


def cell_bytes(rows: Indices) -> NDArray[np.uint8]:
    """Return `cell_colours` from 0 to 255."""
    return (255 * cell_colours(rows)).astype(np.uint8)


def write_geojson(path: Path, polygons: NDArray[Any], fields: Fields) -> None:
    """Write one feature for each row, with outer rings anticlockwise as RFC 7946 asks."""
    import shapely

    texts = shapely.to_geojson(shapely.orient_polygons(polygons))
    texts[shapely.is_empty(polygons)] = '{"type":"Polygon","coordinates":[]}'
    features = []
    for row, text in enumerate(texts):
        properties = json.dumps({"cell": row} | {name: x[row] for name, x in fields.items()})
        features.append(f'{{"type":"Feature","properties":{properties},"geometry":{text}}}')
    body = ",\n".join(features)
    collection = f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n'
    path.write_text(collection, encoding="utf-8", newline="\n")


def write_svg(path: Path, polygons: NDArray[Any]) -> None:
    """Write a group for each row. The picture's longer side is 1000, since viewers use floats."""
    import shapely

    left, bottom, right, top = np.nan_to_num(shapely.total_bounds(polygons))
    scale = 1000 / (max(right - left, top - bottom) or 1.0)
    drawn = shapely.transform(polygons, lambda xy: ((xy - [left, top]) * [scale, -scale]).round(4))
    stroke = min(0.5, 10 / np.sqrt(len(polygons)))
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
    data = {name: [values[block] for block in blocks.values()] for name, values in fields.items()}
    meshio.write(path, meshio.Mesh(vertices, cells, cell_data=data), "vtu")
