"""Exact plans on a line, where the monotone plan is optimal for any power from 1."""

import numpy as np

from geomot._base.arrays import Floats, Indices, inner
from geomot.discrete.exact import EPSILON, Solution, as_integers, as_masses, is_rounding


def north_west_corner(a: Indices, b: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the rows, columns and amounts of the north-west corner rule's plan.

    Each pair is one row or one column on from the last, so some amounts are zero.
    """
    marks = np.concatenate([a[:-1].cumsum(), b[:-1].cumsum()])
    order = np.argsort(marks, kind="stable")
    rows = np.concatenate([[0], (order < len(a) - 1).cumsum()])
    amounts = np.diff(np.concatenate([[0], marks[order], [a.sum()]]))
    return rows, np.arange(len(rows)) - rows, amounts


def line_plan(x: Floats, y: Floats, a: Floats, b: Floats, power: float) -> Solution:
    """Solve for flat lists of points. The potentials are feasible for all pairs."""
    first = np.argsort(x)
    second = np.argsort(y)
    rows, columns, amounts = north_west_corner(*as_integers(a[first], b[second]))
    used = np.flatnonzero(amounts)
    rows = first[rows[used]]
    columns = second[columns[used]]
    masses = as_masses(amounts[used])
    if (rounding := is_rounding(rows, columns, masses, a, b)).any():
        rows = rows[~rounding]
        columns = columns[~rounding]
        masses = masses[~rounding]
    starts = x[rows]
    ends = y[columns]
    costs = abs(starts - ends) ** power

    # By the Monge property, potentials that are feasible for neighbouring pairs are so for all.
    # Sum the smallest such steps outward from the median, so that outliers cost no digits.
    least = costs[1:] - abs(starts[:-1] - ends[1:]) ** power
    most = abs(starts[1:] - ends[:-1]) ** power - costs[:-1]
    steps = np.minimum(np.maximum(least, 0), most)
    median = np.searchsorted(masses.cumsum(), 0.5)
    levels = np.concatenate([-steps[:median][::-1].cumsum()[::-1], [0], steps[median:].cumsum()])
    f = np.full(len(x), np.nan)
    g = np.full(len(y), np.nan)
    f[rows] = levels
    # The last write holds, so each target takes its value from its innermost pair.
    for inward in (slice(median), slice(None, median - len(rows) - 1, -1)):
        g[columns[inward]] = costs[inward] - levels[inward]
    if not (a.all() and b.all()):
        f[a == 0], nearest_pairs = _c_transform(x[a == 0], starts, ends, g[columns], power)
        all_rows = np.concatenate([rows, np.flatnonzero(a == 0)])
        all_ends = np.concatenate([ends, ends[nearest_pairs]])
        order = np.lexsort((x[all_rows], all_ends))
        chain = all_rows[order]
        g[b == 0] = _c_transform(y[b == 0], all_ends[order], x[chain], f[chain], power)[0]
    # Slack within the rounding of the sum above says nothing of the plan.
    slack = abs(costs - levels - g[columns]) - len(levels) * EPSILON * (abs(levels) + costs)
    return Solution(rows, columns, masses, costs, f, g, gap=inner(masses, np.maximum(slack, 0)))


def _c_transform(
    points: Floats, starts: Floats, ends: Floats, potential: Floats, power: float
) -> tuple[Floats, Indices]:
    """Return each point's least cost less `potential` to one of `ends`, and which that is.

    The pairs of `starts` and `ends` are tight and ascending, so it is that of an adjacent start.
    """
    adjacent = (np.searchsorted(starts, points) - [[1], [0]]).clip(0, len(starts) - 1)
    values = abs(points - ends[adjacent]) ** power - potential[adjacent]
    return values.min(axis=0), np.where(values[0] <= values[1], *adjacent)
