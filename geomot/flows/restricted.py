"""The restricted problem of column generation: a least flow on the arcs found so far."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from geomot._base.arrays import Floats, Indices, inner
from geomot._base.resources import check_size
from geomot._linalg.contraction import Hierarchy
from geomot._linalg.network_simplex import Basis, min_cost_flow, unit_for, whole_numbers

# An arc is worth its place while the potential falls along it by this share of its length.
LEAST_SLOPE = 0.9
ROUNDING = 1e-13  # Of a sum, in units of its terms.
BYTES_PER_ARC = 150


class Arcs(NamedTuple):
    """Paths between nodes.

    The `offsets` of straight ones lead from tail to head, and so tell which way round a period.
    Those of geodesics have no columns.
    """

    tails: Indices
    heads: Indices
    offsets: NDArray[Any]
    lengths: Floats

    def take(self, rows: Indices) -> "Arcs":
        """Return some of the arcs."""
        offsets = self.offsets.take(rows, axis=0)
        return Arcs(self.tails[rows], self.heads[rows], offsets, self.lengths[rows])

    def both_ways(self) -> "Arcs":
        """Return the arcs, and then the same segments from head to tail."""
        return joined(self, Arcs(self.heads, self.tails, -self.offsets, self.lengths))


def joined(*parts: Arcs) -> Arcs:
    """Return all the arcs, in order."""
    check_size("the network", sum(len(part.lengths) for part in parts), BYTES_PER_ARC)
    return Arcs(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class RestrictedProblem:
    """Solves on some arcs, and again when more are priced in.

    The excess sums to zero in each of `groups`, which the arcs must connect both ways. `guess` is a
    potential to start from, and the first `n_basic` arcs are a guess of the basis. Without a guess,
    the start is from coarser networks.

    Attributes
    ----------
    tree : Arcs
        The optimal basis.
    amounts : ndarray
        The mass on each arc of `tree`.
    cost : float
    potential : ndarray
    """

    def __init__(
        self, excess: Floats, groups: Indices, arcs: Arcs, guess: Floats | None, n_basic: int = 0
    ) -> None:
        self._unit = unit_for(abs(excess).sum())
        self._supply = whole_numbers(excess / self._unit, groups)
        self.cost = np.inf
        if guess is None:
            hierarchy = Hierarchy(len(excess), arcs.tails, arcs.heads, arcs.lengths)
            self._adopt(arcs, hierarchy.solve(self._supply))
        else:
            self._solve(arcs, guess, n_basic)

    def improve(self, candidates: Arcs) -> bool:
        """Solve again with the candidates, unless none of them has a negative reduced cost."""
        at_tails, at_heads = self.potential[candidates.tails], self.potential[candidates.heads]
        gains = at_tails - at_heads - candidates.lengths
        if not (gains > ROUNDING * (abs(at_tails) + abs(at_heads))).any():
            return False
        self._solve(joined(self.tree, self._spare, candidates), self.potential, len(self.amounts))
        return True

    def _solve(self, arcs: Arcs, guess: Floats, n_basic: int) -> None:
        found = min_cost_flow(
            self._supply,
            arcs.tails,
            arcs.heads,
            arcs.lengths,
            basis=np.arange(n_basic),
            potentials=guess,
        )
        self._adopt(arcs, found)

    def _adopt(self, arcs: Arcs, found: Basis) -> None:
        self.tree = arcs.take(found.arcs)
        self.amounts = self._unit * found.amounts.astype(float)
        self.potential: Floats = found.potentials
        previous, self.cost = self.cost, inner(self.amounts, self.tree.lengths)
        is_spare = np.ones(len(arcs.lengths), dtype=bool)
        if self.cost < previous * (1 - ROUNDING):  # Forgetting arcs at an equal cost could cycle.
            drops = self.potential[arcs.tails] - self.potential[arcs.heads]
            is_spare = drops > LEAST_SLOPE * arcs.lengths
        is_spare[found.arcs] = False
        self._spare = arcs.take(np.flatnonzero(is_spare))
