"""Where points may go."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from geomot import _core
from geomot._base.arrays import Bools, Floats, row_dots
from geomot._engine import Engine
from geomot._engine.sites import placed_in

# In diameters of the domain: coincident points are nudged by each in turn, until they part.
NUDGES = (1e-9, 1e-7, 1e-5)
# The support is stood for by this many samples, and more for each point.
SUPPORT_SAMPLES = 20_000
SUPPORT_SAMPLES_PER_POINT = 16


@dataclass(frozen=True, eq=False)
class Constraints:
    """Keeps points on a surface, where there is mass if they must be `inside`, or `fixed`."""

    engine: Engine
    inside: bool
    fixed: Bools
    rng: np.random.Generator

    def project(self, points: Floats) -> Floats:
        """Return the nearest feasible places, or `points` itself if all places are."""
        on_surface = self.engine.project(points, needs_mass=self.inside)
        if on_surface is not None:
            return on_surface
        if not self.inside:
            return points
        wrapped = self.engine.frame.wrap(points)
        outside = np.flatnonzero(~self.engine.density.has_mass(wrapped))
        projected = points.copy()
        if len(outside):
            nearest = self._support.data[self._support.query(wrapped[outside])[1]]
            projected[outside] += nearest - wrapped[outside]
        return projected

    def moved(self, points: Floats, steps: Floats) -> Floats:
        """Return distinct, feasible places for the points after their steps."""
        ahead = self.project(points + steps)
        if self.fixed.any():
            ahead[self.fixed] = points[self.fixed]
        return self.separated(ahead)

    def perturbed(self, points: Floats, deviation: float | Floats) -> Floats:
        """Move the points by Gaussian noise."""
        return self.moved(points, deviation * self.rng.standard_normal(points.shape))

    def separated(self, points: Floats) -> Floats:
        """Nudge apart the points that coincide, but for one of each group: a fixed one, if any."""
        frame = self.engine.frame
        rows = np.arange(len(points))
        for nudge in NUDGES:
            first = _core.first_equal(placed_in(frame, points))
            if (first == rows).all():
                break
            must_move = first != rows
            must_move[first[must_move & self.fixed]] = True
            must_move &= ~self.fixed
            points = points.copy()
            noise = self.rng.standard_normal((must_move.sum(), frame.dim))
            points[must_move] += nudge * frame.diameter * noise
        return points

    def feasible_steps(self, points: Floats, to_centroids: Floats) -> Floats:
        """Return the steps to the feasible places that are nearest the centroids."""
        steps = to_centroids
        if self.inside or self.engine.rank < self.engine.frame.dim:
            steps = self.project(points + to_centroids) - points
            remainders = to_centroids - steps
            is_nearer = row_dots(remainders, remainders) < row_dots(to_centroids, to_centroids)
            steps = steps * is_nearer[:, None]
        return steps * ~self.fixed[:, None] if self.fixed.any() else steps

    @cached_property
    def _support(self) -> Any:
        """A k-d tree of places with mass. The nearest of them stands for the nearest of all."""
        from scipy.spatial import KDTree

        count = SUPPORT_SAMPLES_PER_POINT * len(self.fixed) + SUPPORT_SAMPLES
        return KDTree(self.engine.density.sample(count, self.rng, power=0.5), balanced_tree=False)
