"""A transport problem as the solvers see it: distinct sites, each with a positive target."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from geomot._base.arrays import Floats
from geomot._core import Multigrid
from geomot._engine import Backend, Cells, Engine, QuadraticCost
from geomot._linalg.laplacian import Laplacian

SPREAD_SAMPLE = 256


@dataclass(frozen=True, eq=False)
class State:
    """Potentials, the cells that they give, and how far those are from their targets."""

    problem: Problem
    potentials: Floats
    cells: Cells

    @cached_property
    def masses(self) -> Floats:
        """The mass of each cell."""
        return self.cells.moments.masses

    @property
    def gradient(self) -> Floats:
        """The derivative of the dual by the potentials."""
        return self.problem.targets - self.masses

    @cached_property
    def ratios(self) -> Floats:
        """Each mass over its target."""
        return self.masses / self.problem.targets

    @cached_property
    def min_ratio(self) -> float:
        """The least mass over target."""
        return self.problem.backend.min(self.ratios)

    @cached_property
    def residual(self) -> float:
        """The largest relative error of a mass."""
        return max(self.problem.backend.max(self.ratios) - 1, 1 - self.min_ratio)

    @cached_property
    def rms_log_error(self) -> float:
        """The merit function: the spread of log(mass / target), or infinity if a cell is empty."""
        if self.min_ratio <= 0:
            return np.inf
        backend = self.problem.backend
        return backend.rms(self.problem.cost.log_errors(self.ratios, backend))

    def dual_slope(self, direction: Floats) -> float:
        """Return the derivative of the dual along a direction."""
        return self.problem.backend.inner(self.gradient, direction)


@dataclass(frozen=True, eq=False)
class Problem:
    """Sites in k-d tree order, and their target masses in the unit of the engine's density."""

    engine: Engine
    cost: QuadraticCost
    points: Floats
    targets: Floats
    multigrid: Multigrid = field(default_factory=Multigrid)  # Shared by its Hessians.

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def backend(self) -> Backend:
        """Where the work runs."""
        return self.engine.backend

    def evaluate(self, potentials: Floats, guess: State | None, *, moments: bool = False) -> State:
        """Compute the cells, starting from the neighbours in `guess`."""
        earlier = guess.cells if guess else None
        cells = self.engine.evaluate(
            self.points, potentials, self.cost, guess=earlier, moments=moments
        )
        return State(self, potentials, cells)

    def evaluate_above(
        self, mass_floor: float, potentials: Floats, guess: State, *, moments: bool
    ) -> State | None:
        """As `evaluate`, but give up early unless each cell has over that part of its target."""
        floors = mass_floor * self.targets
        cells = self.engine.evaluate_above(
            floors, self.points, potentials, self.cost, guess=guess.cells, moments=moments
        )
        return State(self, potentials, cells) if cells else None

    def with_moments(self, state: State) -> State:
        """Return the same cells with their centroids and costs."""
        if state.cells.moments.costs.size:
            return state
        return self.evaluate(state.potentials, state, moments=True)

    def hessian(self, state: State) -> Laplacian:
        """Return the derivative of the masses by the potentials, in `hessian_unit`."""
        scale = 1 / self.hessian_unit
        hessian = self.engine.hessian(
            state.cells, self.points, state.potentials, self.cost, scale=scale
        )
        return replace(hessian, multigrid=self.multigrid)

    def fix_gauge(self, potentials: Floats) -> Floats:
        """Return equivalent potentials, most of which are near zero."""
        return self.cost.fix_gauge(potentials, self.backend)

    @cached_property
    def hessian_unit(self) -> float:
        """The unit that keeps the entries of `hessian` within single precision."""
        return self.backend.sum(self.targets) / self.engine.frame.diameter**2

    @cached_property
    def spread(self) -> float:
        """The size of the cloud of sites, without its far outliers."""
        sample = self.backend.subsample(self.points, SPREAD_SAMPLE)
        return float(np.linalg.norm(np.ptp(sample, axis=0))) or self.engine.frame.diameter

    @property
    def weight_scale(self) -> float:
        """A change of weights that moves the facets across the whole domain."""
        return self.engine.frame.diameter * self.spread
