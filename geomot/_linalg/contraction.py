"""Minimum-cost flows from coarse to fine, where there is no geometry to give a start.

Nodes are contracted in pairs, level after level. The optimal tree of one level, with a tree within
each of its nodes, spans the next finer one, and is its first basis. On a forest that is optimal.
"""

from typing import NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._linalg.network_simplex import Basis, min_cost_flow

COARSEST_ARCS = 50


class _Level(NamedTuple):
    arcs: tuple[Indices, Indices, Floats]  # Tails, heads and costs.
    groups: Indices  # For each node, that of the next coarser level.
    inner_arcs: Indices  # A spanning tree of each group.
    outer_arcs: Indices  # For each arc of the next coarser level, the one that stands for it.


class Hierarchy:
    """A network with costs of zero or more, and its contractions, which any supply can use."""

    def __init__(self, count: int, tails: Indices, heads: Indices, costs: Floats) -> None:
        self._levels: list[_Level] = []
        arcs: tuple[Indices, Indices, Floats]
        arcs = (tails.astype(np.int32), heads.astype(np.int32), costs)
        while len(arcs[0]) > COARSEST_ARCS:
            groups, inner_arcs, outer_arcs, coarse = _core.contract_network(count, *arcs)
            self._levels.append(_Level(arcs, groups, inner_arcs, outer_arcs))
            count = int(groups.max()) + 1
            arcs = coarse
        self._coarsest = arcs

    def solve(self, supply: Indices) -> Basis:
        """As `min_cost_flow`."""
        supplies = [supply]
        for level in self._levels:
            totals = np.zeros(level.groups.max() + 1, dtype=np.int64)
            np.add.at(totals, level.groups, supplies[-1])
            supplies.append(totals)
        found = min_cost_flow(supplies.pop(), *self._coarsest)
        for level in reversed(self._levels):
            found = min_cost_flow(
                supplies.pop(),
                *level.arcs,
                basis=np.concatenate([level.inner_arcs, level.outer_arcs[found.arcs]]),
                potentials=found.potentials[level.groups],
            )
        return found
