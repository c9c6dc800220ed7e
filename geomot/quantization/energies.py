"""The quantization energy of a set of points, with free or fixed masses."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from geomot._base.arrays import TINY, Floats, row_dots
from geomot._engine import Cells, Cost, Engine, QuadraticCost
from geomot._engine.sites import placed_in
from geomot.semidiscrete.methods import roughly_solved
from geomot.semidiscrete.problem import Problem, State
from geomot.semidiscrete.start import cold_start, warm_start

# A variance is found as a difference, and is taken to be at least this much of what is subtracted.
VARIANCE_ROUNDING = 1e-12
# One mass may be off by this many times the accuracy. The energy is a sum, and hardly feels it.
OUTLIER = 100


@dataclass(frozen=True, eq=False)
class Placement:
    """Points and their cells' figures. The gradient is ``-2 * fractions * to_centroids``."""

    points: Floats
    cost: float
    fractions: Floats  # Of the whole mass.
    to_centroids: Floats  # From each point, or zero without mass.
    # The mean squared distance within each cell, which its point's step is measured against.
    squared_radii: Floats
    cells: Cells | None = None  # With free masses, as is the next.
    potentials: Floats | None = None
    transports: tuple[Solved, ...] = ()  # With fixed masses, one for each domain.


class Energy(Protocol):
    """Computes a placement of distinct points, from the neighbours of an earlier one."""

    is_exact: ClassVar[bool]  # Whether `accuracy` has no effect.

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """`accuracy` is the typical relative error that masses may have."""
        ...


@dataclass(frozen=True)
class FreeMasses:
    """Each point gets its Voronoi cell."""

    engine: Engine
    cost: Cost
    is_exact: ClassVar[bool] = True

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """Compute one diagram."""
        engine = self.engine
        sites = placed_in(engine.frame, points)
        guess = earlier.cells if earlier else None
        potentials = -self.cost.squared_gaps(sites)  # Those of zero weights.
        cells = engine.evaluate(sites, potentials, self.cost, guess=guess, moments=True)
        moments = cells.moments
        to_centroids = moments.centroids.reshape(sites.shape) - sites
        if not moments.masses.all():
            to_centroids[moments.masses == 0] = 0
        scale = engine.density.unit / engine.density.mass
        return Placement(
            points=points,
            cost=scale * engine.backend.sum(moments.costs),
            fractions=scale * moments.masses,
            to_centroids=to_centroids,
            squared_radii=moments.costs / (moments.masses + TINY),
            cells=cells,
            potentials=potentials,
        )


@dataclass(frozen=True)
class Solved:
    """The solution of a transport problem, and the vectors from its sites to their centroids."""

    state: State
    to_centroids: Floats

    @property
    def weights(self) -> Floats:
        """The weights of the sites."""
        problem = self.state.problem
        return self.state.potentials + problem.cost.squared_gaps(problem.points)

    @property
    def dual_value(self) -> float:
        """Kantorovich's dual. Unlike the cost, it is off by the square of the masses' error."""
        backend = self.state.problem.backend
        costs = self.state.cells.moments.costs
        return backend.sum(costs) + backend.inner(self.weights, self.state.gradient)

    @property
    def variances(self) -> Floats:
        """The mean squared distance from each cell to its centroid."""
        offsets = row_dots(self.to_centroids, self.to_centroids)
        about_sites = self.state.cells.moments.costs / self.state.problem.targets
        return np.maximum(about_sites - offsets * self.state.ratios, VARIANCE_ROUNDING * offsets)


@dataclass(frozen=True)
class FixedMasses:
    """The mean cost of transport from some domains to points with given shares."""

    engines: tuple[Engine, ...]
    costs: tuple[QuadraticCost, ...]
    coordinates: Floats  # What each domain counts for. They add up to 1, as the shares do.
    shares: Floats
    is_exact: ClassVar[bool] = False

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """Solve a transport problem for each domain. If one is not solved, the cost is infinite."""
        transports = tuple(
            self._solve(k, earlier.transports[k] if earlier else None, points, accuracy)
            for k in range(len(self.engines))
        )
        cost = 0.0
        variances = np.zeros(len(points))
        to_centroids = np.zeros(points.shape)
        for coordinate, solved in zip(self.coordinates, transports, strict=True):
            problem = solved.state.problem
            is_solved = solved.state.rms_log_error <= accuracy
            total = problem.backend.sum(problem.targets)
            cost += coordinate * solved.dual_value / total if is_solved else np.inf
            variances += coordinate * solved.variances
            to_centroids += coordinate * solved.to_centroids
        return Placement(
            points=points,
            cost=cost,
            fractions=self.shares,
            to_centroids=to_centroids,
            squared_radii=variances,
            transports=transports,
        )

    def _solve(self, k: int, before: Solved | None, points: Floats, accuracy: float) -> Solved:
        engine = self.engines[k]
        sites = placed_in(engine.frame, points)
        if before is None:
            targets = engine.density.mass / engine.density.unit * self.shares
            problem = Problem(engine, self.costs[k], sites, targets)
            state = cold_start(problem)
        else:
            problem = replace(before.state.problem, points=sites)
            moves = engine.frame.shortest(sites - before.state.problem.points)
            # Each site keeps the power that it had at its centroid.
            weights = before.weights + row_dots(moves, moves - 2 * before.to_centroids)
            potentials = problem.fix_gauge(weights - problem.cost.squared_gaps(sites))
            state = warm_start(problem, potentials, before.state)
        state = problem.with_moments(roughly_solved(problem, state, accuracy, OUTLIER))
        to_centroids = state.cells.moments.centroids.reshape(sites.shape) - sites
        return Solved(state, np.nan_to_num(to_centroids))
