"""A transport problem as the solvers see it: distinct sites, each with a positive target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geomot.arrays import Floats, inner
from geomot.diagrams.sites import squared_gaps
from geomot.domains import Domain, Evaluation
from geomot.linalg import Laplacian


@dataclass(frozen=True, eq=False)
class State:
    """Levels, and the cells that they give."""

    levels: Floats
    cells: Evaluation
    ratios: Floats  # Mass over target.
    partial: bool

    @cached_property
    def residual(self) -> float:
        """The largest relative error of a mass."""
        return float(max(self.ratios.max() - 1, 1 - self.least_ratio))

    @cached_property
    def least_ratio(self) -> float:
        """The least mass over target."""
        return float(self.ratios.min())

    @cached_property
    def roughness(self) -> float:
        """The spread of log(mass / target), about its mean if the total mass cannot change."""
        if self.least_ratio <= 0:
            return np.inf
        logs = np.log(self.ratios)
        if not self.partial:
            logs -= logs.sum() / len(logs)
        return float(np.sqrt(inner(logs, logs) / len(logs)))


@dataclass(frozen=True, eq=False)
class Problem:
    """Sites in k-d tree order, and target masses in the domain's `density_unit`."""

    domain: Domain
    points: Floats
    targets: Floats
    workers: int
    partial: bool = False  # If so, the weights are also the squared radii that cap the cells.

    def __len__(self) -> int:
        return len(self.targets)

    def state(self, levels: Floats, cells: Evaluation) -> State:
        """Compare cells with the targets."""
        return State(levels, cells, cells.integrals.masses / self.targets, self.partial)

    def caps(self, levels: Floats) -> Floats | None:
        """Return the squared radii that cap the cells, if any do."""
        return levels + squared_gaps(self.domain.frame, self.points) if self.partial else None

    def gauged(self, levels: Floats) -> Floats:
        """If only differences matter, move most levels near zero, where doubles are densest."""
        if self.partial:
            return levels
        sample = np.sort(levels[:: len(levels) // 64 + 1])
        return levels - sample[len(sample) // 2]

    def ball_radii(self) -> Floats:
        """Return the radii of the balls that hold the targets at the highest density."""
        dim = self.domain.dim
        return (self.targets / (np.pi * (1 if dim == 2 else 4 / 3))) ** (1 / dim)

    def evaluate(self, levels: Floats, guess: State | None, *, moments: bool = False) -> State:
        """Compute the cells, starting from the neighbours in `guess`."""
        cells = self.domain.evaluate(
            self.points,
            levels,
            workers=self.workers,
            caps=self.caps(levels),
            guess=guess.cells if guess else None,
            moments=moments,
        )
        return self.state(levels, cells)

    def attempt(self, levels: Floats, guess: State, floor: float, *, moments: bool) -> State | None:
        """As `evaluate`, but give up early if a cell has no more than `floor` of its target."""
        cells = self.domain.attempt(
            self.points,
            levels,
            floor * self.targets,
            workers=self.workers,
            caps=self.caps(levels),
            guess=guess.cells,
            moments=moments,
        )
        return self.state(levels, cells) if cells else None

    def with_moments(self, state: State) -> State:
        """Return the same cells with their centroids and costs."""
        if state.cells.integrals.costs.size:
            return state
        return self.evaluate(state.levels, state, moments=True)

    @cached_property
    def spread(self) -> float:
        """The size of the cloud of sites, without its far outliers."""
        sample = self.points[:: len(self) // 256 + 1]
        return float(np.linalg.norm(np.ptp(sample, axis=0))) or self.domain.frame.diameter

    @cached_property
    def hessian_unit(self) -> float:
        """The unit that keeps the entries of `hessian` within single precision."""
        return float(self.targets.sum()) / self.domain.frame.diameter**2

    def hessian(self, state: State) -> Laplacian:
        """Return the derivative of the masses by the levels."""
        cells, scale, caps = state.cells, 1 / self.hessian_unit, self.caps(state.levels)
        graph = cells.diagram.conductances(cells.density, scale, self.workers)
        return Laplacian(
            *graph, np.zeros(len(self)) if caps is None else scale * cells.rim_gains(caps)
        )
