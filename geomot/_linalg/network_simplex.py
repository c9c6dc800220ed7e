"""Minimum-cost flow by the network simplex method, with masses in 64-bit integers."""

from typing import NamedTuple

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, largest_in_groups
from geomot._base.resources import thread_count

BITS = 60  # No sum of masses exceeds this many.


def unit_for(total: float) -> float:
    """Return the power of two in which a sum of numbers fits the solver's integers."""
    return 2.0 ** max(int(np.frexp(total)[1]) - BITS, -1022)


def whole_numbers(values: Floats, groups: Indices) -> Indices:
    """Round values that sum to zero in each group, so that they still do."""
    rounded = np.rint(values).astype(np.int64)
    sums = np.zeros(len(values), dtype=np.int64)
    np.add.at(sums, groups, rounded)
    largest = largest_in_groups(groups, abs(rounded))
    rounded[largest] -= sums[groups[largest]]
    return rounded


class Basis(NamedTuple):
    """An optimal flow, on the arcs of a forest. Some of them may carry nothing."""

    arcs: Indices
    amounts: Indices
    potentials: Floats  # They fall along no arc by more than its cost, but for rounding.
    stranded: Indices  # By node, the supply or demand that no flow can serve.


def min_cost_flow(
    supply: Indices,
    tails: Indices,
    heads: Indices,
    costs: Floats,
    *,
    basis: Indices | None = None,
    potentials: Floats | None = None,
) -> Basis:
    """Move a supply that sums to zero along arcs without capacities, at the least cost.

    `basis` lists the arcs to start from, and `potentials` is a guess of the result's. Either may
    be wrong or infeasible. To price more arcs in, append them and pass the last result's two.
    """
    start = np.zeros(0, dtype=np.int32) if basis is None else basis
    return Basis(
        *_core.min_cost_flow(supply, tails, heads, costs, start, potentials, thread_count())
    )
