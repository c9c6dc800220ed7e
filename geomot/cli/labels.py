"""Decides which of a file's data on faces are labels, whose borders `remesh` keeps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Bools, Indices, component_labels, row_codes
from geomot._io.surfaces import COLOUR, ENTITY, MATERIAL, PHYSICAL, REFERENCE, FileSurface
from geomot._mesh.simplices import edge_numbers, manifold_pairs, sides
from geomot._mesh.welding import weld

NO_LABELS = "none"
# Whole numbers that cut a surface into many patches of a few faces are ids or measurements.
MANY_PATCHES = 100
LEAST_FACES_A_PATCH = 8
# The first label is the one that a format with room for one gets. Others come between these.
RANKS = {PHYSICAL: -2, REFERENCE: -1, ENTITY: 1, COLOUR: 2}


def whole_numbers(surface: FileSurface) -> list[str]:
    """Return the names of the face attributes that could be labels. Colours are among them."""
    return [k for k, values in surface.face_attributes.items() if k == COLOUR or _is_whole(values)]


def find_labels(surface: FileSurface) -> list[str]:
    """Return the names of the face attributes that are labels, the main one first."""
    known = (PHYSICAL, ENTITY, REFERENCE, *[MATERIAL] * bool(surface.materials))
    names = [
        name
        for name in whole_numbers(surface)
        if name.startswith(known) or not _is_scattered(surface, name)
    ]
    return sorted(names, key=lambda name: RANKS.get(name, 0))


def named_labels(surface: FileSurface, names: list[str]) -> list[str]:
    """Check the names that ``--labels`` gave."""
    if names == [NO_LABELS]:
        return []
    usable = whole_numbers(surface)
    if unknown := [name for name in names if name not in usable]:
        raise ValueError(
            f"--labels is {unknown[0]!r}; the file's whole numbers on faces are "
            f"{', '.join(map(repr, usable)) or 'none'}"
        )
    return names


def combined(columns: list[NDArray[Any]]) -> Indices | None:
    """Return one label for each face, which changes where any of the columns does."""
    if not columns:
        return None
    labels = row_codes(*(part for each in columns for part in each.reshape(len(each), -1).T))
    return labels if labels.any() else None


def select(surface: FileSurface, labels: list[str], wanted: list[str]) -> Bools:
    """Return the faces that have any of some numbers or names in the main label."""
    table = surface.face_attributes
    main = next((name for name in labels if name != COLOUR), None)
    if main is None:
        raise ValueError("--only-label is given, but the file's faces have no labels")
    if main == MATERIAL and surface.materials:
        values = table[main][:, None] + 1
        names = {number: each.name for number, each in enumerate(surface.materials, 1)}
    else:
        columns = [name for name in table if name.startswith(main)] if main == PHYSICAL else [main]
        values = np.column_stack([table[name] for name in columns]).astype(np.int64)
        values = np.where(values == 0, values[:, :1], values)  # A zero fills up a face's groups.
        names = surface.label_names if main == PHYSICAL else {}
    present = np.unique(values).tolist()
    numbers = []
    for word in wanted:
        found = [k for k in present if names.get(k) == word] or [
            k for k in present if str(k) == word
        ]
        if not found:
            listed = [f"{k} ({names[k]})" if names.get(k) else str(k) for k in present]
            raise ValueError(f"--only-label is {word!r}; {main!r} has {', '.join(listed)}")
        numbers += found
    return np.isin(values, numbers).sum(axis=1) > 0


def _is_whole(values: NDArray[Any]) -> bool:
    if values.ndim > 1 or values.dtype.kind not in "biuf":
        return False
    return bool(np.isfinite(values).all() and (values % 1 == 0).all())


def _is_scattered(surface: FileSurface, name: str) -> bool:
    """Count the patches that the labels add to the mesh's own components."""
    labels = combined([surface.face_attributes[name]])
    if labels is None:
        return False
    halves = manifold_pairs(edge_numbers(sides(weld(surface.vertices)[1][surface.faces])))
    first, second = np.array(halves) // 3
    is_inner = labels[first] == labels[second]
    n_patches = len(np.unique(component_labels(len(labels), first[is_inner], second[is_inner])))
    n_added = n_patches - len(np.unique(component_labels(len(labels), first, second)))
    return n_added > max(MANY_PATCHES, len(labels) / LEAST_FACES_A_PATCH)
