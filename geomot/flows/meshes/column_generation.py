"""Transport along geodesics between vertices, by column generation.

The master problem is a min-cost flow whose arcs are real paths, so its cost is an upper bound. A
distance transform of its potentials is their c-transform. That has a slope of at most 1, so it
gives a lower bound, and its shortest paths are the arcs to price in.
"""

from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._base.monitoring import Record
from geomot.flows.restricted import ROUNDING, Arcs, RestrictedProblem

MAX_ROUNDS = 400
# Prices are taken this far from the master's potentials towards the best feasible ones (Wentges,
# 1997). That saves rounds when masses move far.
SMOOTHING = 0.5


class Distances(NamedTuple):
    """At each vertex, the least offset of a seed plus the length of a path from it."""

    values: Floats
    seeds: Indices  # -1 where no seed is in reach, and the value is infinite.
    lipschitz: Floats  # Has a slope of at most 1. It is `values` if the paths are the shortest.


# Takes an offset for each vertex, which is infinite if the vertex is no seed.
Transform: TypeAlias = Callable[[Floats], Distances]


class Bracket:
    """The best bounds so far on the cost of moving an excess, and the potential of the lower."""

    def __init__(self, excess: Floats, potential: Floats) -> None:
        self.excess = excess
        self.potential = potential
        self.lower = inner(potential, excess)
        self.upper = np.inf

    @property
    def gap(self) -> float:
        """The distance between the bounds, over the upper one."""
        return max(1 - self.lower / self.upper, 0.0) if self.upper > 0 else 0.0

    def offer_potential(self, potential: Floats) -> None:
        """Keep a potential if it is the best."""
        value = inner(potential, self.excess)
        if value > self.lower:
            self.potential = potential
            self.lower = value

    def offer_cost(self, cost: float) -> None:
        """Keep the cost of a flow if it is the least."""
        self.upper = min(self.upper, cost)


class Master:
    """A min-cost flow among the vertices that have an excess. It narrows the `bracket` it is given.

    It starts from paths along the `edges`, each of which is listed once.
    """

    def __init__(self, bracket: Bracket, points: Floats, edges: Indices, labels: Indices) -> None:
        self.bracket = bracket
        self._support = np.flatnonzero(bracket.excess)
        self._supply = bracket.excess[self._support]
        self._nodes = np.cumsum(bracket.excess != 0, dtype=np.int32) - 1
        self._labels = np.unique(labels[self._support], return_inverse=True)[1]
        self._problem = RestrictedProblem(
            self._supply,
            self._labels,
            self._between_voronoi_neighbours(points, edges),
            guess=bracket.potential[self._support],
        )
        bracket.offer_cost(self._problem.cost)

    def improve(self, transform: Transform, tol: float, record: Record) -> float:
        """Price arcs in until `transform` shows that at most `tol` of the cost can still be saved.

        Return that fraction. It is the gap of the bracket if the transform is exact.
        """
        priced = Bracket(self.bracket.excess, self.bracket.potential)
        priced.offer_cost(self.bracket.upper)
        smoothing = SMOOTHING
        for sign in islice(cycle([-1, 1]), MAX_ROUNDS):
            if priced.gap <= tol:
                break
            centre = priced.potential[self._support]
            own = self._problem.potential
            prices = self._centred(smoothing * centre + (1 - smoothing) * own)
            potential, candidates = self._price(transform, prices, sign)
            priced.offer_potential(potential)
            before = self._problem.cost
            has_violations = self._problem.improve(candidates)
            self.bracket.offer_cost(self._problem.cost)
            priced.offer_cost(self.bracket.upper)
            record(priced.gap)
            if not (smoothing or has_violations):
                break
            smoothing = SMOOTHING if self._problem.cost < (1 - ROUNDING) * before else 0
        return priced.gap

    def _price(self, transform: Transform, prices: Floats, sign: int) -> tuple[Floats, Arcs]:
        """Return the transform from the sinks if `sign` is 1, else the sources, and its paths."""
        is_seed = sign * self._supply < 0
        offsets = np.full(len(self._nodes), np.inf)
        offsets[self._support[is_seed]] = sign * prices[is_seed]
        found = transform(offsets)
        ends = self._support[found.seeds[self._support] != self._support]
        seeds = found.seeds[ends]
        paths = self._arcs(np.array([ends, seeds])[::sign], found.values[ends] - offsets[seeds])
        is_reached = found.seeds >= 0
        self.bracket.offer_potential(np.where(is_reached, sign * found.lipschitz, 0))
        return np.where(is_reached, sign * found.values, 0), paths

    def _between_voronoi_neighbours(self, points: Floats, edges: Indices) -> Arcs:
        """Return an arc each way for each edge whose ends are nearest to different nodes."""
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
        graph = sparse.csr_array((lengths, edges.T.astype(np.int32)), (len(points),) * 2)
        distances, _, nearest = dijkstra(
            graph, directed=False, indices=self._support, return_predecessors=True, min_only=True
        )
        ends = nearest[edges.T]
        joins = ends[0] != ends[1]
        costs = lengths[joins] + distances[edges[joins]].sum(axis=1)
        return self._arcs(ends[:, joins], costs).both_ways()

    def _arcs(self, ends: Indices, lengths: Floats) -> Arcs:
        tails, heads = self._nodes[ends]
        return Arcs(tails, heads, offsets=np.zeros((len(lengths), 0)), lengths=lengths)

    def _centred(self, potentials: Floats) -> Floats:
        """Subtract each component's mean, so that sums with short lengths keep their digits."""
        totals = group_sums(self._labels, potentials)[self._labels]
        return potentials - totals / np.bincount(self._labels)[self._labels]
