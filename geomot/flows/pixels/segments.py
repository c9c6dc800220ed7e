"""Least flows along the segments of a lattice, by column generation.

The simplex takes about the square of the number of nodes if mass moves far. Then the masses of each
open block of pixels may gather at its middle, which alone is a node. Pulling the paths taut takes
those detours out again.
"""

import numpy as np

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot.flows.pixels.lattices import HALVES, Lattice
from geomot.flows.restricted import BYTES_PER_ARC, Arcs, RestrictedProblem, joined
from geomot.flows.space import Solution

MOST_EXACT = 4096  # Pixels.
LONG_MOVE = 16  # Pixels. If mass moves farther on average, coarser networks beat the guess.
TIGHT_SHARE = 0.08  # About this many of a stencil's arcs are nearly tight.
OPEN_ROUND_CORNER = 3
ALL_DIRECTIONS = np.zeros((0, 3), dtype=np.int32)


class SegmentGraph:
    """Each node of a lattice has a hub: the middle of its block if that is all open, or itself.

    Blocks have an odd number of pixels a `side`, so that the hubs of pixels that touch see each
    other. The simplex works on the hubs alone.
    """

    def __init__(self, lattice: Lattice, side: int = 1) -> None:
        self.lattice = lattice
        self._pixels = lattice.mask.size
        count = len(lattice)
        arcs_each = 2 * lattice.dim + TIGHT_SHARE * len(lattice.stencil[0])
        check_size("the grid", count, BYTES_PER_ARC * arcs_each)
        self._hubs = np.arange(count, dtype=np.int32)
        self._to_hubs = np.zeros((count, 3), dtype=np.int32)
        self._strides = np.ones(count, dtype=np.int32)
        if side > 1:
            self._gather_blocks(side)
        self._nodes = np.flatnonzero(self._strides).astype(np.int32)
        self._rows = (np.cumsum(self._strides > 0, dtype=np.int32) - 1)[self._hubs]

    def solve(
        self, excess: Floats, labels: Indices, guess: Floats, tol: float, record: Record
    ) -> Solution:
        """Solve without blocks, from a guess of the potential. The residual is the graph's gap.

        On a line or plane, the potential has a slope of at most 1 along every path through open
        pixels. Among voxels it has that only along the stencil.
        """
        lattice = self.lattice
        is_exact = lattice.dim == 2 and self._pixels <= MOST_EXACT
        stencil, stretch = (ALL_DIRECTIONS, 1.0) if is_exact else lattice.stencil
        problem, potential, gap = self._solved(excess, labels, guess, stencil, tol, record)
        tree = problem.tree
        is_true_metric = stretch == 1 and lattice.dim < 3
        cost = problem.cost if is_true_metric else lattice.taut_cost(tree, problem.amounts)
        return Solution(
            flow=lattice.rasterised(tree.tails, tree.offsets, problem.amounts),
            upper_bound=cost,
            potential=potential[: self._pixels] / stretch,
            estimate=cost,
            residual=None if is_true_metric else gap,
        )

    def upper_bound(
        self, excess: Floats, labels: Indices, guess: Floats, tol: float, record: Record
    ) -> tuple[float, float]:
        """Return the cost of taut paths that started by way of the hubs, and the graph's gap."""
        stencil = self.lattice.stencil[0]
        problem, _, gap = self._solved(excess, labels, guess, stencil, tol, record)
        tree = problem.tree
        tree = tree._replace(tails=self._nodes[tree.tails], heads=self._nodes[tree.heads])
        gathered = np.flatnonzero(self._strides == 0).astype(np.int32)
        spokes = self.lattice.arcs(gathered, self._hubs[gathered], self._to_hubs[gathered])
        amounts = np.r_[excess[gathered], -excess[gathered], problem.amounts].clip(min=0)
        return self.lattice.taut_cost(joined(spokes.both_ways(), tree), amounts), gap

    def _gather_blocks(self, side: int) -> None:
        """Only on a plane."""
        rows, columns = self.lattice.shape[:2] // side
        numbers = np.arange(self._pixels).reshape(self.lattice.shape[:2])
        tiles = numbers[: rows * side, : columns * side].reshape(rows, side, columns, side)
        blocks = tiles.swapaxes(1, 2).reshape(-1, side**2)
        blocks = blocks[self.lattice.mask.ravel()[blocks].all(axis=1)]
        middles = blocks[:, [side**2 // 2]]
        self._hubs[blocks] = middles
        self._to_hubs[blocks, :2] = HALVES * (side // 2 - np.indices((side, side)).reshape(2, -1).T)
        self._strides[blocks] = 0
        self._strides[middles] = side

    def _solved(
        self,
        excess: Floats,
        labels: Indices,
        guess: Floats,
        stencil: Indices,
        tol: float,
        record: Record,
    ) -> tuple[RestrictedProblem, Floats, float]:
        """Return the flow between hubs, a potential feasible on the graph, and their gap."""
        corners = (0, len(self.lattice) - self._pixels)
        supply = group_sums(self._rows, np.pad(excess, corners))
        guess = self._with_corners(guess)
        problem = self._start(supply, np.pad(labels, corners), guess)
        # Pricing prunes its search by the potential between the hubs too.
        over_hubs, previous = guess - guess[self._hubs], guess
        while True:
            everywhere = problem.potential[self._rows] + over_hubs
            candidates, steepest = self._price(stencil, everywhere, previous)
            previous = everywhere
            potential = problem.potential / steepest
            gap = max(1 - inner(potential, supply) / problem.cost, 0.0) if problem.cost else 0.0
            record(gap)
            if gap <= tol or not problem.improve(candidates):
                return problem, potential, gap

    def _with_corners(self, potential: Floats) -> Floats:
        """Give each corner the mean of the pixels round it."""
        links, count = self.lattice.links, len(self.lattice)
        spokes = links.take(np.flatnonzero(links.tails >= self._pixels))
        at_corners = group_sums(spokes.tails, potential[spokes.heads], count) / OPEN_ROUND_CORNER
        return np.r_[potential, at_corners[self._pixels :]]

    def _start(self, supply: Floats, labels: Indices, guess: Floats) -> RestrictedProblem:
        """Solve on the arcs that are nearly tight under a guess."""
        links = self._links()
        groups, start = self._rows[labels[self._nodes]], guess[self._nodes]
        if self.lattice.dim == 1:
            basis = links.take(_links_of_line(len(links.lengths), supply))
            arcs = joined(basis, links.both_ways())
            return RestrictedProblem(supply, groups, arcs, start, len(basis.lengths))
        tight = self._price(self.lattice.stencil[0], guess, np.zeros(len(guess)))[0]
        arcs = joined(links.both_ways(), tight)
        moves_far = inner(start, supply) > LONG_MOVE * supply.clip(min=0).sum()
        return RestrictedProblem(supply, groups, arcs, None if moves_far else start)

    def _links(self) -> Arcs:
        """Return the links of the lattice, with their ends moved to the hubs."""
        links = self.lattice.links
        tails, heads = self._rows[links.tails], self._rows[links.heads]
        offsets = links.offsets + self._to_hubs[links.heads] - self._to_hubs[links.tails]
        # Two blocks are linked once, by the pixels in line with their middles.
        is_aside = (self._to_hubs[links.tails] * (links.offsets == 0)).any(axis=1)
        is_repeat = is_aside & (self._strides[links.heads] != 1)
        return self.lattice.arcs(tails, heads, offsets).take(
            np.flatnonzero(offsets.any(axis=1) & ~is_repeat)
        )

    def _price(self, stencil: Indices, potential: Floats, previous: Floats) -> tuple[Arcs, float]:
        arcs, steepest = self.lattice.price(stencil, self._strides, potential, previous)
        return arcs._replace(tails=self._rows[arcs.tails], heads=self._rows[arcs.heads]), steepest


def _links_of_line(count: int, excess: Floats) -> Indices:
    """Return the optimal basis. A ring is cut where the cumulative excess has its median."""
    rows = np.arange(count)
    if count < len(excess):
        return rows
    return np.delete(rows, np.argpartition(excess.cumsum(), count // 2)[count // 2])
