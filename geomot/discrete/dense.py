"""Exact plans for a full cost matrix, by column generation.

The simplex sees only a few cheap pairs of each row and column. A pass over the matrix brings in
those that its potentials violate, until there are none.
"""

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count
from geomot.discrete.exact import SLACK_ROUNDING, Solution, as_integers, as_masses, refine
from geomot.discrete.line import north_west_corner
from geomot.discrete.pairs import SomePairs


class AllPairs:
    """The complete bipartite `Network`, whose costs are a matrix."""

    def __init__(self, a: Floats, b: Floats) -> None:
        self.a = a
        self.b = b
        self._amounts = as_integers(a, b)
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
        some = SomePairs(*self._amounts)
        f = np.zeros(len(self.a))
        g = np.zeros(len(self.b))
        some.add(north_west_corner(*self._amounts)[:2], *self._cheapest(costs, f, g))
        while True:
            scaled = np.minimum(costs.take(some.keys), ceiling) / ceiling
            used = some.match(scaled, f / ceiling, g / ceiling)
            plan = some.keys[used]
            f = ceiling * some.last.f
            g = ceiling * some.last.g
            cheapest = self._cheapest(costs, f, g)
            is_optimal = not any(_is_violated(costs[i, j], f[i], g[j]) for i, j in cheapest)
            if is_optimal or not some.add(*cheapest):
                return plan, as_masses(some.last.amounts), g - self.b @ g

    def _cheapest(self, costs: Floats, f: Floats, g: Floats) -> list[tuple[Indices, Indices]]:
        columns, rows = _core.cheapest_pairs(costs, f, g, thread_count())
        return [(self.rows, columns), (rows, self.columns)]


def _is_violated(costs: Floats, f: Floats, g: Floats) -> bool:
    return bool((f + g - costs > SLACK_ROUNDING * (abs(f) + abs(g))).any())


def dense_plan(costs: Floats, a: Floats, b: Floats) -> Solution:
    """Solve for positive masses. A cost of inf forbids its pair."""
    if costs.max() == np.inf and any(costs.min(axis=axis).max() == np.inf for axis in (0, 1)):
        raise ValueError(
            "no plan avoids the inf entries of cost_matrix: they fill a row or column that has mass"
        )
    return refine(AllPairs(a, b), costs)
