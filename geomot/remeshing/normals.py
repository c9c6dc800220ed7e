"""Gives attributes that hold normals the values of the new mesh."""

import numpy as np

from geomot._base.arrays import TINY, Floats, Indices, group_sums
from geomot._io.surfaces import Attributes, FileSurface

# In lower case, without the underscore that glTF puts before a name.
VECTOR_NAMES = ("n", "normal", "normals", "vertex_normals", "face_normals")
COMPONENT_NAMES = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))


def renew_normals(surface: FileSurface, originals: Indices) -> None:
    """Overwrite stored normals. `originals` has the vertex that each one stands for."""
    if not (_stored(surface.vertex_attributes) or _stored(surface.face_attributes)):
        return
    first, second, third = np.moveaxis(surface.vertices[surface.faces], 1, 0)
    by_area = np.cross(second - first, third - first)
    at_vertices = group_sums(originals[surface.faces].ravel(), by_area.repeat(3, axis=0))
    _overwrite(surface.face_attributes, by_area)
    _overwrite(surface.vertex_attributes, at_vertices[originals])


def _stored(table: Attributes) -> list[list[str]]:
    """Return the name of each array of normals, and the names of each set of three components."""
    names = {str(k).lower().lstrip("_"): k for k, v in table.items() if v.dtype.kind == "f"}

    def has(name: str, shape: tuple[int, ...]) -> bool:
        return name in names and table[names[name]].shape[1:] == shape

    vectors = [[names[name]] for name in VECTOR_NAMES if has(name, (3,))]
    triples = [each for each in COMPONENT_NAMES if all(has(name, ()) for name in each)]
    return vectors + [[names[name] for name in triple] for triple in triples]


def _overwrite(table: Attributes, directions: Floats) -> None:
    normals = directions / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), TINY)
    for names in _stored(table):
        old = np.column_stack([table[name] for name in names])
        # Normals that pointed against the winding go on doing so.
        new = -normals if np.nansum(old * normals) < 0 else normals
        table.update(zip(names, new.T.copy() if len(names) > 1 else [new.copy()], strict=True))
