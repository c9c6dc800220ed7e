"""The cost of transport, and all that depends on it.

The kernels take a site's *potential*: its weight less its squared distance from the frame. That is
the Kantorovich potential of an equivalent cost, and stays small however far away the site lies.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from geomot._base.arrays import Floats, Indices, row_dots
from geomot._engine.backend import Backend
from geomot._engine.cells import Cells
from geomot._engine.density import Density
from geomot._engine.frame import Frame
from geomot._engine.sites import Sites

GAUGE_SAMPLE = 64


@dataclass(frozen=True, eq=False)
class Cost:
    """The squared distance in a frame. This much is needed to compute cells."""

    frame: Frame

    def squared_gaps(self, sites: Floats) -> Floats:
        """Return each site's squared distance from the frame."""
        if (anchors := self.frame.anchors(sites)) is sites:
            return np.zeros(len(sites))
        return row_dots(sites - anchors, sites - anchors)

    def offsets(self, sites: Floats) -> Floats:
        """Return the weights less the potentials.

        Where a constant does not matter, one is taken off, which avoids rounding large gaps.
        """
        if (anchors := self.frame.anchors(sites)) is sites:
            return np.zeros(len(sites))
        beyond = sites - anchors
        nearest = beyond[row_dots(beyond, beyond).argmin()]
        return row_dots(beyond - nearest, beyond + nearest)

    def powers(self, sites: Floats, potentials: Floats, x: Floats) -> Floats:
        """Return the power of each site at the point in the same row of `x`."""
        anchors = self.frame.anchors(sites)
        relative = x - anchors
        return row_dots(relative, relative - 2 * (sites - anchors)) - potentials

    def caps(self, sites: Floats, potentials: Floats) -> Floats | None:
        """Return the squared radii of the balls that cap the cells, if any do."""
        return None

    def rim_gains(self, cells: Cells, sites: Floats, potentials: Floats) -> Floats:
        """Return the derivative of each mass by its potential, through the radius of its cap."""
        return np.zeros(len(sites))


@dataclass(frozen=True, eq=False)
class QuadraticCost(Cost):
    """What solving for the weights needs too, if all mass moves. Other costs override it."""

    # Whether most cells of `first_guess` are about right, though some may be empty.
    guess_is_local: ClassVar[bool] = False

    def fix_gauge(self, potentials: Floats, backend: Backend) -> Floats:
        """Move most potentials near zero, where doubles are densest, if a shift changes nothing."""
        sample = np.sort(backend.subsample(potentials, GAUGE_SAMPLE))
        return potentials - sample[len(sample) // 2]

    def conserve_mass(self, gains: Floats, masses: Floats, backend: Backend) -> Floats:
        """Take off changes of the masses the part that no change of the weights can make."""
        return gains - backend.sum(gains) / backend.sum(masses) * masses

    def log_errors(self, ratios: Floats, backend: Backend) -> Floats:
        """Return the logarithms of mass over target, less their mean if the total is fixed."""
        logs = np.log(ratios)
        logs -= backend.sum(logs) / backend.count(logs)
        return logs

    def is_connected(self, density: Density) -> bool:
        """Say whether the graph of the Hessian is sure to be connected, while no cell is empty."""
        return density.is_uniform

    def potential_scale(self, spread: float) -> float:
        """Return the length whose square the potentials of a cloud of this size can shrink to."""
        return min(spread, self.frame.diameter)

    def free_translation(self, moves: Floats) -> Floats:
        """Return a move, common to all sites, that a change of weights can exactly make up for."""
        return np.where(self.frame.periodic, 0.0, np.median(moves, axis=0))

    def clip_powers(self, powers: Floats, targets: Floats) -> Floats:
        """Return powers at which points would belong to a cell that has them there."""
        return powers

    def guess_fills_cells(self, density: Density) -> bool:
        """Say whether every cell of `first_guess` is sure to have mass."""
        return density.is_uniform

    def first_guess(self, sites: Floats, targets: Floats) -> Floats:
        """Give each site its Voronoi cell in a copy of the cloud that just fills the box.

        Stretching along the axes is the gradient of a convex function, so these are Laguerre cells.
        """
        frame = self.frame
        anchors = frame.anchors(sites)
        potentials = np.zeros(len(sites))
        for axis in np.flatnonzero(~frame.periodic):
            x = sites[:, axis]
            anchor = anchors[:, axis]
            low = x.min()
            high = x.max()
            if high == low:
                continue
            side = frame.edges[axis, axis]
            stretch = side * (1 - 1 / len(sites)) / (high - low)
            # From the middle site's anchor, a site's power at x is x² - 2 x p + convex_term, and
            # its potential is minus that at its own anchor. No term is shared by all sites, since
            # it might be huge.
            origin = anchor[len(anchor) // 2]
            offset = (x - low) - 0.5 * (high - low)
            convex_term = offset * (stretch * offset + side + 2 * (frame.origin[axis] - origin))
            step = anchor - origin
            potentials -= step * (step - 2 * (x - origin)) + convex_term
        return potentials

    def reported_weights(self, sites: Sites, potentials: Floats, owner: Indices) -> Floats:
        """Return a weight for each of the user's rows, of mean zero. `owner` has a site's row."""
        weights = potentials + self.offsets(sites.points)
        table = sites.spread(weights, len(owner), np.nan)
        if len(sites) < len(table):
            # A point without a share must lose everywhere. It does if its power is nowhere below
            # what some site's power can reach.
            gaps = np.linalg.norm(sites.points - self.frame.anchors(sites.points), axis=1)
            losing = (weights - 1.5 * (gaps + self.frame.diameter) ** 2).max()
            table = np.nan_to_num(table[owner], nan=losing)
        return table - table.mean()
