"""What each format that is written can hold, and a surface cut down to that."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._io.material_writers import material_losses
from geomot._io.surfaces import (
    COLOUR,
    ENTITY,
    MATERIAL,
    PHYSICAL,
    REFERENCE,
    TEXCOORD,
    Attributes,
    FileSurface,
)

TEXTURED = (".glb", ".obj")
WITH_FIELDS = (".ply", ".vtu")  # These hold any numbers on vertices and faces.
LABEL_NAMES = {".msh": PHYSICAL, ".mesh": REFERENCE}  # These hold labels, on faces and lines.
VERTEX_COLOURS = (".glb", ".obj", ".off", ".ply", ".vtu")
FACE_COLOURS = (".glb", ".off", ".ply", ".vtu")
LONGEST_GLTF_VECTOR = 4
LARGEST_LABEL = np.iinfo(np.int32).max


def cut_down(
    surface: FileSurface, suffix: str, labels: list[str], *, with_textures: bool
) -> FileSurface:
    """Return what a format can hold of a surface, with the rest added to `left_out`.

    A format with one kind of label gets the first of the face attributes `labels` that it can hold.
    """
    held = replace(
        surface,
        vertex_attributes=dict(surface.vertex_attributes),
        face_attributes=dict(surface.face_attributes),
        line_attributes=dict(surface.line_attributes),
        left_out=list(surface.left_out),
    )
    if suffix in TEXTURED and with_textures:
        held.left_out += [loss for each in held.materials for loss in material_losses(each, suffix)]
    else:
        held.left_out += _materials_lost(held) if with_textures else []
        _drop_materials(held, suffix)
    if held.has_normals and held.corner_uvs is None:
        held.has_normals = False
        held.left_out.append("its normals for shading")
    if suffix in LABEL_NAMES:
        _rename_label(held.face_attributes, labels, suffix)
        _rename_label(held.line_attributes, [PHYSICAL, REFERENCE], suffix)

    def holds_on_vertices(name: str, values: NDArray[Any]) -> bool:
        if name == COLOUR:
            return suffix in VERTEX_COLOURS
        if suffix == ".glb":
            return _is_numeric(values) and values[0].size <= LONGEST_GLTF_VECTOR
        return _is_field(values, suffix) or (suffix, name) == (".mesh", REFERENCE)

    def holds_on_faces(name: str, values: NDArray[Any]) -> bool:
        if name == COLOUR:
            return suffix in FACE_COLOURS and (
                suffix != ".glb" or COLOUR not in held.vertex_attributes
            )
        if suffix in TEXTURED:
            return name == TEXCOORD or (name == MATERIAL and bool(held.materials))
        if suffix == ".msh":
            return name == ENTITY or name.startswith(PHYSICAL)
        return _is_field(values, suffix) or name == LABEL_NAMES.get(suffix)

    held.left_out += _keep(held.vertex_attributes, holds_on_vertices, "vertex")
    held.left_out += _keep(held.face_attributes, holds_on_faces, "face")
    if suffix in LABEL_NAMES:
        held.left_out += _keep(held.line_attributes, holds_on_faces, "line")
    elif len(held.lines):
        held.lines = held.lines[:0]
        held.line_attributes = {}
        held.left_out.append("its labelled lines, which a .msh or .mesh would keep")
    if suffix != ".msh":
        held.left_out += _names_lost([*held.label_names.items(), *held.line_names.items()])
    return held


def _materials_lost(surface: FileSurface) -> list[str]:
    if not surface.materials and surface.corner_uvs is None:
        return []
    lost = "textures" if surface.has_pictures else "materials" if surface.materials else "UVs"
    return [f"its {lost}, which a .glb or .obj would keep"]


def _drop_materials(surface: FileSurface, suffix: str) -> None:
    """Leave the materials' numbers as labels, and plain ones as colours, where those are held."""
    attributes = surface.face_attributes
    if surface.corner_uvs is not None:
        del attributes[TEXCOORD]
    if not surface.materials:
        return
    are_several = bool(np.ptp(surface.material_numbers))
    is_plain = not (surface.has_pictures or surface.missing_files)
    if are_several and is_plain and suffix in FACE_COLOURS:
        attributes.setdefault(COLOUR, surface.plain_colours)
    numbers = attributes.pop(MATERIAL) + 1
    if are_several and suffix in (*WITH_FIELDS, *LABEL_NAMES):
        attributes[MATERIAL] = numbers
        if suffix == ".msh":  # Their numbers become its groups.
            surface.label_names = {k: m.name for k, m in enumerate(surface.materials, 1) if m.name}
    surface.materials = []


def _rename_label(table: Attributes, labels: list[str], suffix: str) -> None:
    """Give a label the name that a format has for it, unless one has that name already."""
    least = 0 if suffix == ".msh" else -LARGEST_LABEL  # To Gmsh, a sign means an orientation.
    for name in labels:
        if LABEL_NAMES[suffix] in table:
            return
        values = table.get(name)
        if values is None or values.ndim > 1 or (suffix, name) == (".msh", ENTITY):
            continue
        if ((values >= least) & (values <= LARGEST_LABEL) & (values % 1 == 0)).all():
            table[LABEL_NAMES[suffix]] = table.pop(name)


def _keep(table: Attributes, holds: Callable[[str, NDArray[Any]], bool], item: str) -> list[str]:
    """Delete the attributes that are not held, and return their descriptions."""
    lost = [name for name, values in table.items() if not holds(name, values)]
    for name in lost:
        del table[name]
    return [f"its {item} colours" if k == COLOUR else f"the {item} data {k!r}" for k in lost]


def _names_lost(names: list[tuple[int, str]]) -> list[str]:
    listed = ", ".join(f"{name!r} ({number})" for number, name in names)
    return [f"the names {listed}, which a .msh would keep"] if names else []


def _is_field(values: NDArray[Any], suffix: str) -> bool:
    return suffix in WITH_FIELDS and _is_numeric(values)


def _is_numeric(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf" and values.size > 0
