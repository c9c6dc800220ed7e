"""A transport problem as the solvers see it: distinct sites, each with a positive target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geomot.arrays import Floats, inner
from geomot.domains import Domain, Evaluation
from geomot.linalg import Laplacian


@dataclass(frozen=True, eq=False)
class State:
    """Levels, and the cells that they give."""

    levels: Floats
    cells: Evaluation
    ratios: Floats  # Mass over target.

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
        """The standard deviation of log(mass / target), which an empty cell makes infinite."""
        if self.least_ratio <= 0:
            return np.inf
        logs = np.log(self.ratios)
        logs -= logs.sum() / len(logs)
        return float(np.sqrt(inner(logs, logs) / len(logs)))


@dataclass(frozen=True, eq=False)
class Problem:
    """Sites in k-d tree order, and target masses in the domain's `density_unit`."""

    domain: Domain
    points: Floats
    targets: Floats
    workers: int

    def __len__(self) -> int:
        return len(self.targets)

    def state(self, levels: Floats, cells: Evaluation) -> State:
        """Compare cells with the targets."""
        return State(levels, cells, cells.integrals.masses / self.targets)

    def evaluate(self, levels: Floats, guess: State | None, *, moments: bool = False) -> State:
        """Compute the cells, starting from the neighbours in `guess`."""
        cells = self.domain.evaluate(
            self.points,
            levels,
            workers=self.workers,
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
        graph = state.cells.conductances(1 / self.hessian_unit, self.workers)
        return Laplacian(*graph, np.zeros(len(self)))


def centred(levels: Floats) -> Floats:
    """Subtract a median, so that most levels are near zero, where doubles are densest."""
    sample = np.sort(levels[:: len(levels) // 64 + 1])
    return levels - sample[len(sample) // 2]
