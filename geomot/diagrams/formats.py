"""Writes cells in the formats that other programs read."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot.arrays import Floats, Indices, in_space
from geomot.diagrams.mesh import CellMesh

Fields = Mapping[str, Floats]  # A number for each row.


def cell_colours(rows: Indices) -> Floats:
    """Return soft RGB colours, from 0 to 1, that differ between rows that are close in number."""
    hues = rows * 0.6180339887498949 % 1
    lightness = 0.66 + 0.14 * (rows * 0.7548776662466927 % 1)
    return lightness[:, None] + 0.19 * np.cos(2 * np.pi * (hues[:, None] - np.arange(3) / 3))


def write_geojson(path: Path, polygons: NDArray[Any], fields: Fields) -> None:
    """Write one feature for each row, with anticlockwise outer rings."""
    import shapely

    texts = shapely.to_geojson(shapely.orient_polygons(polygons))
    texts[shapely.is_empty(polygons)] = '{"type":"Polygon","coordinates":[]}'
    features = []
    for row, text in enumerate(texts):
        properties = json.dumps({"cell": row} | {name: x[row] for name, x in fields.items()})
        features.append(f'{{"type":"Feature","properties":{properties},"geometry":{text}}}')
    body = ",\n".join(features)
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n', encoding="utf-8")


def write_svg(path: Path, polygons: NDArray[Any]) -> None:
    """Write a group for each row. The picture's longer side is 1000, since viewers use floats."""
    import shapely

    left, bottom, right, top = np.nan_to_num(shapely.total_bounds(polygons))
    scale = 1000 / (max(right - left, top - bottom) or 1.0)
    drawn = shapely.transform(polygons, lambda xy: ((xy - [left, top]) * [scale, -scale]).round(4))
    stroke = min(0.5, 10 / np.sqrt(len(polygons)))
    colours = (255 * cell_colours(np.arange(len(polygons)))).astype(np.uint8)
    groups = [
        f'<g id="cell-{row}">{polygon.svg(stroke, "#" + colour.tobytes().hex(), 1)}</g>'
        for row, (polygon, colour) in enumerate(zip(drawn, colours, strict=True))
    ]
    box = f"0 0 {(right - left) * scale:.4f} {(top - bottom) * scale:.4f}"
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">', *groups, "</svg>\n"]
    path.write_text("\n".join(lines), encoding="utf-8")


def write_vtu(path: Path, mesh: CellMesh, rank: int, fields: Fields) -> None:
    """Write polygons, or a polyhedron for each part of a cell, with the fields of their rows."""
    import meshio

    items: list[Any] = mesh.polygons
    rows, sizes = mesh.cells, mesh.sizes
    if rank == 3:
        firsts = np.flatnonzero(np.diff(mesh.parts, prepend=-1))
        items = [items[a:b] for a, b in zip(firsts, [*firsts[1:], len(items)], strict=True)]
        parts = replace(mesh.separated(), cells=mesh.parts).vertex_cells
        rows, sizes = rows[firsts], np.bincount(parts)[mesh.parts[firsts]]

    # meshio wants blocks of one size, and reads polyhedra back rightly only in ascending order.
    blocks = {size: np.flatnonzero(sizes == size) for size in np.unique(sizes)}
    kind = {1: "line", 2: "polygon", 3: "polyhedron{}"}[rank]
    cells = [(kind.format(size), [items[k] for k in block]) for size, block in blocks.items()]
    columns = {"cell": rows} | {name: values[rows] for name, values in fields.items()}
    data = {name: [values[block] for block in blocks.values()] for name, values in columns.items()}
    meshio.write(path, meshio.Mesh(in_space(mesh.vertices), cells, cell_data=data), "vtu")


def write_ply(path: Path, mesh: CellMesh) -> None:
    """Write triangles in double precision. A cell has its own vertices, with row and colour."""
    import meshio

    apart = mesh.separated()
    rows = apart.vertex_cells
    colours = (255 * cell_colours(rows)).astype(np.uint8).T
    data = dict(zip(("red", "green", "blue"), colours, strict=True)) | {"cell": rows}
    triangles = [("triangle", apart.triangles[0].astype(np.int32))]
    meshio.write(path, meshio.Mesh(in_space(apart.vertices), triangles, point_data=data), "ply")


def write_obj(path: Path, mesh: CellMesh) -> None:
    """Write an object named ``cell_<row>`` for each cell."""
    apart = mesh.separated()
    faces, polygons = apart.triangles
    rows, starts = np.unique(apart.cells[polygons], return_index=True)
    with path.open("w", encoding="ascii") as file:
        file.write(_lines("v %r %r %r\n", in_space(apart.vertices)))
        for row, own in zip(rows, np.split(faces + 1, starts[1:]), strict=True):
            file.write(f"o cell_{row}\n" + _lines("f %d %d %d\n", own))


def _lines(template: str, table: NDArray[Any]) -> str:
    return template * len(table) % tuple(table.ravel().tolist())
