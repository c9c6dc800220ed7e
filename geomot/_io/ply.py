"""Reads the surface of a Stanford PLY file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, in_space, ranges
from geomot._io.materials import Companions
from geomot._io.ply_elements import Column, parse_ply
from geomot._io.polygons import as_corners, check_last_corner, unstrip
from geomot._io.surfaces import COLOUR, MATERIAL, TEXCOORD, Attributes, FileSurface, as_rgba
from geomot._io.words import offsets

# Programs differ in their names for these properties.
CORNER_NAMES = ("vertex_indices", "vertex_index")
UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
COLOUR_NAMES = (
    ("red", "green", "blue", "alpha"),
    ("diffuse_red", "diffuse_green", "diffuse_blue", "diffuse_alpha"),
    ("r", "g", "b", "a"),
)
TEXTURE_COMMENT = "texturefile "
END_OF_STRIP = -1


def read_ply(path: Path) -> FileSurface:
    """Return the faces and triangle strips, with colours, textures and all other properties."""
    data = path.read_bytes()
    tables, comments = parse_ply(data)
    vertex_attributes = _attributes(tables.get("vertex", {}))
    vertices = _take(vertex_attributes, ("x", "y", "z"), least=2)
    if vertices is None:
        raise ValueError("it has no vertices with the properties x, y and z")
    vertices = in_space(vertices.astype(float))

    faces = tables.get("face", {})
    corners, sizes = _take_corners(faces)
    check_last_corner(data, corners, sizes, len(vertices))
    corner_uvs = _corner_uvs(faces.pop(TEXCOORD), sizes) if TEXCOORD in faces else None
    face_attributes = _attributes(faces)
    if "tristrips" in tables:
        if len(sizes):
            raise ValueError("it has both faces and triangle strips; save it as faces alone")
        corners = _strip_triangles(*_take_corners(tables["tristrips"])).ravel()
        sizes = np.full(len(corners) // 3, 3)
    for names in UV_NAMES:
        if corner_uvs is None and (uvs := _take(vertex_attributes, names, least=2)) is not None:
            corner_uvs = uvs.astype(float)[as_corners(corners, len(vertices))]

    # MeshLab names each image in a comment, and says which one a face uses in "texnumber".
    naming = [line for line in comments if line.lower().startswith(TEXTURE_COMMENT)]
    images = [line[len(TEXTURE_COMMENT) :].strip() for line in naming]
    if images:
        numbers = face_attributes.pop("texnumber", np.zeros(len(sizes))).astype(np.int32)
        face_attributes[MATERIAL] = np.where((numbers >= 0) & (numbers < len(images)), numbers, -1)
    surface = FileSurface.from_polygons(
        vertices,
        corners,
        sizes,
        vertex_attributes=vertex_attributes,
        polygon_attributes=face_attributes,
        corner_uvs=corner_uvs,
    )
    companions = Companions(path)
    surface.materials = [companions.image_material(name) for name in images]
    surface.missing_files = companions.missing
    return surface


def _attributes(table: dict[str, Column]) -> Attributes:
    """Return an array for each property, with the channels of a colour gathered into one."""
    attributes: Attributes = {}
    for name, (values, sizes) in table.items():
        if sizes is not None and np.ptp(sizes):
            values = np.array(np.split(values, offsets(sizes)[1:]), dtype=object)
        elif sizes is not None:
            values = values.reshape(len(sizes), sizes[0])
        attributes[f"ply_{name}" if name == COLOUR else name] = values
    for names in COLOUR_NAMES:
        if COLOUR not in attributes and (channels := _take(attributes, names, least=3)) is not None:
            attributes[COLOUR] = as_rgba(channels)
    return attributes


def _take(attributes: Attributes, names: tuple[str, ...], *, least: int) -> NDArray[Any] | None:
    """Remove properties and return them side by side, if the first `least` are there."""
    found = [name for name in names if name in attributes and attributes[name].ndim == 1]
    if tuple(found[:least]) != names[:least]:
        return None
    return np.column_stack([attributes.pop(name) for name in found])


def _take_corners(table: dict[str, Column]) -> tuple[NDArray[Any], Indices]:
    """Remove the list of vertex numbers from a table, and return it with its lengths."""
    if not table:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    lists = {name: column.sizes for name, column in table.items() if column.sizes is not None}
    named = [name for name in CORNER_NAMES if name in lists] or list(lists)
    if len(named) != 1:
        raise ValueError("its faces must have one list named vertex_indices")
    return table.pop(named[0]).values, lists[named[0]]


def _corner_uvs(texcoord: Column, sizes: Indices) -> Floats:
    """Return the UV of each corner, or NaN in a face that does not have one for every corner."""
    uvs = np.full((sizes.sum(), 2), np.nan)
    if texcoord.sizes is not None:
        mapped = texcoord.sizes == 2 * sizes
        given = texcoord.values[np.repeat(mapped, texcoord.sizes)]
        uvs[ranges(offsets(sizes)[mapped], sizes[mapped])] = given.reshape(-1, 2)
    return uvs


def _strip_triangles(numbers: NDArray[Any], sizes: Indices) -> Indices:
    """Return the triangles of lists of strips, which `END_OF_STRIP` separates."""
    numbers = np.insert(numbers.astype(np.int64), np.cumsum(sizes), END_OF_STRIP)
    lengths = np.diff(np.flatnonzero(numbers == END_OF_STRIP), prepend=-1) - 1
    return unstrip(numbers[numbers != END_OF_STRIP], lengths)
