"""The straight segments between the nodes of a masked grid.

The nodes are the centres of open pixels and the reflex corners of the mask. On a plane, the
segments that stay in open pixels make the visibility graph, whose paths are the geodesics. Large
grids keep only a stencil of directions between centres. So do voxels, whose corners are the
midpoints of edges.
"""

from functools import cached_property
from itertools import combinations, product

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, Indices, in_space, inner, row_dots
from geomot._base.resources import thread_count
from geomot.flows.restricted import LEAST_SLOPE, Arcs, joined

# By dimension. For square pixels, these take 2, 40 and 386 directions.
MOST_STRETCH = {1: 1.0, 2: 1.008, 3: 1.015}
HALVES = 2  # The kernels count offsets in half pixels, which also reach the corners.


class Lattice:
    """A grid without its axes of one pixel. The kernels see it with three axes."""

    def __init__(self, mask: Bools, steps: Floats, periodic: Bools) -> None:
        self._full_shape = mask.shape
        self.axes = np.flatnonzero(np.array(mask.shape) > 1)
        self.dim = len(self.axes)
        missing = (0, 3 - self.dim)
        self.shape = np.pad(np.take(mask.shape, self.axes), missing, constant_values=1)
        self.steps = np.pad(steps[self.axes], missing)
        self.periodic = np.pad(periodic[self.axes], missing)
        self.periods = (self.periodic * self.shape * self.steps)[: self.dim]
        self.mask = mask.reshape(self.shape)
        self._kernel = _core.Lattice(self.mask, self.steps, self.periodic.tolist())

    def centres(self, pixels: Indices) -> Floats:
        """Return the positions of pixels, with the first at the origin."""
        indices = np.unravel_index(pixels, tuple(self.shape))
        return np.stack([indices[k] * self.steps[k] for k in range(self.dim)], axis=1)

    def straight_flow(self, pixels: Indices, moves: Floats, amounts: Floats) -> Floats:
        """Return the flow by pixel and axis, when masses go straight from centre to centre."""
        offsets = HALVES * np.rint(in_space(moves / self.steps[: self.dim]))
        return self.rasterised(pixels, offsets.astype(np.int32), amounts)

    def __len__(self) -> int:
        return len(self._kernel)

    def price(
        self, stencil: Indices, strides: Indices, potential: Floats, previous: Floats
    ) -> tuple[Arcs, float]:
        """Return the arcs that are violated or newly near it, and the steepest slope on any."""
        ends, offsets, steepest = self._kernel.price(
            stencil, strides, potential, previous, LEAST_SLOPE, thread_count()
        )
        return self.arcs(ends[:, 0], ends[:, 1], offsets), steepest

    def taut_cost(self, forest: Arcs, amounts: Floats) -> float:
        """Return the cost of a flow once its paths are pulled taut, from source to sink."""
        saving = self._kernel.taut_saving(forest.tails, forest.heads, forest.offsets, amounts)
        return inner(amounts, forest.lengths) - saving

    @cached_property
    def links(self) -> Arcs:
        """From each centre to the next along each axis, and each corner to the centres round it."""
        is_centre = np.arange(len(self._kernel)) < self.shape.prod()
        moves = [(is_centre, HALVES * row) for row in np.eye(3, dtype=int)[: self.dim]]
        spokes = np.array(list(product((-1, 0, 1), repeat=3)))
        spokes = spokes[(abs(spokes).sum(axis=1) == 2) & ~spokes[:, self.dim :].any(axis=1)]
        moves += [(~is_centre, spoke) for spoke in spokes]
        parts = []
        for is_tail, offset in moves:
            others = self._kernel.follow(offset.tolist())
            tails = np.flatnonzero(is_tail & (others >= 0) & is_centre[others]).astype(np.int32)
            offsets = np.tile(offset.astype(np.int32), (len(tails), 1))
            parts.append(self.arcs(tails, others[tails], offsets))
        return joined(*parts)

    @cached_property
    def stencil(self) -> tuple[Indices, float]:
        """Offsets, and how many times as long as a straight line a path of them may be.

        Cones of directions are split at the sum of two of their rays, as in the Stern-Brocot tree.
        So the rays of each stay a basis of the lattice, and reach every pixel in the cone.
        """
        dim = self.dim
        cones = [np.eye(dim, dtype=np.int32)]
        rays = set(map(tuple, cones[0]))
        stretch = 1.0
        while cones:
            cone = cones.pop()
            vectors = cone * self.steps[:dim]
            units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            within = _stretch_within(units)
            if within <= MOST_STRETCH[dim]:
                stretch = max(stretch, within)
                continue
            ends = min(combinations(range(dim), 2), key=lambda pair: inner(*units[list(pair)]))
            ray = cone[list(ends)].sum(axis=0)
            # A segment that winds round an axis twice within one row enters a pixel twice.
            reach = np.where(self.periodic[:dim], 2 * (ray.sum() - ray), 1) * self.shape[:dim]
            if (ray <= reach).all():
                rays.add(tuple(ray))
                cones += [np.where(np.arange(dim)[:, None] == end, ray, cone) for end in ends]
        mirrored = np.array(list(rays))[:, None] * np.array(list(product((1, -1), repeat=dim)))
        directions = in_space(np.unique(mirrored.reshape(-1, dim), axis=0)).astype(np.int32)
        return HALVES * directions, stretch

    def arcs(self, tails: Indices, heads: Indices, offsets: Indices) -> Arcs:
        """Return segments with their lengths. Offsets count half pixels along three axes."""
        moves = offsets * (self.steps / HALVES)
        return Arcs(tails, heads, offsets, np.sqrt(row_dots(moves, moves)))

    def rasterised(self, tails: Indices, offsets: Indices, amounts: Floats) -> Floats:
        """Return the flow by pixel and axis, when masses go along these segments."""
        flow = np.zeros((self.shape.prod(), len(self._full_shape)))
        flow[:, self.axes] = self._kernel.rasterise(tails, offsets, amounts)[:, : self.dim]
        return flow.reshape(*self._full_shape, -1)


def _stretch_within(units: Floats) -> float:
    """Return the most that a path along these unit vectors exceeds its chord by, as a factor.

    That is one over the distance from the origin to their convex hull.
    """
    weights = np.linalg.lstsq(units @ units.T, np.ones(len(units)), rcond=None)[0]
    if weights.min() >= 0:
        return float(np.sqrt(weights.sum()))
    return max(_stretch_within(np.delete(units, row, 0)) for row in range(len(units)))
