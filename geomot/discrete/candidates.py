"""Exact plans for the squared distance, on a few candidate pairs.

Runs of four points are merged and solved first, and the pairs of their plan give a feasible start.
After each solve, locating every point in the other side's power diagram finds its most violated
pair. When none is violated, the potentials prove the plan optimal among all pairs.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geomot._base.arrays import Floats, Indices, row_dots
from geomot._linalg.network_simplex import network, unit_for, whole_numbers
from geomot.discrete.clouds import compact_order, run_means
from geomot.domains import Box, frame_of

RUN = 4
MOST_DENSE = 5000


class Matching(NamedTuple):
    """The pairs that carry mass, in the solver's integers, and both potentials."""

    rows: Indices
    columns: Indices
    amounts: Indices
    f: Floats
    g: Floats


def as_integers(a: Floats, b: Floats) -> tuple[Indices, Indices]:
    """Round masses that each sum to 1, so that their sums are equal."""
    both = whole_numbers(np.r_[a, -b] / unit_for(1), np.zeros(len(a) + len(b), dtype=int))
    return both[: len(a)], -both[len(a) :]


def match_pairs(
    x: Floats, y: Floats, a: Indices, b: Indices, keys: Indices, g: Floats
) -> tuple[Matching, float]:
    """Solve on the ascending pairs ``i * len(y) + j``. Also return the rounding error of a cost.

    The simplex takes far fewer pivots if a good guess `g` is taken off the costs.
    """
    rows, columns = np.divmod(keys, len(y))
    moves = x.take(rows, axis=0) - y.take(columns, axis=0)
    squares = row_dots(moves, moves)
    costs = squares - g[columns]
    f = np.minimum.reduceat(costs, np.flatnonzero(np.diff(rows, prepend=-1)))
    costs -= f[rows]
    unit = unit_for(max(costs.max(), squares.max(), abs(g).max()) * (len(x) + len(y) + 1000))
    solver = network(len(x) + len(y), rows, len(x) + columns, (costs / unit).astype(np.int64))
    solver.set_node_supply(np.r_[a, -b])
    solver.solve()
    amounts, levels = solver.result(), unit * solver.potentials()
    used = amounts > 0
    f, g = f - levels[: len(x)], g + levels[len(x) :]
    return Matching(rows[used], columns[used], amounts[used], f, g), 16 * unit


def staircase(a: Indices, b: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the rows, columns and amounts of the plan that fills `b` from `a`, both in order.

    Each pair is one row or one column on from the last, so some amounts are zero.
    """
    marks = np.r_[a[:-1].cumsum(), b[:-1].cumsum()]
    order = np.argsort(marks, kind="stable")
    rows = np.r_[0, (order < len(a) - 1).cumsum()]
    return rows, np.arange(len(rows)) - rows, np.diff(np.r_[0, marks[order], a.sum()])


def line_plan(x: Floats, y: Floats, a: Floats, b: Floats, power: float) -> Matching:
    """Solve on a line, where the sorted plan is the best for any power from 1."""
    first, second = np.argsort(x[:, 0]), np.argsort(y[:, 0])
    rows, columns, amounts = staircase(*as_integers(a[first], b[second]))
    rows, columns = first[rows], second[columns]
    costs = abs(x[rows, 0] - y[columns, 0]) ** power
    f, g = np.empty(len(x)), np.empty(len(y))
    f[rows] = np.r_[0, (np.diff(costs) * (np.diff(rows) != 0)).cumsum()]
    g[columns] = costs - f[rows]
    used = amounts > 0
    return Matching(rows[used], columns[used], amounts[used], f, g)


def exact_plan(x: Floats, y: Floats, a: Floats, b: Floats) -> Matching:
    """Solve for clouds in two or three dimensions. The potentials are feasible for all pairs."""
    first, second = compact_order(x), compact_order(y)
    points = np.r_[x[first], y[second]]
    scale = 2.0 ** np.frexp(np.ptp(points, axis=0).max())[1]
    points = (points - points.min(axis=0)) / scale
    found = _refine(points[: len(x)], points[len(x) :], *as_integers(a[first], b[second]), True)
    f, g = (scale**2 * v[np.argsort(order)] for v, order in ((found.f, first), (found.g, second)))
    return Matching(first[found.rows], second[found.columns], found.amounts, f, g)


def _refine(x: Floats, y: Floats, a: Indices, b: Indices, prove: bool) -> Matching:
    n, m = len(x), len(y)
    if n * m <= MOST_DENSE or min(n, m) <= RUN:
        return match_pairs(x, y, a, b, np.arange(n * m), np.zeros(m))[0]
    merged = run_means(x, RUN), run_means(y, RUN)
    starts = np.arange(0, n, RUN), np.arange(0, m, RUN)
    coarse = _refine(*merged, np.add.reduceat(a, starts[0]), np.add.reduceat(b, starts[1]), False)
    members = np.arange(RUN)
    rows = np.minimum(RUN * coarse.rows[:, None, None] + members[:, None], n - 1)
    keys = (rows * m + np.minimum(RUN * coarse.columns[:, None, None] + members, m - 1)).ravel()

    near_x, near_y = (
        KDTree(each).query(each, min(len(each), 4 * x.shape[1]))[1] for each in (x, y)
    )
    sources, g = _cheapest(y, merged[0], coarse.f)
    targets, f = _cheapest(x, y, g)
    sources = _cheapest(y, x, f)[0]
    new = np.r_[np.arange(n), sources], np.r_[targets, np.arange(m)]
    for turn in range(n * m):
        around = near_x[new[0]] * m + new[1][:, None], new[0][:, None] * m + near_y[new[1]]
        keys = np.sort(np.concatenate([keys, *around, new[0] * m + new[1]], axis=None))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        found, error = match_pairs(x, y, a, b, keys, g)
        g = found.g
        (targets, f), (sources, lowest) = _cheapest(x, y, g), _cheapest(y, x, found.f)
        rows, columns = np.flatnonzero(f < found.f - error), np.flatnonzero(lowest < g - error)
        new = np.r_[rows, sources[columns]], np.r_[targets[rows], columns]
        wanted = new[0] * m + new[1]
        if (keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted).all() or (
            turn and not prove
        ):
            break
    return found._replace(f=f)


def _cheapest(points: Floats, sites: Floats, potential: Floats) -> tuple[Indices, Floats]:
    """Return for each point the site with the least squared distance less potential, and that."""
    frame = frame_of(Box([-1] * points.shape[1], [2] * points.shape[1]))
    nearest, images = frame.locate(sites, potential, points)
    return nearest.astype(np.int64), row_dots(points - images, points - images) - potential[nearest]
