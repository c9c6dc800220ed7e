"""The kinds of cell in VTK's files.

geomot reads these files itself, because meshio reads no polygonal data, keeps only the last piece
of a grid, and skips the kinds of cell that it does not know.
"""

import numpy as np

from geomot._base.arrays import Indices
from geomot._io.elements import Block
from geomot._io.polygons import unstrip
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


def to_blocks(corners: Indices, sizes: Indices, types: Indices | int) -> list[Block]:
    """Group cells by their type and their number of nodes."""
    if (sizes < 0).any() or sizes.sum() != len(corners) or np.shape(types) not in ((), sizes.shape):
        raise ValueError("it is cut short or damaged: its lists of cells do not fit each other")
    starts = offsets(sizes)
    blocks = []
    for number in np.unique(types):
        kind = CELL_KINDS.get(int(number), f"VTK type {number}")
        is_of_kind = np.equal(types, number)
        for size in np.unique(sizes[np.broadcast_to(is_of_kind, sizes.shape)]):
            nodes = columns(corners, starts[is_of_kind & (sizes == size)], size)
            if number == STRIP:
                blocks.append(Block("triangle", unstrip(nodes.ravel(), np.full(len(nodes), size))))
            else:
                blocks.append(Block(kind, nodes))
    return blocks
