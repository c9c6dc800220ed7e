"""Normals for drawing a mesh."""

import numpy as np

from geomot._base.arrays import Floats, Indices, component_labels, group_sums, row_dots
from geomot._mesh.simplices import edge_numbers, manifold_pairs, sides
from geomot._mesh.welding import weld

# A chamfer of 45° stays sharp, and a cylinder of ten sides looks round.
SMOOTH_ANGLE = np.radians(40)


def corner_normals(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Return unit normals, and which of them each corner has. They jump at sharp edges only."""
    arms = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    by_area = np.cross(arms[:, 0], arms[:, 1])
    normals = _unit(by_area)
    first, second = manifold_pairs(edge_numbers(sides(weld(vertices)[1][faces])))
    is_smooth = row_dots(normals[first // 3], normals[second // 3]) > np.cos(SMOOTH_ANGLE)
    # A half-edge has the number of the corner at its tail, which is at the head of its twin.
    tails = np.r_[first[is_smooth], second[is_smooth]]
    twins = np.r_[second[is_smooth], first[is_smooth]]
    fans = component_labels(faces.size, tails, twins - twins % 3 + (twins + 1) % 3)
    picks = np.unique(fans, return_inverse=True)[1]
    return _unit(group_sums(picks, by_area.repeat(3, axis=0))), picks.reshape(-1, 3)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), [0, 0, 1])
