"""The transportation problem on a set of pairs that grows as more are priced in."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, Indices, row_dots
from geomot._linalg.network_simplex import min_cost_flow
from geomot.discrete.exact import as_masses


class Matching(NamedTuple):
    """The pairs that carry mass, in the solver's integers, and both potentials."""

    rows: Indices
    columns: Indices
    amounts: Indices
    f: Floats
    g: Floats


class SomePairs:
    """A `Network` with masses in integers. Each solve starts from the basis of the last.

    Some plan on its pairs must be feasible. A pair's key is ``row * len(b) + column``.
    """

    keys: Indices  # Ascending.
    rows: Indices
    columns: Indices
    last: Matching

    def __init__(self, a: Indices, b: Indices) -> None:
        self.a = as_masses(a)
        self.b = as_masses(b)
        self._supply = np.concatenate([a, -b])
        self._basis: Indices = np.zeros(0, dtype=np.int64)
        self.keys = self._basis

    def add(self, *pairs: tuple[Indices, Indices]) -> bool:
        """Take in rows and columns that broadcast together. Say whether any pair was new."""
        count = len(self.keys)
        added = [rows.astype(np.int64) * len(self.b) + columns for rows, columns in pairs]
        keys = np.sort(np.concatenate([self.keys, *added], axis=None))
        self.keys = keys[np.diff(keys, prepend=-1) > 0]
        self.rows, self.columns = np.divmod(self.keys, len(self.b))
        return len(self.keys) > count

    def keep_basis(self) -> None:
        """Drop all pairs but those of the last basis."""
        self.keys = self._basis

    def squared_distances(self, x: Floats, y: Floats) -> Floats:
        """Return the cost of each pair."""
        moves = x.take(self.rows, axis=0) - y.take(self.columns, axis=0)
        return row_dots(moves, moves)

    def row_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each source."""
        return np.minimum.reduceat(costs, np.searchsorted(self.rows, np.arange(len(self.a))))

    def column_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each target."""
        minima = np.full(len(self.b), np.inf)
        np.minimum.at(minima, self.columns, costs)
        return minima

    def ends(self, pairs: Indices) -> tuple[Indices, Indices]:
        """Return the rows and columns of some of the pairs."""
        return self.rows[pairs], self.columns[pairs]

    def match(self, costs: Floats, f: Floats, g: Floats) -> Indices:
        """Solve from a guess of the potentials. Set `last`, and return which pairs it has."""
        found = min_cost_flow(
            self._supply,
            self.rows,
            len(self.a) + self.columns,
            costs,
            basis=np.searchsorted(self.keys, self._basis),
            potentials=np.concatenate([f, -g]),
        )
        order = np.argsort(found.arcs)
        self._basis = self.keys[found.arcs[order]]
        order = order[found.amounts[order] > 0]
        used = found.arcs[order]
        self.last = Matching(
            *self.ends(used),
            amounts=found.amounts[order],
            f=found.potentials[: len(f)],
            g=-found.potentials[len(f) :],
        )
        return used

    def simplex(self, costs: Floats, ceiling: float) -> tuple[Indices, Floats, Floats]:
        """Return the indices and masses of a plan, and g, for costs capped at `ceiling`."""
        scaled = np.minimum(costs, ceiling) / ceiling
        used = self.match(scaled, np.zeros(len(self.a)), np.zeros(len(self.b)))
        return used, as_masses(self.last.amounts), ceiling * self.last.g
