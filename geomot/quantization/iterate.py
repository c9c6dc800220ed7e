"""One iterate of a descent."""

import math
from functools import cached_property

import numpy as np

from geomot._base.arrays import TINY, Bools, Floats, row_dots
from geomot.quantization.constraints import Constraints
from geomot.quantization.energies import Placement

# A cell's variance over the squared distance to its nearest neighbour is 1/6 for a square, 1/4 for
# a cube and 5/12 for a rectangle of sides 2 and 1.
ELONGATED = 0.35
ELONGATION_SAMPLE = 16


class Iterate:
    """A placement, with the Lloyd step and the gradient that the constraints leave to it."""

    def __init__(self, placement: Placement, constraints: Constraints) -> None:
        self.placement = placement
        self._constraints = constraints

    @cached_property
    def lloyd_steps(self) -> Floats:
        """From each point to the feasible place that is nearest its centroid."""
        return self._constraints.feasible_steps(self.placement.points, self.placement.to_centroids)

    @cached_property
    def diagonal(self) -> Floats:
        """The second derivative by each coordinate if the cells stayed as they are."""
        shape = self.placement.points.shape
        return np.repeat(2 * self.placement.fractions, shape[1]).reshape(shape)

    @cached_property
    def gradient(self) -> Floats:
        """The derivative of the cost by the points, along the feasible directions."""
        return -self.diagonal * self.lloyd_steps

    @cached_property
    def residual(self) -> float:
        """The root mean square of the Lloyd steps, each in units of its cell's radius."""
        squares = row_dots(self.lloyd_steps, self.lloyd_steps)
        relative = squares / (self.placement.squared_radii + TINY)
        return math.sqrt(self._constraints.engine.backend.inner(self.placement.fractions, relative))

    @cached_property
    def is_empty(self) -> Bools:
        """Which of the points that may move have no mass."""
        return (self.placement.fractions == 0) & ~self._constraints.fixed

    def has_converged(self, tol: float) -> bool:
        """Say whether every point that may move has mass, and is within `tol` of its centroid."""
        return self.residual <= tol and not self.is_empty.any()

    def has_elongated_cells(self) -> bool:
        """Say whether a quarter of a few sampled cells are much longer than they are wide."""
        points = self.placement.points
        frame = self._constraints.engine.frame
        ratios = []
        for row in range(0, len(points), len(points) // ELONGATION_SAMPLE + 1):
            arms = frame.shortest(points - points[row])
            squared_distances = row_dots(arms, arms)
            nearest = squared_distances.min(initial=np.inf, where=squared_distances > 0)
            ratios.append(self.placement.squared_radii[row] / nearest)
        return bool(sorted(ratios)[3 * len(ratios) // 4] >= ELONGATED)
