"""What every domain offers to the solvers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from geomot import _core
from geomot.arrays import Bools, Floats, Indices
from geomot.domains import line
from geomot.domains.evaluation import Evaluation
from geomot.domains.frame import Frame
from geomot.immutable import Immutable
from geomot.validation import Seed, as_count, as_generator, as_number, check_size

# The integrals over a ball's cap lose a digit or more each time that its radius grows tenfold.
FARTHEST_BALL = 1000


class Domain(Immutable, ABC):
    """A shape with a density on it."""

    @property
    @abstractmethod
    def frame(self) -> Frame:
        """The box or torus that holds it."""

    @property
    @abstractmethod
    def mass(self) -> float:
        """The integral of the density."""

    @property
    def dim(self) -> int:
        """The number of coordinates of a point."""
        return self.frame.dim

    @property
    def rank(self) -> int:
        """The dimension of the domain itself, which is 2 for a surface in space."""
        return self.dim

    @property
    def window(self) -> Frame:
        """The frame in the periods that the user gave."""
        return self.frame

    @property
    def outline(self) -> Any:
        """What it fills of its frame, or None if all: a shapely geometry, or a closed mesh."""
        return None

    @property
    def density_unit(self) -> float:
        """The highest density. It counts as 1 in the kernels, which keeps their sums in range."""
        return 1.0

    @property
    def _most_layers(self) -> int:
        """A bound on how many of its polygons lie over one place, where their densities add up."""
        return 1

    @property
    def is_uniform(self) -> bool:
        """Whether the density is 1 all over the frame."""
        return False

    @property
    def takes_radii(self) -> bool:
        """Whether its cells can be capped by discs or balls."""
        return False

    @property
    def profile(self) -> Floats:
        """On a line, the density on equal pixels, in units of `density_unit`."""
        return np.ones(1)

    @property
    def _integrator(self) -> _core.Integrator:
        return _core.Uniform2() if self.dim == 2 else _core.Uniform3()

    def check_caps(self, name: str, points: Floats, radii: Floats | None = None) -> None:
        """Refuse an option that caps cells, if it cannot be had. Without radii, all balls cut."""
        if not self.takes_radii:
            raise ValueError(
                f"{name} is not available on a {self.dim}D {type(self).__name__}; it needs a Box "
                "or Torus in 2D or 3D, a Region, or a 2D Grid"
            )
        distances = np.linalg.norm(points - self.frame.anchors(points), axis=1)
        size = self.frame.diameter
        cuts = True if radii is None else abs(radii - distances) < 2 * size
        if len(far := np.flatnonzero(cuts & (distances > FARTHEST_BALL * size))):
            raise ValueError(
                f"points[{far[0]}] is {distances[far[0]] / size:.3g} times the domain's size away; "
                f"with {name}, a ball can cut the domain from at most {FARTHEST_BALL} times"
            )

    def contains(self, points: Floats) -> Bools:
        """Say which of some wrapped points lie in the domain."""
        return (self.frame.anchors(points) == points).all(axis=1)

    def has_mass(self, points: Floats) -> Bools:
        """Say at which of some wrapped points the density is known to be positive."""
        return self.contains(points)

    def sample(self, count: int, rng: Seed = None, *, power: float = 1.0) -> Floats:
        """Draw points from the density to a power. Their order is not random."""
        check_size("count", as_count("count", count), 300)
        return self._sample(count, as_generator(rng), as_number("power", power, at_most=10))

    def _sample(self, count: int, rng: np.random.Generator, power: float) -> Floats:
        return self.frame.origin + self.frame.combine_edges(rng.random((count, self.dim)))

    def evaluate(
        self,
        sites: Floats,
        levels: Floats,
        *,
        workers: int,
        caps: Floats | None = None,
        guess: Evaluation | None = None,
        moments: bool = False,
    ) -> Evaluation:
        """Compute the cells of distinct, wrapped sites.

        A site's *level* is its weight less its squared distance from the frame. `caps` are the
        squared radii of balls that cap the cells. `guess` is an evaluation of the same sites, at
        other levels or slightly other places.
        """
        cells = self._evaluate(sites, levels, caps, guess, None, moments, workers)
        assert cells is not None
        return cells

    def attempt(
        self,
        sites: Floats,
        levels: Floats,
        floors: Floats,
        *,
        workers: int,
        caps: Floats | None,
        guess: Evaluation,
        moments: bool,
    ) -> Evaluation | None:
        """As `evaluate`, but return None, early, if a mass is not above its entry in `floors`."""
        cells = self._evaluate(sites, levels, caps, guess, floors, moments, workers)
        return cells if cells and (cells.integrals.masses > floors).all() else None

    def _evaluate(
        self,
        sites: Floats,
        levels: Floats,
        caps: Floats | None,
        guess: Evaluation | None,
        floors: Floats | None,
        moments: bool,
        workers: int,
    ) -> Evaluation | None:
        if self.dim == 1:
            return line.evaluate(self.frame, self.profile, sites, levels)
        plain = self.is_uniform and caps is None
        if floors is not None and self._most_layers > 1:
            floors = floors / self._most_layers
        # No layer's density is above 1, so a floor on the mass gives one on the volume.
        diagram = self.frame.core.tessellate(
            sites, levels, guess.diagram if guess else None, floors, moments and plain, workers
        )
        if diagram is None:
            return None
        density = None if plain else self._integrator.integrate(diagram, caps, moments, workers)
        return Evaluation(diagram, density)


def draw(running_total: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Pick items in proportion to their masses, one from each equal stretch of the total."""
    marks = (np.arange(count) + rng.random(count)) * (running_total[-1] * (1 - 1e-15) / count)
    return np.searchsorted(running_total, marks, side="right")


class Filled(Domain):
    """A domain that is its whole frame, at density 1."""

    @property
    def mass(self) -> float:
        """Its length, area or volume."""
        return self.frame.volume

    @property
    def is_uniform(self) -> bool:
        """Always."""
        return True

    @property
    def takes_radii(self) -> bool:
        """In 2D and 3D."""
        return self.dim > 1
