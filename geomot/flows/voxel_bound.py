"""A potential whose slope is at most 1 along every path through open voxels.

Geodesics among voxels bend anywhere along their edges, so no graph on the lattice holds them all.
But a trilinear function on a box is steepest at a corner, so one cone for each corner of each
box keeps it feasible everywhere. Large grids use blocks of voxels as boxes.
"""

import math
from itertools import product

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, component_labels, group_sums
from geomot._base.resources import check_size
from geomot.flows.elements import Elements
from geomot.flows.interior_point import solve_cones

MOST_BLOCKS = 4096
BYTES_PER_BOX = 15_000
TOL = 3e-3  # Less than the bound loses by spreading each mass over the corners of its box.
CORNERS = np.array(list(product((0, 1), repeat=3)))
STRIDES = np.array([4, 2, 1])  # Between the rows of CORNERS, along each axis.


class TrilinearBound:
    """Each connected part of a block of voxels is a box, so that thin walls still part them.

    `ahead` has shape (3, voxels): the next open voxel along each axis, or the voxel itself.
    """

    def __init__(self, mask: Bools, ahead: Indices, steps: Floats) -> None:
        shape = np.array(mask.shape)[:, None]
        voxels = np.arange(mask.size)
        indices = np.indices(mask.shape).reshape(3, -1)
        block = _block_shape(mask.shape, steps)[:, None]
        starts = indices // block * block
        widths = np.minimum(block, shape - starts)
        is_last = indices == starts + widths - 1
        inside = np.where(is_last, voxels, ahead).ravel()
        parts = component_labels(mask.size, np.tile(voxels, 3), inside)
        self._open = np.flatnonzero(mask)
        firsts, self._boxes = np.unique(parts[self._open], return_inverse=True)
        check_size("the mask's parts", len(firsts), BYTES_PER_BOX)
        self._fractions = ((indices - starts + 0.5) / widths)[:, self._open]

        # Boxes share the corners of a face if a voxel of one touches a voxel of the other there.
        shared = []
        for axis in range(3):
            behind = np.flatnonzero(is_last[axis] & (ahead[axis] != voxels))
            boxes = np.searchsorted(firsts, parts[np.stack([behind, ahead[axis, behind]])])
            low = np.flatnonzero(CORNERS[:, axis] == 0)
            faces = np.stack([low + STRIDES[axis], low])
            shared.append((len(CORNERS) * boxes[..., None] + faces[:, None]).reshape(2, -1))
        same = component_labels(len(CORNERS) * len(firsts), *np.hstack(shared))
        self._nodes = np.unique(same, return_inverse=True)[1].reshape(-1, len(CORNERS)).T
        self._elements = _corner_elements(self._nodes, widths[:, firsts] * steps[:, None])

    def potential(self, excess: Floats) -> Floats:
        """Return nearly the best such potential for this excess, at the voxels' centres."""
        count = len(self._elements.labels)
        spread = sum(
            group_sums(nodes[self._boxes], self._weights(corner) * excess[self._open], count)
            for nodes, corner in zip(self._nodes, CORNERS, strict=True)
        )
        at_nodes = solve_cones(self._elements, np.asarray(spread), TOL, lambda _: None).potential
        potential = np.zeros(len(excess))
        for nodes, corner in zip(self._nodes, CORNERS, strict=True):
            potential[self._open] += self._weights(corner) * at_nodes[nodes[self._boxes]]
        return potential

    def _weights(self, corner: Indices) -> Floats:
        return np.where(corner[:, None], self._fractions, 1 - self._fractions).prod(axis=0)


def _block_shape(shape: tuple[int, ...], steps: Floats) -> Indices:
    """Widen the shortest side until there are few blocks, but keep two along each axis."""
    block = np.ones(3, dtype=int)
    while math.prod(counts := -(-np.array(shape) // block)) > MOST_BLOCKS:
        block[np.where(counts > 2, block * steps, np.inf).argmin()] += 1
    return block


def _corner_elements(nodes: Indices, sides: Floats) -> Elements:
    """Return an element for each corner of each box, with the three edges that meet there."""
    rows = np.arange(len(CORNERS))
    corners = nodes[np.r_[rows[None], rows ^ STRIDES[:, None]]].reshape(4, -1)
    rates = ((1 - 2 * CORNERS.T)[..., None] / sides[:, None]).reshape(3, -1)
    slopes = np.r_[-rates[None], np.eye(3)[..., None] * rates]
    labels = component_labels(nodes.max() + 1, np.tile(corners[0], 3), corners[1:].ravel())
    return Elements(corners, slopes, np.ones(corners.shape[1]), labels)
