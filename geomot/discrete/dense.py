"""Exact plans for a full cost matrix, on POT's network simplex."""

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import check_size
from geomot.discrete.exact import Solution, refine

SIMPLEX_BYTES_PER_PAIR = 40
NO_PIVOT_LIMIT = 2**62
LIGHT = 1e-12  # A smaller mass may be lost in the rounding of the simplex.


class AllPairs:
    """The complete bipartite `Network`, whose costs are a matrix."""

    def __init__(self, a: Floats, b: Floats) -> None:
        self.a = a
        self.b = b
        self.rows: Indices = np.arange(len(a))[:, None]
        self.columns: Indices = np.arange(len(b))

    def row_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each source."""
        return costs.min(axis=1)

    def column_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each target."""
        return costs.min(axis=0)

    def ends(self, pairs: Indices) -> tuple[Indices, Indices]:
        """Return the rows and columns of flat indices."""
        return np.divmod(pairs, len(self.b))

    def simplex(self, costs: Floats, ceiling: float) -> tuple[Indices, Floats, Floats]:
        """Return the flat indices and masses of a plan, and g, for costs capped at `ceiling`."""
        from ot import emd

        scaled = np.minimum(costs, ceiling)
        scaled /= ceiling  # POT's tolerances are absolute.
        # POT aborts the process if an allocation fails, so check its memory just before the call.
        check_size("the cost matrix", costs.size, SIMPLEX_BYTES_PER_PAIR)
        plan, log = emd(
            self.a,
            self.b,
            scaled,
            numItermax=NO_PIVOT_LIMIT,
            log=True,
            center_dual=False,
            check_marginals=False,
        )
        _place_lost(plan, scaled, self.a, log["v"])
        _place_lost(plan.T, scaled.T, self.b, log["u"])
        pairs = np.flatnonzero(plan > 0)
        return pairs, plan.take(pairs), ceiling * (log["v"] - self.b @ log["v"])


def _place_lost(plan: Floats, costs: Floats, a: Floats, g: Floats) -> None:
    """The simplex may leave out a row whose mass is below its rounding. Use its cheapest pair."""
    if len(light := np.flatnonzero(a < LIGHT)):
        lost = light[~plan[light].any(axis=1)]
        plan[lost, (costs[lost] - g).argmin(axis=1)] = a[lost]


def dense_plan(costs: Floats, a: Floats, b: Floats) -> Solution:
    """Solve for positive masses. A cost of inf forbids its pair."""
    if costs.max() == np.inf and any(costs.min(axis=axis).max() == np.inf for axis in (0, 1)):
        raise ValueError(
            "no plan avoids the inf entries of cost_matrix: they fill a row or column that has mass"
        )
    return refine(AllPairs(a, b), costs)
