"""A potential whose slope is at most 1 along every path through open pixels or voxels.

A multilinear function on a box is steepest at a corner, so one cone for each corner of each box
keeps it feasible everywhere. The boxes are pixels, or blocks of them.
"""

import math
from itertools import product

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, component_labels, group_sums
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot.flows.elements import Elements
from geomot.flows.interior_point import solve_cones
from geomot.flows.space import Solution

MOST_BLOCKS = 4096  # Of voxels. Factoring takes the square of their number.
BYTES_PER_BOX = {2: 3500, 3: 15_000}


class MultilinearElements:
    """Each connected part of a block of pixels is a box, so that thin walls still part them.

    `ahead` has shape (dim, pixels): the next open pixel along each axis, or the pixel itself.

    Attributes
    ----------
    corners : ndarray, shape (2**dim, dim)
        Those of the unit box. Corner `c` of box `b` has the element ``c * boxes + b``.
    strides : ndarray, shape (dim,)
        Between the rows of `corners`, along each axis.
    contacts : list of ndarray, shape (2, k)
        For each axis, the elements behind and ahead of a face that lie at the same node.
    """

    def __init__(self, mask: Bools, ahead: Indices, steps: Floats) -> None:
        dim = mask.ndim
        self.corners = np.array(list(product((0, 1), repeat=dim)))
        self.strides = 2 ** np.arange(dim)[::-1]
        shape = np.array(mask.shape)[:, None]
        pixels = np.arange(mask.size)
        indices = np.indices(mask.shape).reshape(dim, -1)
        block = _block_shape(mask.shape, steps)[:, None]
        starts = indices // block * block
        widths = np.minimum(block, shape - starts)
        is_last = indices == starts + widths - 1
        inside = np.where(is_last, pixels, ahead).ravel()
        parts = component_labels(mask.size, np.tile(pixels, dim), inside)
        self._open = np.flatnonzero(mask)
        firsts, self._boxes = np.unique(parts[self._open], return_inverse=True)
        check_size("the mask's parts", len(firsts), BYTES_PER_BOX[dim])
        self._fractions = ((indices - starts + 0.5) / widths)[:, self._open]

        # Boxes share the corners of a face if a pixel of one touches a pixel of the other there.
        self.contacts = []
        for axis in range(dim):
            behind = np.flatnonzero(is_last[axis] & (ahead[axis] != pixels))
            boxes = np.searchsorted(firsts, parts[np.stack([behind, ahead[axis, behind]])])
            low = np.flatnonzero(self.corners[:, axis] == 0)
            faces = np.stack([low + self.strides[axis], low])
            self.contacts.append((boxes[..., None] + len(firsts) * faces[:, None]).reshape(2, -1))
        same = component_labels(2**dim * len(firsts), *np.hstack(self.contacts))
        self._nodes = np.unique(same, return_inverse=True)[1].reshape(2**dim, -1)
        self._elements = self._corner_elements(widths[:, firsts] * steps[:, None])

    def solve(self, excess: Floats, tol: float, record: Record) -> Solution:
        """As `solve_cones`, but the excess and the potential are at the pixels' centres."""
        count = len(self._elements.labels)
        spread = sum(
            group_sums(nodes[self._boxes], self._weights(corner) * excess[self._open], count)
            for nodes, corner in zip(self._nodes, self.corners, strict=True)
        )
        found = solve_cones(self._elements, np.asarray(spread), tol, record)
        potential = np.zeros(len(excess))
        for nodes, corner in zip(self._nodes, self.corners, strict=True):
            potential[self._open] += self._weights(corner) * found.potential[nodes[self._boxes]]
        return found._replace(potential=potential)

    def _weights(self, corner: Indices) -> Floats:
        return np.where(corner[:, None], self._fractions, 1 - self._fractions).prod(axis=0)

    def _corner_elements(self, sides: Floats) -> Elements:
        """Return an element for each corner of each box, with the edges that meet there."""
        dim, rows = len(sides), np.arange(len(self.corners))
        nodes = self._nodes[np.r_[rows[None], rows ^ self.strides[:, None]]].reshape(dim + 1, -1)
        rates = ((1 - 2 * self.corners.T)[..., None] / sides[:, None]).reshape(dim, -1)
        slopes = np.r_[-rates[None], np.eye(dim)[..., None] * rates]
        labels = component_labels(nodes.max() + 1, np.tile(nodes[0], dim), nodes[1:].ravel())
        return Elements(nodes, slopes, np.ones(nodes.shape[1]), labels)


def _block_shape(shape: tuple[int, ...], steps: Floats) -> Indices:
    """Among voxels, widen the shortest side until there are few blocks, but two along each axis."""
    block = np.ones(len(shape), dtype=int)
    while len(shape) == 3 and math.prod(counts := -(-np.array(shape) // block)) > MOST_BLOCKS:
        block[np.where(counts > 2, block * steps, np.inf).argmin()] += 1
    return block
