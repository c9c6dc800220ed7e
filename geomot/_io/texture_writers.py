"""Writes surfaces with their textures and materials, as OBJ and GLB."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, row_codes
from geomot._base.files import replacing
from geomot._io.material_writers import Sidecars, as_gltf, mtl_statements
from geomot._io.shown import as_scene
from geomot._io.surfaces import COLOUR, FileSurface, split_vertices
from geomot._io.words import format_rows
from geomot._mesh.shading import corner_normals

NORMAL = "NORMAL"


def write_glb(path: Path, surface: FileSurface) -> None:
    """Write a mesh for each material. Its vertices are split wherever their values jump."""
    faces = surface.faces
    originals: Indices = np.arange(len(surface.vertices))
    # glTF has few types for attributes, and no integers of four bytes.
    attributes = {
        name: values if name == COLOUR else values.reshape(len(values), -1).astype(np.float32)
        for name, values in surface.vertex_attributes.items()
    }
    if surface.has_normals:
        normals, picks = corner_normals(surface.vertices, faces)
        faces, originals, corners = split_vertices(faces, len(originals), picks.ravel())
        attributes = {name: values[originals] for name, values in attributes.items()}
        attributes[NORMAL] = normals[picks.ravel()[corners]]
    scene = as_scene(
        replace(
            surface, vertices=surface.vertices[originals], faces=faces, vertex_attributes=attributes
        )
    )
    for mesh in scene.geometry.values():
        if mesh.visual.kind == "texture":
            mesh.visual.material = as_gltf(mesh.visual.material)
        if surface.has_normals:
            mesh.vertex_normals = mesh.vertex_attributes.pop(NORMAL)
    path.write_bytes(scene.export(file_type="glb", include_normals=surface.has_normals))  # type: ignore[no-untyped-call]


def write_textured_obj(path: Path, surface: FileSurface, target: Path) -> None:
    """Write an OBJ file to `path`, and its MTL file and pictures beside `target`."""
    sidecars = Sidecars(target)
    names = _distinct_names([material.name for material in surface.materials])
    text = []
    if names:
        library = [
            "\n".join([f"newmtl {name}", *mtl_statements(material, sidecars), ""])
            for name, material in zip(names, surface.materials, strict=True)
        ]
        library_name = sidecars.add(".mtl", "\n".join(library).encode())
        text.append(f"mtllib {library_name}\n")
    text.append(vertex_lines(surface.vertices, surface.vertex_attributes.get(COLOUR)))

    # The numbers of each corner's vertex, UV and normal, with 0 for none.
    corners = np.zeros((*surface.faces.shape, 3), dtype=np.int64)
    corners[..., 0] = surface.faces + 1
    if surface.corner_uvs is not None:
        # Some readers drop all UVs of a material if one of its faces has none.
        has_uvs = np.isfinite(surface.corner_uvs).all(axis=(1, 2))
        is_mapped = np.isin(surface.material_numbers, surface.material_numbers[has_uvs])
        uvs = np.nan_to_num(surface.corner_uvs[is_mapped], posinf=0, neginf=0).reshape(-1, 2)
        codes = row_codes(*uvs.T)
        text.append(format_rows("vt %r %r\n", uvs[np.unique(codes, return_index=True)[1]]))
        corners[is_mapped, :, 1] = codes.reshape(-1, 3) + 1
    if surface.has_normals:
        normals, picks = corner_normals(surface.vertices, surface.faces)
        text.append(format_rows("vn %.6f %.6f %.6f\n", normals))
        corners[..., 2] = picks + 1

    text.append("o mesh\n")
    for number in np.unique(surface.material_numbers):  # Faces without a material come first.
        text.append(f"usemtl {names[number]}\n" if number >= 0 else "")
        text.append(_face_lines(corners[surface.material_numbers == number]))
    path.write_text("".join(text), encoding="utf-8", newline="\n")
    for sidecar, content in sidecars.contents.items():
        with replacing(sidecar) as scratch:
            scratch.write_bytes(content)


def vertex_lines(vertices: Floats, colours: NDArray[np.uint8] | None) -> str:
    """Return the vertices of an OBJ file, with every digit."""
    if colours is None:
        return format_rows("v %r %r %r\n", vertices)
    return format_rows("v %r %r %r %.6f %.6f %.6f\n", np.c_[vertices, colours[:, :3] / 255])


def _face_lines(corners: Indices) -> str:
    """Return faces that all have UVs or all have none, and likewise normals."""
    is_given = corners[0, 0] > 0
    corner = " " + "/".join("%d" if each else "" for each in is_given).rstrip("/")
    return format_rows(f"f{corner * 3}\n", corners[..., is_given])


def _distinct_names(names: list[str | None]) -> list[str]:
    """Return names that differ, and that stay on their own lines."""
    distinct: list[str] = []
    for given in names:
        stem = name = " ".join(str(given or "").replace("\\", "/").split()) or "material"
        count = 1
        while name in distinct:
            count += 1
            name = f"{stem}_{count}"
        distinct.append(name)
    return distinct
