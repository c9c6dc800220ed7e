"""Writes triangle meshes. The same mesh always gives the same bytes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices
from geomot._base.files import replacing

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb")
CHANNELS = ("red", "green", "blue", "alpha")
PLY_TYPES = {"uint8": "uchar", "int32": "int", "float64": "double"}
MOST_ROUNDING = 0.01  # How far single precision may move a vertex, in median edges.

Colours = NDArray[np.uint8]


def write_mesh(path: Path, mesh: Any) -> None:
    """Write a Trimesh with its vertex colours, or refuse a format that would spoil its faces."""
    suffix = path.suffix.lower()
    vertices = np.asarray(mesh.vertices)
    faces = np.asarray(mesh.faces)
    colours = np.asarray(mesh.visual.vertex_colors) if mesh.visual.kind == "vertex" else None
    if suffix in (".stl", ".glb"):
        rounding = abs(vertices.astype(np.float32) - vertices).max()
        if rounding > MOST_ROUNDING * np.median(mesh.edges_unique_length):
            raise ValueError(
                f"{path} has too few digits for a mesh so far from the origin; write a .ply"
            )
    with replacing(path) as scratch:
        match suffix:
            case ".ply":
                write_ply(scratch, vertices, faces, colours=colours)
            case ".obj":
                write_obj(scratch, vertices, {"mesh": faces}, colours=colours)
            case ".off":
                write_off(scratch, vertices, faces, colours=colours)
            case _:
                mesh.export(scratch, file_type=suffix[1:])


def write_ply(
    path: Path,
    vertices: Floats,
    faces: Indices,
    *,
    colours: Colours | None = None,
    fields: Mapping[str, NDArray[Any]] | None = None,
) -> None:
    """Write binary PLY in double precision, with RGB or RGBA and other numbers on the vertices."""
    columns: dict[str, NDArray[Any]] = dict(zip("xyz", vertices.T, strict=True))
    if colours is not None:
        columns.update(zip(CHANNELS, colours.T, strict=False))
    columns.update(fields or {})
    layout = [(name, values.dtype.newbyteorder("<")) for name, values in columns.items()]
    vertex_rows = np.empty(len(vertices), dtype=layout)
    for name, values in columns.items():
        vertex_rows[name] = values
    face_rows = np.empty(len(faces), dtype=[("size", "u1"), ("corners", "<i4", 3)])
    face_rows["size"] = 3
    face_rows["corners"] = faces
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property {PLY_TYPES[kind.name]} {name}" for name, kind in layout),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    with path.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertex_rows.data, face_rows.data])


def write_obj(
    path: Path, vertices: Floats, objects: Mapping[str, Indices], *, colours: Colours | None = None
) -> None:
    """Write named sets of triangles with every digit of their vertices."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        if colours is None:
            file.write(_lines("v %r %r %r\n", vertices))
        else:
            file.write(_lines("v %r %r %r %.6f %.6f %.6f\n", np.c_[vertices, colours[:, :3] / 255]))
        for name, faces in objects.items():
            file.write(f"o {name}\n" + _lines("f %d %d %d\n", faces + 1))


def write_off(
    path: Path, vertices: Floats, faces: Indices, *, colours: Colours | None = None
) -> None:
    """Write OFF, or with RGBA colours COFF, with every digit of the vertices."""
    counts = f"{len(vertices)} {len(faces)} 0\n"
    with path.open("w", encoding="ascii", newline="\n") as file:
        if colours is None:
            file.write("OFF\n" + counts + _lines("%r %r %r\n", vertices))
        else:
            file.write(
                "COFF\n" + counts + _lines("%r %r %r %d %d %d %d\n", np.c_[vertices, colours])
            )
        file.write(_lines("3 %d %d %d\n", faces))


def _lines(template: str, table: NDArray[Any]) -> str:
    return template * len(table) % tuple(table.ravel().tolist())
