"""What every domain offers to the solvers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot.arrays import Bools, Floats, Indices
from geomot.domains.frame import Frame
from geomot.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The cells of distinct sites in a frame, and a density's integrals over them.

    Integrals are in units of the domain's `density_unit`.
    """

    diagram: _core.Diagram
    density: _core.DensityIntegrals | None  # None if it is 1 all over the frame.

    @property
    def integrals(self) -> _core.CellIntegrals:
        """Masses and, if moments were asked for, centroids and costs."""
        return self.diagram.integrals if self.density is None else self.density.cells

    @property
    def frame_volumes(self) -> Floats:
        """The volume of each cell, inside the domain or not."""
        return self.diagram.integrals.masses

    @property
    def volumes(self) -> Floats:
        """The volume of each cell inside the domain."""
        if self.density is None or self.density.volumes.size == 0:
            return self.frame_volumes
        return self.density.volumes

    def conductances(
        self, scale: float, workers: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]]:
        """Return the graph whose Laplacian is `scale` times the derivative of masses by weights."""
        return self.diagram.conductances(self.density, scale, workers)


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
    def density_unit(self) -> float:
        """The highest density. It counts as 1 in the kernels, which keeps their sums in range."""
        return 1.0

    @property
    def is_uniform(self) -> bool:
        """Whether the density is 1 all over the frame."""
        return self._integrator is None

    @property
    def _integrator(self) -> _core.Integrator | None:
        return None

    def contains(self, points: Floats) -> Bools:
        """Say which of some wrapped points lie in the domain or on its boundary."""
        inside: Bools = (self.frame.anchors(points) == points).all(axis=1)
        return inside

    def has_mass(self, points: Floats) -> Bools:
        """Say at which of some wrapped points the density is positive."""
        return self.contains(points)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw points from the density."""
        return self.frame.origin + self.frame.combine_edges(rng.random((count, self.dim)))

    def evaluate(
        self,
        sites: Floats,
        levels: Floats,
        *,
        workers: int,
        guess: Evaluation | None = None,
        moments: bool = False,
    ) -> Evaluation:
        """Compute the cells of distinct, wrapped sites.

        A site's *level* is its weight less its squared distance from the frame. `guess` is an
        evaluation of the same sites, at other levels or slightly other places.
        """
        cells = self.attempt(sites, levels, None, workers=workers, guess=guess, moments=moments)
        assert cells is not None
        return cells

    def attempt(
        self,
        sites: Floats,
        levels: Floats,
        floors: Floats | None,
        *,
        workers: int,
        guess: Evaluation | None,
        moments: bool,
    ) -> Evaluation | None:
        """As `evaluate`, but return None, early, if a mass is not above its entry in `floors`."""
        # No density is above 1, so a floor on the mass is one on the volume too.
        diagram = self.frame.core.tessellate(
            sites,
            levels,
            guess.diagram if guess else None,
            floors,
            moments and self.is_uniform,
            workers,
        )
        if diagram is None:
            return None
        if self._integrator is None:
            return Evaluation(diagram, None)
        density = self._integrator.integrate(diagram, moments, workers)
        if floors is not None and (density.cells.masses <= floors).any():
            return None
        return Evaluation(diagram, density)


def draw(running_total: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Pick items in proportion to their masses, one from each equal stretch of the total."""
    marks = (np.arange(count) + rng.random(count)) * (running_total[-1] * (1 - 1e-15) / count)
    return np.searchsorted(running_total, marks, side="right")
