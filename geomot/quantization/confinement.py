"""Where points may go."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from geomot import _core
from geomot.arrays import Bools, Floats, row_dots
from geomot.diagrams.sites import place
from geomot.domains import Domain, Surface


@dataclass(frozen=True, eq=False)
class Confinement:
    """Keeps points on a surface, where there is mass if they must be `inside`, or `fixed`."""

    domain: Domain
    inside: bool
    fixed: Bools
    rng: np.random.Generator
    workers: int

    @property
    def _on_surface(self) -> bool:
        return self.domain.rank < self.domain.dim

    def admit(self, points: Floats) -> Floats:
        """Return the nearest places that the points may have."""
        domain = self.domain
        if self._on_surface:
            assert isinstance(domain, Surface)
            return domain.closest(points, needs_mass=self.inside, workers=self.workers)[0]
        if not self.inside:
            return points
        wrapped = domain.frame.wrap(points)
        strays = np.flatnonzero(~domain.has_mass(wrapped))
        if not len(strays):
            return points
        admitted = points.copy()
        nearest = self._refuges.data[self._refuges.query(wrapped[strays])[1]]
        admitted[strays] += nearest - wrapped[strays]
        return admitted

    def moved(self, points: Floats, steps: Floats) -> Floats:
        """Return distinct, admitted places for the points after their steps."""
        ahead = self.admit(points + steps)
        if self.fixed.any():
            ahead[self.fixed] = points[self.fixed]
        return self.parted(ahead)

    def shaken(self, points: Floats, scale: float) -> Floats:
        """Move the points at random, by about this fraction of the domain's size."""
        size = scale * self.domain.frame.diameter
        return self.moved(points, size * self.rng.standard_normal(points.shape))

    def parted(self, points: Floats) -> Floats:
        """Nudge apart the points that coincide, but for one of each group: a fixed one, if any."""
        frame, rows = self.domain.frame, np.arange(len(points))
        for scale in (1e-9, 1e-7, 1e-5):
            first = _core.first_equal(place(frame, points))
            if (first == rows).all():
                break
            twins = first != rows
            twins[first[twins & self.fixed]] = True
            twins &= ~self.fixed
            nudges = scale * frame.diameter * self.rng.standard_normal((twins.sum(), frame.dim))
            points = points.copy()
            points[twins] += nudges
        return points

    def allowed_pulls(self, points: Floats, pulls: Floats) -> Floats:
        """Return the steps to the admitted places that are nearest the centroids."""
        if self._on_surface or self.inside:
            steps = self.admit(points + pulls) - points
            nearer = row_dots(pulls - steps, pulls - steps) < row_dots(pulls, pulls)
            pulls = steps * nearer[:, None]
        return pulls * ~self.fixed[:, None] if self.fixed.any() else pulls

    @cached_property
    def _refuges(self) -> Any:
        """Many places with mass, in a tree. The nearest stands for the nearest of all."""
        from scipy.spatial import KDTree

        count = 16 * len(self.fixed) + 20_000
        return KDTree(self.domain.sample(count, self.rng, power=0.5), balanced_tree=False)
