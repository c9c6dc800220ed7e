"""Writes triangle meshes. The same mesh always gives the same bytes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.files import replacing
from geomot._io.label_writers import write_gmsh, write_medit, write_surface_vtu
from geomot._io.precision import SINGLE_PRECISION, rounding
from geomot._io.surfaces import COLOUR, Attributes, FileSurface
from geomot._io.texture_writers import vertex_lines, write_glb, write_textured_obj
from geomot._io.words import format_rows

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb", ".msh", ".vtu", ".mesh")
CHANNELS = ("red", "green", "blue", "alpha")
PLY_TYPES = {"uint8": "uchar", "int32": "int", "float64": "double"}
PLY_RESERVED = ("x", "y", "z", "vertex_indices", *CHANNELS)
MOST_ROUNDING = 0.01  # How far single precision may move a vertex, in median edges.

Colours = NDArray[np.uint8]


def write_mesh(path: Path, surface: FileSurface) -> None:
    """Write a surface that is `cut_down` to a format, unless that would spoil its faces."""
    suffix = path.suffix.lower()
    vertices = surface.vertices
    faces = surface.faces
    colours = surface.vertex_attributes.get(COLOUR)
    face_colours = surface.face_attributes.get(COLOUR)
    if suffix in SINGLE_PRECISION:
        lengths = np.linalg.norm(vertices[faces] - vertices[np.roll(faces, 1, axis=1)], axis=2)
        if rounding(vertices) > MOST_ROUNDING * np.median(lengths):
            raise ValueError(
                f"{path} has too few digits for a mesh so far from the origin; write a .ply or .obj"
            )
    with replacing(path) as scratch:
        match suffix:
            case ".ply":
                fields = _as_properties(surface.vertex_attributes)
                face_fields = _as_properties(surface.face_attributes)
                write_ply(scratch, vertices, faces, fields=fields, face_fields=face_fields)
            case ".obj":
                write_textured_obj(scratch, surface, path)
            case ".off":
                write_off(scratch, vertices, faces, colours=colours, face_colours=face_colours)
            case ".glb":
                write_glb(scratch, surface)
            case ".msh":
                write_gmsh(scratch, surface)
            case ".mesh":
                write_medit(scratch, surface)
            case ".vtu":
                write_surface_vtu(scratch, surface)
            case _:
                surface.to_trimesh().export(scratch, file_type="stl")


def _as_properties(table: Attributes) -> Attributes:
    """Return a column for each component of each attribute, with a name and a type of PLY's."""
    columns = dict(zip(CHANNELS, table[COLOUR].T, strict=True)) if COLOUR in table else {}
    for title, values in table.items():
        if title == COLOUR:
            continue
        is_int32 = values.dtype.kind != "f" and (values.astype(np.int32) == values).all()
        components = values.astype(np.int32 if is_int32 else float).reshape(len(values), -1).T
        for k, column in enumerate(components):
            name = re.sub(r"[^!-~]", "_", title) + f"_{k}" * (len(components) > 1)
            while not name or name in columns or name in PLY_RESERVED:
                name = f"input_{name}"
            columns[name] = column
    return columns


def write_ply(
    path: Path,
    vertices: Floats,
    faces: Indices,
    *,
    colours: Colours | None = None,
    fields: Mapping[str, NDArray[Any]] | None = None,
    face_fields: Mapping[str, NDArray[Any]] | None = None,
) -> None:
    """Write PLY in double precision, with RGB or RGBA on vertices, and other numbers.

    It is binary unless there are `face_fields`, which meshio can read only from text.
    """
    columns: dict[str, NDArray[Any]] = dict(zip("xyz", vertices.T, strict=True))
    if colours is not None:
        columns.update(zip(CHANNELS, colours.T, strict=False))
    columns.update(fields or {})
    on_faces = face_fields or {}

    def declared(table: Mapping[str, NDArray[Any]]) -> list[str]:
        return [f"property {PLY_TYPES[values.dtype.name]} {name}" for name, values in table.items()]

    header = [
        "ply",
        f"format {'ascii' if on_faces else 'binary_little_endian'} 1.0",
        f"element vertex {len(vertices)}",
        *declared(columns),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        *declared(on_faces),
        "end_header\n",
    ]
    sizes = np.full(len(faces), 3, dtype=np.uint8)
    tables = [list(columns.values()), [sizes, *faces.astype(np.int32).T, *on_faces.values()]]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        file.writelines(map(_as_text if on_faces else _as_records, tables))


def _as_text(columns: list[NDArray[Any]]) -> bytes:
    template = " ".join("%r" if each.dtype.kind == "f" else "%d" for each in columns) + "\n"
    return format_rows(template, np.column_stack(columns)).encode()


def _as_records(columns: list[NDArray[Any]]) -> bytes:
    return np.rec.fromarrays([x.astype(x.dtype.newbyteorder("<")) for x in columns]).tobytes()


def write_obj(
    path: Path, vertices: Floats, objects: Mapping[str, Indices], *, colours: Colours | None = None
) -> None:
    """Write named sets of triangles with every digit of their vertices."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(vertex_lines(vertices, colours))
        for name, faces in objects.items():
            file.write(f"o {name}\n" + format_rows("f %d %d %d\n", faces + 1))


def write_off(
    path: Path,
    vertices: Floats,
    faces: Indices,
    *,
    colours: Colours | None,
    face_colours: Colours | None,
) -> None:
    """Write OFF, or with RGBA colours COFF, with every digit of the vertices."""
    counts = f"{len(vertices)} {len(faces)} 0\n"
    with path.open("w", encoding="ascii", newline="\n") as file:
        if colours is None:
            file.write("OFF\n" + counts + format_rows("%r %r %r\n", vertices))
        else:
            file.write(
                "COFF\n" + counts + format_rows("%r %r %r %d %d %d %d\n", np.c_[vertices, colours])
            )
        if face_colours is None:
            file.write(format_rows("3 %d %d %d\n", faces))
        else:
            file.write(format_rows("3 %d %d %d %d %d %d %d\n", np.c_[faces, face_colours]))
