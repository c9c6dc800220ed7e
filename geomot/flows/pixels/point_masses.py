"""The Euclidean Wasserstein-1 distance between point masses, by column generation.

The network simplex solves on a few arcs for each point. The c-transform of its potential gives a
lower bound, and the best arc to add at each point. The first arcs come from a given plan, or from
the same problem with runs of points merged, as in multiscale methods for transport.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from geomot._base.arrays import TINY, Floats, Indices, inner, merge_runs, row_dots
from geomot._base.monitoring import Record
from geomot.flows.envelopes import lowest_cones
from geomot.flows.restricted import Arcs, RestrictedProblem, joined

# These were chosen by measurement on photographs, blurs and noise.
MOST_FULLY_JOINED = 40  # Up to this many points start with all their pairs.
RUN = 4  # Points that merge into one.
NEIGHBOURS = 8
COARSE_TOL = 0.005

POINTS_PER_QUERY = 2**16  # Ctrl-C waits for the k-d tree.


@dataclass(frozen=True)
class PointMasses:
    """Signed masses that sum to zero, at points of 2 or 3 coordinates in `spatial_order`.

    `periods` is zero along the axes that have none.
    """

    points: Floats
    excess: Floats
    periods: Floats

    def solve(self, tol: float, record: Record) -> RestrictedProblem:
        """Return a flow whose cost is within `tol` of the value of its `feasible_potential`."""
        return self._improved(self._start_from_coarser(), tol, record, lower_bound=0)

    def tighten(
        self, sources: Indices, sinks: Indices, potential: Floats, tol: float, record: Record
    ) -> RestrictedProblem:
        """As `solve`, from the pairs of a plan, heaviest first, and a feasible potential.

        That potential may be the one that proves the gap.
        """
        near = self._near()
        near = near.take(np.flatnonzero(self.excess[near.tails] * self.excess[near.heads] < 0))
        arcs = joined(self._arcs(sources, sinks), self._chain(1), near, self._price(potential)[1])
        problem = self._restricted(arcs, potential, n_basic=len(sources))
        return self._improved(problem, tol, record, lower_bound=inner(potential, self.excess))

    def feasible_potential(self, potential: Floats, points: Floats) -> Floats:
        """Extend a potential from the sinks to any points, with a slope of at most 1."""
        return self._c_transform(points, np.flatnonzero(self.excess <= 0), potential)[0]

    def lowered_at_sinks(self, potential: Floats) -> Floats:
        """Return a potential that is as low at each sink as its values at the sources allow."""
        is_source = self.excess > 0
        lowered = potential.copy()
        sinks = self.points[~is_source]
        lowered[~is_source] = -self._c_transform(sinks, np.flatnonzero(is_source), -potential)[0]
        return lowered

    def _improved(
        self, problem: RestrictedProblem, tol: float, record: Record, lower_bound: float
    ) -> RestrictedProblem:
        while problem.cost > 0:
            value, candidates = self._price(problem.potential)
            gap = 1 - max(value, lower_bound) / problem.cost
            record(gap)
            if gap <= tol or not problem.improve(candidates):
                break
        return problem

    def _start_from_coarser(self) -> RestrictedProblem:
        nodes = np.arange(len(self.points))
        if len(nodes) <= MOST_FULLY_JOINED:
            pairs = self._arcs(*np.triu_indices(len(nodes), 1))
            return self._restricted(pairs.both_ways(), np.zeros(len(nodes)), n_basic=0)
        centres = merge_runs(self.points, abs(self.excess) + TINY, RUN)[0]
        merged = PointMasses(centres, np.add.reduceat(self.excess, nodes[::RUN]), self.periods)
        coarse = merged.solve(COARSE_TOL, lambda _: None)
        guess = merged._c_transform(self.points, np.arange(len(centres)), coarse.potential)[0]
        # The first basis is the coarse one, with a star in each run.
        tails, heads = RUN * coarse.tree.tails, RUN * coarse.tree.heads
        followers = nodes[nodes % RUN > 0]
        tree = self._arcs(np.r_[tails, followers], np.r_[heads, followers - followers % RUN])
        arcs = joined(
            tree.both_ways(),
            self._chain(RUN),
            self._between_runs(tails, heads),
            self._near(),
            self._price(guess)[1],
        )
        return self._restricted(arcs, guess, n_basic=len(tree.lengths))

    def _restricted(self, arcs: Arcs, guess: Floats, n_basic: int) -> RestrictedProblem:
        return RestrictedProblem(self.excess, np.zeros(len(guess), int), arcs, guess, n_basic)

    def _chain(self, stride: int) -> Arcs:
        """Return a path both ways through every so many points, which makes any flow feasible."""
        nodes = np.arange(0, len(self.points), stride)
        return self._arcs(nodes[:-1], nodes[1:]).both_ways()

    def _near(self) -> Arcs:
        """Return the arcs to each point's nearest ones, but none from a sink to a source."""
        tree = KDTree(self.points, balanced_tree=False)
        ranks = range(2, 2 + min(NEIGHBOURS, len(self.points) - 1))
        batches = np.array_split(self.points, len(self.points) // POINTS_PER_QUERY + 1)
        heads = np.concatenate([tree.query(batch, ranks)[1].ravel() for batch in batches])
        tails = np.repeat(np.arange(len(self.points)), len(ranks))
        is_source = self.excess > 0
        wanted = is_source[tails] | ~is_source[heads]
        return self._arcs(tails[wanted], heads[wanted])

    def _between_runs(self, first: Indices, second: Indices) -> Arcs:
        """Return the arcs from sources to sinks, between the runs that start at these points."""
        places = np.indices((RUN, RUN)).reshape(2, -1)
        tails, heads = (first[:, None] + places[0]).ravel(), (second[:, None] + places[1]).ravel()
        excess = np.pad(self.excess, (0, RUN))
        wanted = (excess[tails] > 0) & (excess[heads] < 0)
        return self._arcs(tails[wanted], heads[wanted])

    def _price(self, potential: Floats) -> tuple[float, Arcs]:
        """Return a lower bound, and each source's best sink and each sink's best source."""
        sources, sinks = np.flatnonzero(self.excess > 0), np.flatnonzero(self.excess <= 0)
        if not (len(sources) and len(sinks)):  # Merging has cancelled all but rounding.
            return np.inf, self._arcs(sources[:0], sinks[:0])
        at_sources, best_sinks = self._c_transform(self.points[sources], sinks, potential)
        value = inner(at_sources, self.excess[sources])
        value += inner(potential[sinks], self.excess[sinks])
        best_sources = self._c_transform(self.points[sinks], sources, -potential)[1]
        is_new = best_sinks[np.searchsorted(sources, best_sources)] != sinks
        tails, heads = np.r_[sources, best_sources[is_new]], np.r_[best_sinks, sinks[is_new]]
        return value, self._arcs(tails, heads)

    def _c_transform(
        self, points: Floats, among: Indices, potential: Floats
    ) -> tuple[Floats, Indices]:
        """Return the least of distance plus potential over some nodes, and the node that has it."""
        values, rows = lowest_cones(points, self.points[among], potential[among], self.periods)
        return values, among[rows]

    def _arcs(self, tails: Indices, heads: Indices) -> Arcs:
        offsets = self.points.take(heads, axis=0) - self.points.take(tails, axis=0)
        for axis in np.flatnonzero(self.periods):
            offsets[:, axis] -= self.periods[axis] * np.rint(offsets[:, axis] / self.periods[axis])
        lengths = np.sqrt(row_dots(offsets, offsets))
        return Arcs(tails.astype(np.int32), heads.astype(np.int32), offsets, lengths)
