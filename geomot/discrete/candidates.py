"""Exact plans for the squared distance, by multiscale column generation.

Runs of four points are merged and solved first, and the pairs of their plan give a feasible start.
After each solve, locating every point in the other side's power diagram finds its most violated
pair. When none is violated, the potentials prove the plan optimal among all pairs.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geomot._base.arrays import Floats, Indices, inner, merge_runs, row_dots
from geomot._base.resources import check_size
from geomot._engine import Frame
from geomot._linalg.network_simplex import network, unit_for
from geomot.discrete.clouds import compact_order
from geomot.discrete.exact import EPSILON, Solution, as_integers, as_masses, gap_to_aim_for, refine

RUN = 4  # Points that are merged into one on the next coarser level.
MOST_DENSE = 5000  # Up to this many pairs, all are candidates.
BYTES_PER_POINT = 2500
NEIGHBOURS_PER_DIMENSION = 4  # A violated pair brings in the pairs with these neighbours of an end.
SPARE_NODES = 1000  # Added to the node count that sets the unit of cost, as room against overflow.
COST_ROUNDING = 16  # A reduced cost's error, in those units.
POWER_ROUNDING = 4 * EPSILON  # A power's relative error. A smaller violation does not count.
MEDIAN_SAMPLE = 32  # Sites, of which the median serves as the origin.
HALF_WIDTH = 2.0  # Of a box round that origin that holds both clouds, once scaled to a width of 1.


class Matching(NamedTuple):
    """The pairs that carry mass, in the solver's integers, and both potentials."""

    rows: Indices
    columns: Indices
    amounts: Indices
    f: Floats
    g: Floats


