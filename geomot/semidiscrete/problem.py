"""A transport problem as the solvers see it: distinct sites, each with a positive target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geomot.domains import Domain, Evaluation
from geomot.linalg import Laplacian
from geomot.validation import Floats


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

    def evaluate(self, levels: Floats, guess: State | None, *, moments: bool = False) -> State:
        """Compute the cells, starting from the neighbours in `guess`."""
        cells = self.domain.evaluate(
            self.points, levels, workers=self.workers, guess=guess and guess.cells, moments=moments
        )
        return State(levels, cells, cells.integrals.masses / self.targets)

    def attempt(self, levels: Floats, guess: State, floor: float, *, moments: bool) -> State | None:
        """As `evaluate`, but give up early if some cell has no more than `floor` of its target."""
        cells = self.domain.attempt(
            self.points,
            levels,
            floor * self.targets,
            workers=self.workers,
            guess=guess.cells,
            moments=moments,
        )
        return cells and State(levels, cells, cells.integrals.masses / self.targets)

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

    def hessian(self, state: State) -> tuple[Laplacian, float]:
        """Return the derivative of the masses by the levels, and the unit that it is in."""
        frame = self.domain.frame
        unit = float(self.targets.sum()) / frame.diameter**2
        graph = state.cells.conductances(1 / unit, self.workers)
        leaks = np.zeros(len(self))
        if not self.domain.is_uniform:
            # Blanks can cut a group of cells off from the rest. This sends it across them.
            leaks = LEAK * min(state.roughness, 1) * state.cells.integrals.masses
            leaks /= unit * frame.diameter * self.spread
        return Laplacian(*graph, leaks), unit


LEAK = 1e-4


def inner(a: Floats, b: Floats) -> float:
    """Return a dot product without BLAS, whose threads would compete with the kernels' own."""
    return float(np.einsum("i,i", a, b))
