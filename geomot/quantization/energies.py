"""The quantization energy of a set of points, with free or fixed masses."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from geomot.arrays import Floats, inner, row_dots
from geomot.diagrams.sites import place, squared_gaps
from geomot.domains import Domain
from geomot.semidiscrete.methods import roughly_solved
from geomot.semidiscrete.problem import Problem, State
from geomot.semidiscrete.start import cold_start, warm_start


@dataclass(frozen=True, eq=False)
class Placement:
    """Points, and what their cells say about them. The gradient is ``-2 * fractions * pulls``."""

    points: Floats
    cost: float
    fractions: Floats  # Of the whole mass.
    pulls: Floats  # From each point to its centroid, or zero without mass.
    cells: Any
    spreads: (
        Floats  # The mean squared distance within each cell, which its step is measured against.
    )


class Energy(Protocol):
    """Computes a placement of distinct points, from the neighbours of an earlier one."""

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """`accuracy` is the typical relative error that masses may have."""
        ...


@dataclass(frozen=True)
class FreeMasses:
    """Each point gets its Voronoi cell."""

    domain: Domain
    workers: int

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """Compute one diagram."""
        domain = self.domain
        sites = place(domain.frame, points)
        levels = -squared_gaps(domain.frame, sites)
        guess = earlier.cells if earlier else None
        cells = domain.evaluate(sites, levels, workers=self.workers, guess=guess, moments=True)
        found = cells.integrals
        pulls = found.centroids.reshape(sites.shape) - sites
        if not found.masses.all():
            pulls[found.masses == 0] = 0
        scale = domain.density_unit / domain.mass
        cost = scale * found.costs.sum()
        return Placement(
            points, cost, scale * found.masses, pulls, cells, found.costs / (found.masses + 1e-300)
        )


@dataclass(frozen=True)
class Solved:
    """A transport problem, its solution, and the vectors from the sites to their centroids."""

    problem: Problem
    state: State
    pulls: Floats

    @property
    def weights(self) -> Floats:
        """The weights of the sites."""
        return self.state.levels + squared_gaps(self.problem.domain.frame, self.problem.points)


@dataclass(frozen=True)
class FixedMasses:
    """The mean cost of transport from some domains to points with given shares."""

    domains: tuple[Domain, ...]
    coordinates: Floats  # What each domain counts for. They add up to 1, as the shares do.
    shares: Floats
    workers: int

    def __call__(self, points: Floats, earlier: Placement | None, accuracy: float) -> Placement:
        """Solve a transport problem for each domain. Its `cells` are a `Solved` for each."""
        before = earlier.cells if earlier else [None] * len(self.domains)
        solved = [
            self._solve(*pair, points, accuracy) for pair in zip(self.domains, before, strict=True)
        ]
        cost, spreads, pulls = 0.0, np.zeros(len(points)), np.zeros(points.shape)
        for coordinate, each in zip(self.coordinates, solved, strict=True):
            found, targets = each.state.cells.integrals, each.problem.targets
            # Unlike the plain cost, the dual value is off only by the square of the masses' error.
            value = found.costs.sum() + inner(each.weights, targets - found.masses)
            cost += (
                coordinate * value / targets.sum() if each.state.roughness <= accuracy else np.inf
            )
            moved = row_dots(each.pulls, each.pulls)
            spreads += coordinate * np.maximum(
                found.costs / targets - moved * each.state.ratios, 1e-12 * moved
            )
            pulls += coordinate * each.pulls
        return Placement(points, cost, self.shares, pulls, solved, spreads)

    def _solve(
        self, domain: Domain, before: Solved | None, points: Floats, accuracy: float
    ) -> Solved:
        frame = domain.frame
        sites = place(frame, points)
        if before is None:
            targets = domain.mass / domain.density_unit * self.shares
            problem = Problem(domain, sites, targets, self.workers)
            state = cold_start(problem)
        else:
            problem = replace(before.problem, points=sites)
            moves = frame.shortest(sites - before.problem.points)
            # Each site keeps the power that it had at its centroid.
            weights = before.weights + row_dots(moves, moves - 2 * before.pulls)
            levels = problem.gauged(weights - squared_gaps(frame, sites))
            state = warm_start(problem, levels, before.state)
        state = problem.with_moments(roughly_solved(problem, state, accuracy))
        pulls = state.cells.integrals.centroids.reshape(sites.shape) - sites
        return Solved(problem, state, np.nan_to_num(pulls))
