"""Gives surfaces with textures to trimesh, which has one UV a vertex and one material a mesh."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from geomot._base.arrays import row_codes
from geomot._io.atlas import pack
from geomot._io.surfaces import COLOUR, MATERIAL, TEXCOORD, FileSurface, split_vertices
from geomot._io.visuals import ATLAS_NAME, DISPLACED

if TYPE_CHECKING:
    import trimesh


def as_trimesh(surface: FileSurface, *, prefer_colours: bool) -> trimesh.Trimesh:
    """Return a surface that is split along its seams. Several materials are shown in one atlas.

    With `prefer_colours`, a texture stays in the attributes, where `read_mesh` puts it.
    """
    from trimesh.visual.material import PBRMaterial

    numbers = surface.material_numbers
    uvs = surface.corner_uvs
    if prefer_colours or (np.ptp(numbers) and not surface.needs_atlas):
        mesh = surface.to_trimesh()
    elif surface.needs_atlas:
        picture, uvs = pack(surface)
        atlas = PBRMaterial(ATLAS_NAME, baseColorTexture=picture, metallicFactor=0)  # type: ignore[no-untyped-call]
        if any(getattr(each, "doubleSided", False) for each in surface.materials):
            atlas.doubleSided = True
        mesh = _with_material(surface, atlas, uvs)
    elif numbers[0] >= 0 or uvs is not None:
        mesh = _with_material(surface, [*surface.materials, None][numbers[0]], uvs)
    else:
        mesh = surface.to_trimesh()
    for table in mesh.vertex_attributes, mesh.face_attributes:
        for name in COLOUR, MATERIAL, TEXCOORD:
            if DISPLACED + name in table and name not in table:
                table[name] = table.pop(DISPLACED + name)
    # Exporters write all metadata into their files.
    mesh.metadata = {name: value for name, value in mesh.metadata.items() if value}
    return mesh


def as_scene(surface: FileSurface) -> trimesh.Scene:
    """Return a Trimesh for each material. Face colours become those of vertices, for glTF."""
    import trimesh

    scene = trimesh.Scene()
    for number in np.unique(surface.material_numbers):
        part = _split(_part(surface, number))
        if part.materials or part.corner_uvs is not None:
            # trimesh exports UVs only with a material.
            white = trimesh.visual.material.PBRMaterial(metallicFactor=0)  # type: ignore[no-untyped-call]
            mesh = _with_material(part, [*part.materials, white][0], part.corner_uvs)
        else:
            mesh = part.to_trimesh()
        mesh.metadata = {}
        name = part.materials[0].name if part.materials else None
        scene.add_geometry(mesh, geom_name=name or f"mesh_{number + 1}")
    return scene


def _part(surface: FileSurface, number: int) -> FileSurface:
    """Return the faces of one material, with the vertices that they use."""
    is_chosen = surface.material_numbers == number
    used, faces = np.unique(surface.faces[is_chosen], return_inverse=True)
    attributes = {name: values[is_chosen] for name, values in surface.face_attributes.items()}
    if surface.materials:
        del attributes[MATERIAL]
    if surface.corner_uvs is not None and np.isnan(attributes[TEXCOORD]).all():
        del attributes[TEXCOORD]
    return replace(
        surface,
        vertices=surface.vertices[used],
        faces=faces.reshape(-1, 3),
        vertex_attributes={k: v[used] for k, v in surface.vertex_attributes.items()},
        face_attributes=attributes,
        materials=[surface.materials[number]] if number >= 0 else [],
    )


def _split(surface: FileSurface) -> FileSurface:
    """Double the vertices that have several UVs or face colours."""
    uvs = surface.corner_uvs
    keys = [] if uvs is None else [row_codes(*np.nan_to_num(uvs).reshape(-1, 2).T)]
    colours = None if COLOUR in surface.vertex_attributes else surface.face_attributes.get(COLOUR)
    if colours is not None:
        keys.append(row_codes(*colours.T).repeat(3))
    faces, originals, corners = split_vertices(surface.faces, len(surface.vertices), *keys)
    attributes = {name: values[originals] for name, values in surface.vertex_attributes.items()}
    if colours is not None:
        attributes[COLOUR] = colours[corners // 3]
    vertices = surface.vertices[originals]
    return replace(surface, vertices=vertices, faces=faces, vertex_attributes=attributes)


def _with_material(surface: FileSurface, material: Any, corner_uvs: Any) -> trimesh.Trimesh:
    from trimesh.visual import TextureVisuals

    uvs = None
    if corner_uvs is not None:
        uvs = np.zeros((len(surface.vertices), 2))
        uvs[surface.faces] = np.nan_to_num(corner_uvs)
    mesh = surface.to_trimesh(TextureVisuals(uv=uvs, material=material))  # type: ignore[no-untyped-call]
    if COLOUR in mesh.vertex_attributes:  # trimesh multiplies a texture by these, as glTF does.
        visual: Any = mesh.visual
        visual.vertex_attributes[COLOUR] = mesh.vertex_attributes.pop(COLOUR)
    return mesh
