"""Turns the elements of a finite-element mesh into linear tetrahedra or triangles."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, in_space
from geomot._io.polygons import as_corners, check_vertices
from geomot._io.surfaces import (
    COLOUR,
    PHYSICAL,
    REFERENCE,
    TEXCOORD,
    Attributes,
    FileSurface,
    as_rgba,
    stacked,
)


class Block(NamedTuple):
    """Elements of one kind, under meshio's name for it and with their nodes in VTK's order."""

    kind: str
    nodes: Indices
    data: Mapping[str, NDArray[Any]] = {}  # A row for each element.


class Elements(NamedTuple):
    """The nodes of a file in its order, and its elements."""

    points: Floats
    blocks: list[Block]
    point_data: Mapping[str, NDArray[Any]] = {}
    label_names: Mapping[int, str] = {}
    line_names: Mapping[int, str] = {}
    left_out: Sequence[str] = ()


# The polygons that tile each kind of face through all its nodes.
FACES = {
    "triangle": [[0, 1, 2]],
    "quad": [[0, 1, 2, 3]],
    "pixel": [[0, 1, 3, 2]],
    "triangle6": [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]],
    "quad8": [[0, 4, 7], [1, 5, 4], [2, 6, 5], [3, 7, 6], [4, 5, 6], [4, 6, 7]],
    "quad9": [[0, 4, 8, 7], [4, 1, 5, 8], [8, 5, 2, 6], [7, 8, 6, 3]],
}
LINES = {"line": [[0, 1]], "line3": [[0, 2], [2, 1]]}
# Nodes 4 to 9 of a quadratic tetrahedron lie on these edges.
EDGES = np.array([[0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]])
MOST_BULGE = 0.51  # Of an edge's length. A half circle has 0.5; more means nodes out of order.
CORNER_TETRAHEDRA = np.array([[0, 4, 6, 7], [4, 1, 5, 8], [6, 5, 2, 9], [7, 8, 9, 3]])
# The octahedron that they leave, split about each of its three diagonals.
INNER_TETRAHEDRA = np.array(
    [
        [[4, 9, 5, 6], [4, 9, 6, 7], [4, 9, 7, 8], [4, 9, 8, 5]],
        [[5, 7, 4, 8], [5, 7, 8, 9], [5, 7, 9, 6], [5, 7, 6, 4]],
        [[6, 8, 4, 5], [6, 8, 5, 9], [6, 8, 9, 7], [6, 8, 7, 4]],
    ]
)


def is_face(kind: str) -> bool:
    """Say whether elements of a kind are read as faces."""
    return kind in FACES or kind == "polygon"


def to_simplices(elements: Elements, *, surface: bool) -> FileSurface | tuple[Floats, Indices]:
    """Return the tetrahedra or, if there are none or `surface` is set, the faces."""
    blocks = [
        block
        for block in elements.blocks
        if len(block.nodes) and not block.kind.startswith(("vertex", "line"))
    ]
    if unread := {block.kind for block in blocks} - {*FACES, "polygon", "tetra", "tetra10"}:
        raise ValueError(
            f"it has {min(unread)} elements; save it as triangles or tetrahedra, "
            "of first or second order"
        )
    if not blocks:
        raise ValueError("it has no faces")
    points = in_space(np.asarray(elements.points[:, :3], dtype=float))
    check_vertices(points)
    blocks = [b._replace(nodes=as_corners(np.asarray(b.nodes), len(points))) for b in blocks]

    solids = [_tetrahedra(points, nodes) for kind, nodes, _ in blocks if kind.startswith("tetra")]
    if solids and not surface:
        return points, np.concatenate(solids)
    blocks = [block for block in blocks if is_face(block.kind)]
    faces = [_polygons(block) for block in blocks]
    if not faces:
        raise ValueError("it has no faces, only tetrahedra; save its boundary as triangles")
    corners = np.concatenate([polygons.ravel() for polygons in faces])
    sizes = np.repeat([polygons.shape[1] for polygons in faces], list(map(len, faces)))
    left_out = [*elements.left_out, *["its tetrahedra"] * bool(solids)]
    tables = [
        {k: v.repeat(len(polygons) // len(block.nodes), axis=0) for k, v in block.data.items()}
        for block, polygons in zip(blocks, faces, strict=True)
    ]
    found = FileSurface.from_polygons(
        points,
        corners,
        sizes,
        vertex_attributes=_as_attributes(elements.point_data),
        polygon_attributes=_as_attributes(stacked(tables, list(map(len, faces)), left_out)),
    )
    found.label_names = dict(elements.label_names)
    found.left_out = left_out
    _add_lines(found, elements)
    return found


def _add_lines(surface: FileSurface, elements: Elements) -> None:
    """Keep the lines that have a physical group or a reference."""
    lines = []
    tables = []
    for kind, nodes, data in elements.blocks:
        if not (len(nodes) and kind.startswith(("vertex", "line"))):
            continue
        labels = data.get(PHYSICAL, data.get(REFERENCE, np.zeros(len(nodes))))
        rows = np.flatnonzero(labels if kind in LINES and labels.ndim == 1 else [])
        if len(rows) < len(nodes):
            surface.left_out.append(
                "its points" if kind == "vertex" else "its lines without labels"
            )
        if len(rows):
            corners = as_corners(np.asarray(nodes)[rows], len(surface.vertices))
            lines.append(corners[:, LINES[kind]].reshape(-1, 2))
            tables.append({k: v[rows].repeat(len(LINES[kind]), axis=0) for k, v in data.items()})
    if lines:
        surface.lines = np.concatenate(lines)
        surface.line_attributes = stacked(tables, list(map(len, lines)), surface.left_out)
        surface.line_names = dict(elements.line_names)


def _as_attributes(data: Mapping[str, NDArray[Any]]) -> Attributes:
    """Rename the arrays whose names would give them a meaning that they do not have."""
    attributes = {}
    for name, values in data.items():
        if name == COLOUR and values.dtype == np.uint8 and values.shape[1:] in ((3,), (4,)):
            attributes[name] = as_rgba(values)
        else:
            attributes[f"input_{name}" if name in (COLOUR, TEXCOORD) else name] = values
    return attributes


def _polygons(block: Block) -> Indices:
    if block.kind == "polygon":
        return block.nodes
    pattern = np.array(FACES[block.kind])
    _check_width(block.nodes, (pattern.max() + 1,))
    return block.nodes[:, pattern].reshape(-1, pattern.shape[1])


def _tetrahedra(points: Floats, nodes: Indices) -> Indices:
    """Split each quadratic tetrahedron into eight, which follow its curved edges."""
    _check_width(nodes, (4, 10))
    if nodes.shape[1] == 4:
        return nodes
    first = points[nodes[:, EDGES[:, 0]]]
    second = points[nodes[:, EDGES[:, 1]]]
    bulges = np.linalg.norm(points[nodes[:, 4:]] - (first + second) / 2, axis=2)
    if (bulges > MOST_BULGE * np.linalg.norm(second - first, axis=2)).any():
        raise ValueError("its mid-edge nodes lie far from their edges; save it as first order")

    # A diagonal that leaves a bent octahedron gives overlaps, which add to the unsigned volume.
    volumes = [_unsigned_volumes(points[nodes[:, inner]]) for inner in INNER_TETRAHEDRA]
    best_split = INNER_TETRAHEDRA[np.argmin(volumes, axis=0)]
    inner = nodes[np.arange(len(nodes))[:, None, None], best_split]
    return np.concatenate([nodes[:, CORNER_TETRAHEDRA], inner], axis=1).reshape(-1, 4)


def _unsigned_volumes(groups: Floats) -> Floats:
    return abs(np.linalg.det(groups[:, :, 1:] - groups[:, :, :1])).sum(axis=1) / 6


def _check_width(nodes: Indices, widths: tuple[int, ...]) -> None:
    if nodes.ndim != 2 or nodes.shape[1] not in widths:
        raise ValueError("it is cut short or damaged: an element has the wrong number of nodes")
