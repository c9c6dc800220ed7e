"""Writes surfaces with labels and data, for finite-element programs: Gmsh, Medit and VTK."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, row_codes
from geomot._io.cell_writers import as_xml_attribute
from geomot._io.surfaces import ENTITY, PHYSICAL, REFERENCE, Attributes, FileSurface
from geomot._io.words import format_rows


class _Cells(NamedTuple):
    """Lines or triangles. Gmsh numbers these two kinds of element as their dimensions."""

    dim: int
    nodes: Indices  # Counted from 1.
    entities: Indices
    groups: Indices  # A row for each element, filled up with zeros.


def write_medit(path: Path, surface: FileSurface) -> None:
    """Write a Medit file, with the references of vertices, lines and faces."""
    text = ["MeshVersionFormatted 2\nDimension 3\n"]
    for title, template, rows, table in (
        ("Vertices", "%r %r %r %d\n", surface.vertices, surface.vertex_attributes),
        ("Edges", "%d %d %d\n", surface.lines + 1, surface.line_attributes),
        ("Triangles", "%d %d %d %d\n", surface.faces + 1, surface.face_attributes),
    ):
        if len(rows):
            references = table.get(REFERENCE, np.zeros(len(rows), dtype=int))
            text += [f"{title}\n{len(rows)}\n", format_rows(template, np.c_[rows, references])]
    path.write_text("".join(text) + "End\n", encoding="ascii", newline="\n")


def write_surface_vtu(path: Path, surface: FileSurface) -> None:
    """Write an unstructured grid of triangles, with all attributes."""
    import meshio

    def arrays(table: Attributes) -> Attributes:
        flat = {k: v.reshape(len(v), -1) if v.ndim > 2 else v for k, v in table.items()}
        return {as_xml_attribute(name): values for name, values in flat.items()}

    cell_data = {name: [values] for name, values in arrays(surface.face_attributes).items()}
    cells = [("triangle", surface.faces)]
    mesh = meshio.Mesh(surface.vertices, cells, arrays(surface.vertex_attributes), cell_data)
    meshio.write(path, mesh, "vtu")


def write_gmsh(path: Path, surface: FileSurface) -> None:
    """Write version 2.2, which most programs read, or 4.1 if an element is in several groups."""
    kinds = [
        (1, surface.lines, surface.line_attributes),
        (2, surface.faces, surface.face_attributes),
    ]
    cells = [_with_entities(*kind) for kind in kinds if len(kind[1])]
    names = [
        # A name ends at its first quote or line end.
        '{} {} "{}"\n'.format(dim, tag, " ".join(name.replace('"', "'").splitlines()))
        for dim, table in ((1, surface.line_names), (2, surface.label_names))
        for tag, name in sorted(table.items())
    ]
    overlaps = any(each.groups[:, 1:].any() for each in cells)
    sections = {"MeshFormat": "4.1 0 8\n" if overlaps else "2.2 0 8\n"}
    if names:
        sections["PhysicalNames"] = f"{len(names)}\n" + "".join(names)
    sections |= (_version_4 if overlaps else _version_2)(surface.vertices, cells)
    text = "".join(f"${name}\n{body}$End{name}\n" for name, body in sections.items())
    path.write_text(text, encoding="utf-8", newline="\n")


def _with_entities(dim: int, nodes: Indices, table: Attributes) -> _Cells:
    """Groups are made of whole entities, so those are renumbered if a group divides one."""
    nothing = np.zeros(len(nodes), dtype=int)
    columns = [table[name] for name in sorted(table) if name.startswith(PHYSICAL)]
    groups = np.column_stack(columns or [nothing]).astype(np.int64)
    entities: Indices = table.get(ENTITY, nothing).astype(np.int64)
    pieces = row_codes(entities, *groups.T) + 1
    if entities.min() < 1 or pieces.max() > len(np.unique(entities)):
        entities = pieces
    return _Cells(dim, nodes + 1, entities, groups)


def _version_2(vertices: Floats, cells: list[_Cells]) -> dict[str, str]:
    elements = ""
    count = 0
    for dim, nodes, entities, groups in cells:
        numbers = count + 1 + np.arange(len(nodes))
        template = f"%d {dim} 2 %d %d{' %d' * (dim + 1)}\n"
        elements += format_rows(template, np.c_[numbers, groups[:, 0], entities, nodes])
        count += len(nodes)
    points = format_rows("%d %r %r %r\n", np.c_[1 + np.arange(len(vertices)), vertices])
    return {"Nodes": f"{len(vertices)}\n{points}", "Elements": f"{count}\n{elements}"}


def _version_4(vertices: Floats, cells: list[_Cells]) -> dict[str, str]:
    counts = [0, 0, 0, 0]
    described = []
    blocks = []
    count = 0
    for dim, nodes, entities, groups in cells:
        for entity in np.unique(entities):
            rows = np.flatnonzero(entities == entity)
            corners = vertices[nodes[rows].ravel() - 1]
            box = np.r_[corners.min(axis=0), corners.max(axis=0)].tolist()
            tags = [tag for tag in groups[rows[0]].tolist() if tag]
            described.append(" ".join(map(str, [entity, *box, len(tags), *tags, 0])) + "\n")
            table = np.c_[count + 1 + np.arange(len(rows)), nodes[rows]]
            heading = f"{dim} {entity} {dim} {len(rows)}\n"
            blocks.append(heading + format_rows(f"%d{' %d' * (dim + 1)}\n", table))
            counts[dim] += 1
            count += len(rows)
    n = len(vertices)
    numbers = format_rows("%d\n", 1 + np.arange(n))
    heading = f"1 {n} 1 {n}\n2 {cells[-1].entities.min()} 0 {n}\n"  # All are listed on one surface.
    return {
        "Entities": " ".join(map(str, counts)) + "\n" + "".join(described),
        "Nodes": heading + numbers + format_rows("%r %r %r\n", vertices),
        "Elements": f"{len(blocks)} {count} 1 {count}\n" + "".join(blocks),
    }
