"""Takes the colours, textures and attributes out of trimesh's objects."""

import copy
from typing import Any

import numpy as np

from geomot._io.surfaces import COLOUR, MATERIAL, TEXCOORD, Attributes, FileSurface, as_rgba

ATLAS_NAME = "geomot_atlas"  # Of a material that only stands in for those in the metadata.
DISPLACED = "input_"  # Goes before the name of a user's attribute, if that name is needed.


def surface_of(mesh: Any) -> FileSurface:
    """Return a copy of a Trimesh, or of a Scene in the order of its ``to_mesh()``."""
    import trimesh

    if isinstance(mesh, trimesh.Trimesh):
        return _surface_of_trimesh(mesh)
    instances = [mesh.graph[node] for node in mesh.graph.nodes_geometry]
    is_mesh = {name: isinstance(each, trimesh.Trimesh) for name, each in mesh.geometry.items()}
    meshes = [(matrix, mesh.geometry[name]) for matrix, name in instances if is_mesh[name]]
    parts = [_placed(_surface_of_trimesh(each), matrix) for matrix, each in meshes]
    if any(part.materials or COLOUR in part.vertex_attributes for part in parts):
        # A Trimesh cannot show face colours beside these.
        for part, (_, each) in zip(parts, meshes, strict=True):
            if each.visual.kind == "face" and not part.materials:
                part.vertex_attributes[COLOUR] = np.array(each.visual.vertex_colors)
    surface = FileSurface.joined(parts) if parts else _surface_of_trimesh(trimesh.Trimesh())
    others = dict.fromkeys(name for _, name in instances if not is_mesh[name])
    surface.left_out += [f"the points or lines {name!r}" for name in others]
    return surface


def shows_colours(mesh: Any) -> bool:
    """Say whether a Trimesh is drawn with colours of vertices or faces."""
    return hasattr(mesh, "visual") and mesh.visual.kind in ("vertex", "face")


def copy_material(material: Any) -> Any:
    """Return a material that can be changed without changing the first. Pictures are shared."""
    copied = copy.copy(material)
    tables = {k: v.copy() for k, v in vars(material).items() if isinstance(v, dict | np.ndarray)}
    vars(copied).update(tables)
    return copied


def _placed(surface: FileSurface, matrix: Any) -> FileSurface:
    """Apply an affine map. Faces are turned in a mirror image, to face outwards."""
    surface.vertices = np.einsum("nk,jk->nj", surface.vertices, matrix[:3, :3]) + matrix[:3, 3]
    if np.linalg.det(matrix[:3, :3]) < 0:
        surface.faces = surface.faces[:, ::-1]
        if surface.corner_uvs is not None:
            surface.face_attributes[TEXCOORD] = surface.corner_uvs[:, ::-1].reshape(-1, 6)
    return surface


def _surface_of_trimesh(mesh: Any) -> FileSurface:
    surface = FileSurface(
        vertices=np.array(mesh.vertices).reshape(-1, 3),
        faces=np.array(mesh.faces).reshape(-1, 3),
        missing_files=list(mesh.metadata.get("missing_files", [])),
        label_names=dict(mesh.metadata.get("label_names", {})),
    )
    visual = mesh.visual
    in_visual = dict(visual.vertex_attributes) if visual.kind == "texture" else {}
    uvs = in_visual.pop("uv", None)
    colours = in_visual.pop(COLOUR, None)
    on_vertices = in_visual | dict(mesh.vertex_attributes)
    surface.vertex_attributes = _rows(surface, on_vertices, len(surface.vertices), "vertex")
    surface.face_attributes = _rows(surface, mesh.face_attributes, len(surface.faces), "face")
    _take_listed_materials(surface, mesh.metadata.get("materials"))

    _displace(surface.vertex_attributes, COLOUR)
    if visual.kind == "face" or not _is_rgba(surface.face_attributes.get(COLOUR)):
        _displace(surface.face_attributes, COLOUR)
    if visual.kind == "vertex":
        surface.vertex_attributes[COLOUR] = np.array(visual.vertex_colors)
    elif visual.kind == "face":
        if not (surface.materials and np.array_equal(visual.face_colors, surface.plain_colours)):
            surface.face_attributes[COLOUR] = np.array(visual.face_colors)
    elif visual.kind == "texture":
        if colours is not None and len(colours) == len(surface.vertices):
            surface.vertex_attributes[COLOUR] = as_rgba(np.asarray(colours))
        if not (surface.materials and visual.material.name == ATLAS_NAME):
            _take_texture(surface, visual, uvs)
    return surface


def _rows(surface: FileSurface, table: Any, count: int, item: str) -> Attributes:
    """Return copies of the attributes that have a row for each item, and name the others."""
    arrays = {}
    for name, given in table.items():
        try:
            values = np.array(given)
        except ValueError:  # Its rows differ in length.
            values = np.fromiter(given, dtype=object)
        if values.shape[:1] == (count,):
            arrays[name] = values
        else:
            surface.left_out.append(f"the attribute {name!r}, which has no row for each {item}")
    return arrays


def _take_listed_materials(surface: FileSurface, materials: Any) -> None:
    """Take the materials that `read_mesh` lists, if the faces still refer to them."""
    from trimesh.visual.material import Material

    if not isinstance(materials, list) or not any(isinstance(x, Material) for x in materials):
        return
    numbers = surface.face_attributes.get(MATERIAL, np.array(np.nan))
    if numbers.dtype.kind in "iu" and numbers.ndim == 1 and (numbers < len(materials)).all():
        surface.materials = list(materials)
        surface.face_attributes[MATERIAL] = numbers.astype(np.int32).clip(-1)


def _take_texture(surface: FileSurface, visual: Any, uvs: Any) -> None:
    """The visual is what the user sees, so it overrules what `read_mesh` listed."""
    from trimesh.visual.material import MultiMaterial

    if uvs is not None and np.ndim(uvs) == 2 and len(uvs) == len(surface.vertices):
        if surface.corner_uvs is None:
            _displace(surface.face_attributes, TEXCOORD)
        corner_uvs = np.asarray(uvs)[:, :2].take(surface.faces, axis=0, mode="clip")
        surface.face_attributes[TEXCOORD] = corner_uvs.reshape(-1, 6)
    elif uvs is not None:
        surface.left_out.append("the UVs, which have no row for each vertex")
    if _is_placeholder(visual.material):
        return
    if not surface.materials:
        _displace(surface.face_attributes, MATERIAL)
    elif any(each is visual.material for each in surface.materials):
        return
    numbers = np.zeros(len(surface.faces), dtype=np.int32)
    surface.materials = [visual.material]
    if isinstance(visual.material, MultiMaterial):
        surface.materials = list(visual.material.materials)
        if np.shape(visual.face_materials) == numbers.shape:
            numbers[:] = visual.face_materials
    surface.face_attributes[MATERIAL] = np.where(numbers < len(surface.materials), numbers, -1)


def _is_placeholder(material: Any) -> bool:
    """Say whether it is the small grey picture that trimesh gives to UVs without a material."""
    from trimesh.visual.material import color_image

    grey = color_image()
    image = getattr(material, "image", None)
    return image is not None and image.size == grey.size and image.tobytes() == grey.tobytes()


def _is_rgba(values: Any) -> bool:
    return values is not None and values.dtype == np.uint8 and values.shape[1:] == (4,)


def _displace(table: Attributes, name: str) -> None:
    if name in table:
        table[DISPLACED + name] = table.pop(name)
