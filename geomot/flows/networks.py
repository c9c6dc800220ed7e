"""Graphs as spaces for flows, where Wasserstein-1 is a minimum-cost flow."""

import numpy as np

from geomot._base.arrays import Floats, Indices, component_labels, group_sums, inner
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._linalg.contraction import Hierarchy
from geomot._linalg.network_simplex import Basis, min_cost_flow, unit_for, whole_numbers
from geomot.flows.space import Solution, Space, Supply
from geomot.spaces.graph import Graph

BYTES_PER_ARC = 150
EPSILON = 8 * np.finfo(float).eps  # Of a mass, once it is normalised, subtracted and balanced.
HUGE_LENGTH = 1e6  # In units of the mean distance that mass moves.


class Network(Space):
    """An arc along each edge, and then one against each if the graph is not directed."""

    noun = "node"

    def __init__(self, graph: Graph) -> None:
        if graph.lengths is None:
            raise ValueError("the graph has no lengths; flows need Graph(edges, lengths=...)")
        check_size("edges", len(graph.edges) * (1 if graph.directed else 2), BYTES_PER_ARC)
        self.source = graph
        self.is_directed = graph.directed
        self.shape = (graph.n_nodes,)
        self.nodes = np.arange(graph.n_nodes)
        self.labels = component_labels(graph.n_nodes, *graph.edges.T)
        self.n_edges = len(graph.edges)
        arcs = graph.edges if graph.directed else np.r_[graph.edges, graph.edges[:, ::-1]]
        self.tails, self.heads = arcs.T
        self.lengths = np.resize(graph.lengths, len(arcs))
        positive = graph.lengths[graph.lengths > 0]
        usual = float(np.quantile(positive, 0.5, method="lower")) if len(positive) else 0.0
        self._usual_reach = graph.n_nodes * usual
        self.hierarchy = Hierarchy(graph.n_nodes, self.tails, self.heads, self.lengths)

    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Solve exactly, whatever `tol` is."""
        unit = unit_for(abs(supply.excess).sum())
        groups = self.labels
        while True:
            units = supply.balanced(groups) / unit
            found = self.hierarchy.solve(whole_numbers(units, groups))
            if not found.stranded.any():
                break
            groups = self._split(found, supply, groups)
        longest = self.lengths.max(initial=0)
        if longest * abs(units).sum() > HUGE_LENGTH * self._cost(found):
            found = self._beside_huge_lengths(found, units, groups)

        moved = group_sums(found.arcs, unit * found.amounts.astype(float), 2 * self.n_edges)
        flow = moved[: self.n_edges] - moved[self.n_edges :]
        solved = Solution(
            flow=flow, upper_bound=unit * self._cost(found), potential=found.potentials
        )
        return solved._replace(residual=0.0) if self._is_closed(solved, supply, groups) else solved

    def _is_closed(self, solved: Solution, supply: Supply, groups: Indices) -> bool:
        """Say whether round-off in the masses explains the gap, as it does where the cost is zero.

        It may not go farther for that than along a path of usual lengths through all the nodes.
        """
        excess = supply.balanced(self.labels)
        potential = supply.centred(solved.potential, self.labels)
        round_off = EPSILON * supply.weights + abs(supply.balanced(groups) - excess)
        explained = inner(round_off, np.minimum(abs(potential), self._usual_reach))
        return abs(solved.upper_bound - inner(potential, excess)) <= explained

    def _cost(self, found: Basis) -> float:
        return inner(found.amounts.astype(float), self.lengths[found.arcs])

    def _beside_huge_lengths(self, found: Basis, units: Floats, groups: Indices) -> Basis:
        """Solve again, with no idle arc in the first basis, and no mass rounded to zero.

        An idle arc that stands for a closed road leaves no digits for the potentials beyond it.
        And if a mass under the unit has so far to go that it counts, the bounds should show it.
        """
        amounts = whole_numbers(np.sign(units) * np.maximum(abs(units), 1), groups)
        used = found.arcs[found.amounts > 0]
        again = min_cost_flow(amounts, self.tails, self.heads, self.lengths, basis=used)
        return found if again.stranded.any() else again

    def _split(self, found: Basis, supply: Supply, groups: Indices) -> Indices:
        """Name the nodes that mass cannot leave, or set them apart if it is only round-off."""
        count = len(groups)
        trees = component_labels(count, self.tails[found.arcs], self.heads[found.arcs])
        # No arc leads into a tree with unmet demand from one without.
        trapped = ~np.isin(trees, trees[found.stranded < 0])
        within = trapped[self.tails] & trapped[self.heads]
        parts = component_labels(count, self.tails[within], self.heads[within])
        surplus = group_sums(parts, supply.excess * trapped)
        if surplus.max() > supply.round_off:
            raise ValueError(
                f"{self.describe(parts == surplus.argmax())} has {surplus.max():.12g} more mass to "
                "send than to receive, and no edge leads out of it"
            )
        return np.unique(groups * (count + 1) + trapped * (parts + 1), return_inverse=True)[1]