class SomePairs:
    """The `Network` of the ascending pairs ``i * len(b) + j``, with masses in integers."""

    def __init__(self, a: Indices, b: Indices, keys: Indices) -> None:
        self.a = as_masses(a)
        self.b = as_masses(b)
        self.rows, self.columns = np.divmod(keys, len(b))
        self._supply = np.concatenate([a, -b])
        self._row_starts = np.searchsorted(keys, len(b) * np.arange(len(a)))

    def squared_distances(self, x: Floats, y: Floats) -> Floats:
        """Return the cost of each pair."""
        moves = x.take(self.rows, axis=0) - y.take(self.columns, axis=0)
        return row_dots(moves, moves)

    def row_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each source."""
        return np.minimum.reduceat(costs, self._row_starts)

    def column_minima(self, costs: Floats) -> Floats:
        """Return the least cost at each target."""
        minima = np.full(len(self.b), np.inf)
        np.minimum.at(minima, self.columns, costs)
        return minima

    def ends(self, pairs: Indices) -> tuple[Indices, Indices]:
        """Return the rows and columns of some of the pairs."""
        return self.rows[pairs], self.columns[pairs]

    def flow(self, costs: Floats, unit: float) -> tuple[Indices, Floats]:
        """Return the amount on each pair and the node potentials, for costs cut to whole units."""
        heads = len(self.a) + self.columns
        solver = network(len(self._supply), self.rows, heads, (costs / unit).astype(np.int64))
        solver.set_node_supply(self._supply)
        solver.solve()
        potentials = solver.potentials()
        return solver.result(), unit * (potentials - potentials[len(potentials) // 2])

    def simplex(self, costs: Floats, ceiling: float) -> tuple[Indices, Floats, Floats]:
        """Return the indices and masses of a plan, and g, for costs capped at `ceiling`."""
        unit = unit_for(ceiling * len(self._supply))
        amounts, potentials = self.flow(np.minimum(costs, ceiling), unit)
        pairs = np.flatnonzero(amounts > 0)
        return pairs, as_masses(amounts[pairs]), potentials[len(self.a) :]


def match_pairs(
    x: Floats, y: Floats, a: Indices, b: Indices, keys: Indices, g: Floats
) -> tuple[Matching, float]:
    """Solve once on the pairs ``i * len(y) + j``. Also return the rounding error of a cost.

    The simplex takes far fewer pivots if a good guess `g` is taken off the costs.
    """
    pairs = SomePairs(a, b, keys)
    squares = pairs.squared_distances(x, y)
    costs = squares - g[pairs.columns]
    f = pairs.row_minima(costs)
    costs -= f[pairs.rows]
    unit = unit_for(max(costs.max(), squares.max(), abs(g).max()) * (len(x) + len(y) + SPARE_NODES))
    amounts, potentials = pairs.flow(costs, unit)
    used = np.flatnonzero(amounts > 0)
    rows, columns = pairs.ends(used)
    found = Matching(
        rows=rows,
        columns=columns,
        amounts=amounts[used],
        f=f - potentials[: len(x)],
        g=g + potentials[len(x) :],
    )
    return found, COST_ROUNDING * unit


def candidate_plan(x: Floats, y: Floats, a: Floats, b: Floats) -> Solution:
    """Solve for clouds in two or three dimensions. The potentials are feasible for all pairs."""
    check_size("the pair of clouds", len(x) + len(y), BYTES_PER_POINT)
    first = np.flatnonzero(a)[compact_order(x[a > 0])]
    second = np.flatnonzero(b)[compact_order(y[b > 0])]
    # Scaling by a power of two is exact.
    scale = 2.0 ** np.frexp(np.ptp(np.concatenate([x, y]), axis=0).max())[1]
    x = x / scale
    y = y / scale
    found = _multiscale(x[first], y[second], *as_integers(a[first], b[second]), prove=True)
    f = np.empty(len(x))
    g = np.empty(len(y))
    f[first] = found.f
    g[second] = found.g
    if not a.all():
        f[a == 0] = _c_transform(x[a == 0], y[second], found.g)[1]
    if not b.all():
        g[b == 0] = _c_transform(y[b == 0], x, f)[1]
    return Solution(
        rows=first[found.rows],
        columns=second[found.columns],
        masses=found.masses,
        costs=scale**2 * found.costs,
        f=scale**2 * f,
        g=scale**2 * g,
        gap=scale**2 * found.gap,
    )


def _multiscale(x: Floats, y: Floats, a: Indices, b: Indices, *, prove: bool) -> Solution:
    """Without `prove`, stop after two solves, which is near enough for the next finer level."""
    n = len(x)
    m = len(y)
    if n * m <= MOST_DENSE or min(n, m) <= RUN:
        pairs = SomePairs(a, b, np.arange(n * m))
        return refine(pairs, pairs.squared_distances(x, y))
    coarse_x, coarse_a = merge_runs(x, a, RUN)
    coarse_y, coarse_b = merge_runs(y, b, RUN)
    coarse = _multiscale(coarse_x, coarse_y, coarse_a, coarse_b, prove=False)
    members = np.arange(RUN)
    rows = np.minimum(RUN * coarse.rows[:, None, None] + members[:, None], n - 1)
    columns = np.minimum(RUN * coarse.columns[:, None, None] + members, m - 1)
    keys = (rows * m + columns).ravel()

    near_x = _neighbours(x)
    near_y = _neighbours(y)
    g = _c_transform(y, coarse_x, coarse.f)[1]
    targets, f = _c_transform(x, y, g)
    sources = _c_transform(y, x, f)[0]
    new_rows = np.r_[np.arange(n), sources]
    new_columns = np.r_[targets, np.arange(m)]
    for turn in range(n * m):
        beside_rows = near_x[new_rows] * m + new_columns[:, None]
        beside_columns = new_rows[:, None] * m + near_y[new_columns]
        added = [beside_rows, beside_columns, new_rows * m + new_columns]
        keys = np.sort(np.concatenate([keys, *added], axis=None))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        pairs = SomePairs(a, b, keys)
        found = refine(pairs, pairs.squared_distances(x, y), g)
        g = found.g
        targets, f = _c_transform(x, y, g)
        if turn and not prove:
            break
        sources, lowest = _c_transform(y, x, found.f)
        allowed = gap_to_aim_for(found.masses, found.costs) / 2
        rows = np.flatnonzero(found.f - f > allowed + POWER_ROUNDING * abs(f))
        columns = np.flatnonzero(g - lowest > allowed + POWER_ROUNDING * abs(g))
        new_rows = np.r_[rows, sources[columns]]
        new_columns = np.r_[targets[rows], columns]
        violated = new_rows * m + new_columns
        if (keys.take(np.searchsorted(keys, violated), mode="clip") == violated).all():
            break
    # A violation that is smaller than the rounding of the potentials cannot be seen.
    gap = found.gap + inner(pairs.a, abs(found.f - f)) + EPSILON * inner(pairs.b, abs(g))
    return found._replace(f=f, gap=gap)


def _neighbours(points: Floats) -> Indices:
    count = min(len(points), NEIGHBOURS_PER_DIMENSION * points.shape[1])
    return KDTree(points).query(points, count)[1]


def _c_transform(points: Floats, sites: Floats, potential: Floats) -> tuple[Indices, Floats]:
    """Return the Laguerre cell of each point, and its squared distance less potential there."""
    centre = np.median(sites[:: len(sites) // MEDIAN_SAMPLE + 1], axis=0)
    corner = np.full(points.shape[1], HALF_WIDTH)
    frame = Frame.between(-corner, corner)
    nearest = frame.locate(sites - centre, potential, points - centre)[0]
    moves = points - sites.take(nearest, axis=0)
    return nearest.astype(np.int64), row_dots(moves, moves) - potential[nearest]
