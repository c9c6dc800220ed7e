"""The kinds of cell in VTK's files.

geomot reads these files itself, because meshio reads no polygonal data, keeps only the last piece
of a grid, and skips the kinds of cell that it does not know.
"""

import numpy as np

from geomot._base.arrays import Indices
from geomot._io.elements import Block
from geomot._io.polygons import unstrip
from geomot._io.surfaces import Attributes
from geomot._io.words import columns, offsets

CELL_KINDS = {0: "vertex", 1: "vertex", 2: "vertex", 3: "line", 4: "line", 21: "line3"}
CELL_KINDS |= {5: "triangle", 6: "strip", 7: "polygon", 8: "pixel", 9: "quad", 10: "tetra"}
CELL_KINDS |= {11: "voxel", 12: "hexahedron", 13: "wedge", 14: "pyramid", 42: "polyhedron"}
CELL_KINDS |= {22: "triangle6", 23: "quad8", 24: "tetra10", 28: "quad9", 35: "line4"}
EMPTY = 0
VERTEX = 1
LINE = 3
POLYLINE = 4
STRIP = 6
POLYGON = 7


def to_blocks(
    corners: Indices, sizes: Indices, types: Indices | int, data: Attributes | None = None
) -> list[Block]:
    """Group cells by their type and their number of nodes. `data` has a row for each cell."""
    if (sizes < 0).any() or sizes.sum() != len(corners) or np.shape(types) not in ((), sizes.shape):
        raise ValueError("it is cut short or damaged: its lists of cells do not fit each other")
    starts = offsets(sizes)
    blocks = []
    for number in np.unique(types):
        kind = CELL_KINDS.get(int(number), f"VTK type {number}")
        is_of_kind = np.equal(types, number)
        for size in np.unique(sizes[np.broadcast_to(is_of_kind, sizes.shape)]):
            rows = np.flatnonzero(is_of_kind & (sizes == size))
            nodes = columns(corners, starts[rows], size)
            if number == STRIP:
                places = unstrip(np.arange(nodes.size), np.full(len(nodes), size))
                triangles = nodes.ravel()[places]
                has_area = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
                nodes = triangles[has_area]
                rows = rows[places[has_area, 0] // max(size, 1)]
            table = {name: values[rows] for name, values in (data or {}).items()}
            blocks.append(Block("triangle" if number == STRIP else kind, nodes, table))
    return blocks
