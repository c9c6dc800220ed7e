"""Costs whose cells are capped by discs or balls."""

from dataclasses import dataclass

import numpy as np

from geomot._base.arrays import TINY, Floats, Indices
from geomot._engine.backend import Backend
from geomot._engine.cells import Cells
from geomot._engine.costs import Cost, QuadraticCost
from geomot._engine.density import Density
from geomot._engine.sites import Sites

# The integrals over a ball's cap lose a digit or more each time that its radius grows tenfold.
FARTHEST_BALL = 1000


@dataclass(frozen=True, eq=False)
class FixedBalls(Cost):
    """Cells that are cut to balls of given size, whatever their weights."""

    squared_radii: Floats

    def caps(self, sites: Floats, potentials: Floats) -> Floats:
        return self.squared_radii


@dataclass(frozen=True, eq=False)
class PartialCost(QuadraticCost):
    """Partial transport, in which mass may stay where it is at no cost (Lévy, 2022).

    A cell is then where its site's power is least and also negative, so its weight is the squared
    radius of a ball that caps it. Weights count in full, not only by their differences.
    """

    guess_is_local = True

    def offsets(self, sites: Floats) -> Floats:
        return self.squared_gaps(sites)

    def caps(self, sites: Floats, potentials: Floats) -> Floats:
        return potentials + self.squared_gaps(sites)

    def rim_gains(self, cells: Cells, sites: Floats, potentials: Floats) -> Floats:
        return 0.5 * cells.rim_masses() / np.sqrt(np.maximum(self.caps(sites, potentials), TINY))

    def fix_gauge(self, potentials: Floats, backend: Backend) -> Floats:
        return potentials

    def conserve_mass(self, gains: Floats, masses: Floats, backend: Backend) -> Floats:
        return gains

    def log_errors(self, ratios: Floats, backend: Backend) -> Floats:
        return np.log(ratios)

    def is_connected(self, density: Density) -> bool:
        return False

    def potential_scale(self, spread: float) -> float:
        return self.frame.diameter

    def free_translation(self, moves: Floats) -> Floats:
        return np.zeros(self.frame.dim)

    def clip_powers(self, powers: Floats, targets: Floats) -> Floats:
        return np.where(powers < 0, powers, -(self._lone_radii(targets) ** 2))

    def guess_fills_cells(self, density: Density) -> bool:
        return False

    def first_guess(self, sites: Floats, targets: Floats) -> Floats:
        """Give each site the ball that would hold its target if it were alone."""
        return self._lone_radii(targets) ** 2 - self.squared_gaps(sites)

    def reported_weights(self, sites: Sites, potentials: Floats, owner: Indices) -> Floats:
        return sites.spread(self.caps(sites.points, potentials), len(owner))[owner]

    def _lone_radii(self, targets: Floats) -> Floats:
        """Return the radii of the balls that hold the targets at the highest density."""
        dim = self.frame.dim
        unit_ball = np.pi * (1 if dim == 2 else 4 / 3)
        return (targets / unit_ball) ** (1 / dim)


def check_balls(name: str, density: Density, points: Floats, radii: Floats | None = None) -> None:
    """Refuse an option that caps cells, if it cannot be had. Without radii, all balls cut."""
    frame = density.frame
    if not density.allows_caps:
        raise ValueError(
            f"{name} is not available on this {frame.dim}D domain; it needs a Box or Torus in 2D "
            "or 3D, a Region, or a 2D Grid"
        )
    distances = np.linalg.norm(points - frame.anchors(points), axis=1)
    size = frame.diameter
    cuts = True if radii is None else abs(radii - distances) < 2 * size
    if len(far := np.flatnonzero(cuts & (distances > FARTHEST_BALL * size))):
        raise ValueError(
            f"points[{far[0]}] is {distances[far[0]] / size:.3g} times the domain's size away; "
            f"with {name}, a ball can cut the domain from at most {FARTHEST_BALL} times"
        )
