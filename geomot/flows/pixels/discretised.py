"""The plain discrete problem on a grid, by finite differences.

Each pixel has an element for every choice of a neighbour, behind or ahead, along each axis. No
element may have a gradient over 1, so mirroring or transposing the grid changes nothing.
A neighbour that is masked, or beyond a wall, is left out of its element.
"""

import math
from functools import cached_property
from itertools import product

import numpy as np

from geomot._base.arrays import Bools, Floats, Indices, component_labels, inner
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot.domains import Box
from geomot.flows.elements import Elements
from geomot.flows.interior_point import solve_cones
from geomot.flows.pixels.splitting import Stencils, solve_spectral
from geomot.flows.space import Solution
from geomot.spaces.grids import pixel_neighbours

# Splitting runs in single precision. Where it misses, grids up to these sizes are factored instead.
LEAST_SPLIT_TOL = 2e-5
MOST_FACTORED = {1: math.inf, 2: 2**20, 3: 2**15}


class DiscretisedGrid:
    """The open pixels of a box, whose sides are `steps`."""

    def __init__(self, box: Box, mask: Bools, steps: Floats) -> None:
        self.box = box
        self.mask = mask
        self.steps = steps
        self.shape = mask.shape
        self.periodic = box.periodic
        self.nodes = np.arange(mask.size)
        self.sides = np.array(list(product((0, 1), repeat=box.dim)))
        self.labels: Indices = np.zeros_like(self.nodes)
        if not mask.all():
            ahead = self.neighbours[1].ravel()
            self.labels = component_labels(mask.size, np.tile(self.nodes, box.dim), ahead)

    @cached_property
    def neighbours(self) -> Indices:
        """Behind and ahead of each pixel along each axis: another pixel, or itself if none."""
        others, is_open = pixel_neighbours(self.box, self.shape), self.mask.ravel()
        return np.where(is_open & is_open[others], others, self.nodes)

    @cached_property
    def elements(self) -> Elements:
        """For each row of `sides`, those of the open pixels."""
        dim, centres = len(self.shape), np.flatnonzero(self.mask)
        # Nested dissection fills about n log n entries in 2D, and n to the power 4/3 in 3D.
        fill = 300 * len(centres) ** (1 / 3) if min(self.shape) > 8 and dim == 3 else 1500
        check_size("the grid", len(centres), 500 * 2**dim + fill)
        others = self.neighbours[self.sides, np.arange(dim)][..., centres]
        rates = (2 * self.sides[..., None] - 1) / self.steps[:, None] * (others != centres)
        rates = np.concatenate(list(rates), axis=1)
        slopes = np.r_[-rates[None], np.eye(dim)[..., None] * rates]
        corners = np.vstack([np.tile(centres, 2**dim), np.concatenate(list(others), axis=1)])
        return Elements(corners, slopes, np.ones(corners.shape[1]), self.labels)

    def solve(self, excess: Floats, tol: float, record: Record) -> Solution:
        """Solve large open grids by splitting, and the rest by the interior-point method."""
        dim = len(self.shape)
        can_split = self.mask.all() and dim > 1 and min(self.shape) > 8 and len(excess) > 5000
        can_factor = len(excess) <= MOST_FACTORED[dim]
        found = None
        if can_split and (tol >= LEAST_SPLIT_TOL or not can_factor):
            grid, budget = excess.reshape(self.shape), 2000 if can_factor else 10_000
            found = solve_spectral(grid, self.steps, self.periodic, tol, budget, record)
            if can_factor and inner(found.potential, excess) < (1 - tol) * found.upper_bound:
                found = None
        if found is None:
            found = solve_cones(self.elements, excess, tol, record)
            found = found._replace(flow=self._crossings(found.flow))
        return found._replace(potential=found.potential.ravel())

    def _crossings(self, vectors: Floats) -> Floats:
        """Return the mass that goes from each pixel to the next along each axis."""
        dim = len(self.shape)
        by_pixel = np.zeros((dim, 2**dim, *self.shape))
        by_pixel[:, :, self.mask] = -vectors.reshape(dim, 2**dim, -1)
        return np.stack(
            Stencils(self.shape, self.steps, self.periodic).crossings(by_pixel), axis=-1
        )
