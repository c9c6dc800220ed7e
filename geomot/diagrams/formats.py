"""Lays cells out as the plain arrays that the writers of files take."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geomot._base.arrays import in_space
from geomot._io.cell_writers import Fields, cell_bytes, write_vtu
from geomot._io.mesh_writers import write_obj, write_ply
from geomot.diagrams.mesh import CellMesh


def save_vtu(path: Path, mesh: CellMesh, rank: int, fields: Fields) -> None:
    """Write polygons, or a polyhedron for each part of a cell, with the fields of their rows."""
    items: list[Any] = mesh.polygons
    rows = mesh.cells
    sizes = mesh.sizes
    if rank == 3:
        firsts = np.flatnonzero(np.diff(mesh.parts, prepend=-1))
        items = [items[a:b] for a, b in zip(firsts, [*firsts[1:], len(items)], strict=True)]
        vertex_parts = replace(mesh.separated(), cells=mesh.parts).vertex_cells
        rows = rows[firsts]
        sizes = np.bincount(vertex_parts)[mesh.parts[firsts]]
    columns = {"cell": rows} | {name: values[rows] for name, values in fields.items()}
    write_vtu(path, in_space(mesh.vertices), items, rank=rank, sizes=sizes, fields=columns)


def save_ply(path: Path, mesh: CellMesh) -> None:
    """Write triangles. A cell has its own vertices, with its row and colour."""
    apart = mesh.separated()
    rows = apart.vertex_cells
    faces, _ = apart.triangles
    write_ply(
        path, in_space(apart.vertices), faces, colours=cell_bytes(rows), fields={"cell": rows}
    )


def save_obj(path: Path, mesh: CellMesh) -> None:
    """Write an object named ``cell_<row>`` for each cell."""
    apart = mesh.separated()
    faces, polygons = apart.triangles
    rows, starts = np.unique(apart.cells[polygons], return_index=True)
    objects = zip((f"cell_{row}" for row in rows), np.split(faces, starts[1:]), strict=True)
    write_obj(path, in_space(apart.vertices), dict(objects))
