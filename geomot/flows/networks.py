"""Least flows on graphs, by LEMON's network simplex on 64-bit integers."""

from typing import Any

import numpy as np

from geomot._base.arrays import Floats, Indices, component_labels, group_sums, inner
from geomot._base.monitoring import Record
from geomot._base.resources import check_size
from geomot._linalg.network_simplex import network, unit_for, whole_numbers
from geomot.flows.space import Solution, Space, Supply
from geomot.spaces.graph import Graph

BYTES_PER_ARC = 275


class Network(Space):
    """The shortest arc from each node to each neighbour, in the order that the solver wants."""

    noun = "node"

    def __init__(self, graph: Graph) -> None:
        if graph.lengths is None:
            raise ValueError("the graph has no lengths; flows need Graph(edges, lengths=...)")
        check_size("edges", len(graph.edges), BYTES_PER_ARC * (1 if graph.directed else 2))
        self.source, self.shape, self.nodes = graph, (graph.n_nodes,), np.arange(graph.n_nodes)
        self.labels = component_labels(graph.n_nodes, *graph.edges.T)
        self.n_edges = len(graph.edges)
        arcs = graph.edges if graph.directed else np.r_[graph.edges, graph.edges[:, ::-1]]
        lengths = np.resize(graph.lengths, len(arcs))
        keys = arcs[:, 0] * graph.n_nodes + arcs[:, 1]
        order = np.lexsort((lengths, keys))
        self.rows = order[(np.diff(keys[order], prepend=-1) > 0) & np.not_equal(*arcs[order].T)]
        self.arcs, self.lengths = arcs[self.rows], lengths[self.rows]

    def solve(self, supply: Supply, tol: float, record: Record) -> Solution:
        """Solve exactly, whatever `tol` is."""
        moved, potential = self._solve_rounded(supply, self.lengths)
        # Unused edges of a huge length, which stand for closed roads, leave few digits for others.
        capped = np.minimum(self.lengths, 2**10 * self.lengths[moved > 0].sum())
        if 0 < capped.sum() < 2.0**-10 * self.lengths.sum():
            again, finer = self._solve_rounded(supply, capped)
            if not again[capped < self.lengths].any():
                moved, potential = again, finer
        signed = np.where(self.rows < self.n_edges, moved, -moved)
        flow = group_sums(self.rows % max(self.n_edges, 1), signed, self.n_edges)
        return Solution(flow, inner(moved, self.lengths), potential)

    def _solve_rounded(self, supply: Supply, lengths: Floats) -> tuple[Floats, Floats]:
        """Round lengths down, so that the potential is feasible for the true ones."""
        if not len(lengths):
            return lengths, np.zeros(self.shape)
        length_unit = unit_for(lengths.sum())
        mass_unit = unit_for(abs(supply.excess).sum())
        costs = (lengths / length_unit).astype(np.int64)
        solver = network(len(self.nodes), self.arcs[:, 0], self.arcs[:, 1], costs)
        groups = self.labels
        while True:
            solver.set_node_supply(whole_numbers(supply.balanced(groups) / mass_unit, groups))
            try:
                solver.solve()
            except RuntimeError:
                groups = self._split(solver, supply, groups)
            else:
                return mass_unit * solver.result(), -length_unit * solver.potentials()

    def _split(self, solver: Any, supply: Supply, groups: Indices) -> Indices:
        """Name the nodes that mass cannot leave, or set them apart if it is only round-off."""
        trapped = np.asarray(solver.infeasibility_cut(), dtype=bool)
        parts = component_labels(len(groups), *self.arcs[trapped[self.arcs].all(axis=1)].T)
        surplus = group_sums(parts, supply.excess * trapped)
        if surplus.max() > supply.round_off:
            raise ValueError(
                f"{self.describe(parts == surplus.argmax())} has {surplus.max():.12g} more mass to "
                "send than to receive, and no edge leads out of it"
            )
        return np.unique(groups * (len(groups) + 1) + trapped * (parts + 1), return_inverse=True)[1]
