"""Turns the elements of a finite-element mesh into linear tetrahedra or triangles."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, in_space
from geomot._io.polygons import as_corners, check_vertices
from geomot._io.surfaces import FileSurface


class Block(NamedTuple):
    """Elements of one kind, under meshio's name for it and with their nodes in VTK's order."""

    kind: str
    nodes: Indices


class Elements(NamedTuple):
    """The nodes of a file in its order, and its elements."""

    points: Floats
    blocks: list[Block]


# The polygons that tile each kind of face through all its nodes.
FACES = {
    "triangle": [[0, 1, 2]],
    "quad": [[0, 1, 2, 3]],
    "pixel": [[0, 1, 3, 2]],
    "triangle6": [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]],
    "quad8": [[0, 4, 7], [1, 5, 4], [2, 6, 5], [3, 7, 6], [4, 5, 6], [4, 6, 7]],
    "quad9": [[0, 4, 8, 7], [4, 1, 5, 8], [8, 5, 2, 6], [7, 8, 6, 3]],
}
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
    blocks = [Block(kind, as_corners(np.asarray(nodes), len(points))) for kind, nodes in blocks]

    solids = [_tetrahedra(points, nodes) for kind, nodes in blocks if kind.startswith("tetra")]
    if solids and not surface:
        return points, np.concatenate(solids)
    faces = [_polygons(block) for block in blocks if not block.kind.startswith("tetra")]
    if not faces:
        raise ValueError("it has no faces, only tetrahedra; save its boundary as triangles")
    corners = np.concatenate([polygons.ravel() for polygons in faces])
    sizes = np.repeat([polygons.shape[1] for polygons in faces], list(map(len, faces)))
    return FileSurface.from_polygons(points, corners, sizes)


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
