"""Exact plans for the squared distance, by multiscale column generation.

Runs of four points are merged and solved first. Their potentials give each point a short list of
likely partners, and their plan a feasible start. After each solve, searching the other side's power
diagram finds each point's most violated pairs. When none is violated, the potentials prove the plan
optimal among all pairs.
"""

from itertools import count
from typing import NamedTuple, Self

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, inner, merge_runs, row_dots, spatial_order
from geomot._base.resources import check_size, thread_count
from geomot._engine import Frame
from geomot.discrete.exact import (
    EPSILON,
    SLACK_ROUNDING,
    Solution,
    as_integers,
    as_masses,
    gap_to_aim_for,
    is_rounding,
    refine,
)
from geomot.discrete.line import north_west_corner
from geomot.discrete.pairs import Matching, SomePairs

RUN = 4  # Points that are merged into one on the next coarser level.
MOST_DENSE = 5000  # Up to this many pairs, all are candidates.
BYTES_PER_POINT = 1500
FIRST_PARTNERS = 12  # The length of each point's short list at the start of a level.
MORE_PARTNERS = 6  # And when it is priced again.
COARSE_SOLVES = 2  # These come near enough to the optimum for the next finer level.
MEDIAN_SAMPLE = 32  # Sites, of which the median serves as the origin.
HALF_WIDTH = 2.0  # Of a box round that origin that holds both clouds, once scaled to a width of 1.


class _Places(NamedTuple):
    """The distinct places that have mass, in spatial order, and the points at each."""

    members: Indices  # Those of one place are consecutive.
    groups: Indices  # The place of each member.
    starts: Indices

    @classmethod
    def of(cls, points: Floats, masses: Floats) -> Self:
        members = np.flatnonzero(masses)
        members = members[spatial_order(points[members])]
        firsts = _core.first_equal(points[members])
        order = np.argsort(firsts, kind="stable")
        is_first = np.diff(firsts[order], prepend=-1) > 0
        return cls(members[order], groups=is_first.cumsum() - 1, starts=np.flatnonzero(is_first))


def candidate_plan(x: Floats, y: Floats, a: Floats, b: Floats) -> Solution:
    """Solve for clouds in two or three dimensions. The potentials are feasible for all pairs."""
    check_size("the pair of clouds", len(x) + len(y), BYTES_PER_POINT)
    # Scaling by a power of two is exact.
    scale = 2.0 ** np.frexp(np.ptp(np.concatenate([x, y]), axis=0).max())[1]
    x = x / scale
    y = y / scale
    # Copies of a point tie for every partner, and would crowd all others off the short lists.
    sources = _Places.of(x, a)
    targets = _Places.of(y, b)
    supply, demand = as_integers(a[sources.members], b[targets.members])
    distinct_y = y[targets.members[targets.starts]]
    found, plan = _multiscale(
        x[sources.members[sources.starts]],
        distinct_y,
        np.add.reduceat(supply, sources.starts),
        np.add.reduceat(demand, targets.starts),
        prove=True,
    )
    f = np.empty(len(x))
    g = np.empty(len(y))
    f[sources.members] = found.f[sources.groups]
    g[targets.members] = found.g[targets.groups]
    if not a.all():
        f[a == 0] = _c_transform(x[a == 0], distinct_y, found.g)[1]
    if not b.all():
        g[b == 0] = _c_transform(y[b == 0], x, f)[1]

    parents, rows, columns, amounts = _split(plan, supply, demand)
    rows = sources.members[rows]
    columns = targets.members[columns]
    masses = as_masses(amounts) * (found.masses[parents] > 0)
    return Solution(
        rows=rows,
        columns=columns,
        masses=masses * ~is_rounding(rows, columns, masses, a, b),
        costs=scale**2 * found.costs[parents],
        f=scale**2 * f,
        g=scale**2 * g,
        gap=scale**2 * found.gap,
    )


def _multiscale(
    x: Floats, y: Floats, a: Indices, b: Indices, *, prove: bool
) -> tuple[Solution, Matching]:
    """Also return the plan in integers. Without `prove`, it is only nearly optimal."""
    pairs = SomePairs(a, b)
    rows = np.arange(len(x))
    columns = np.arange(len(y))
    if len(x) * len(y) <= MOST_DENSE:
        pairs.add((rows[:, None], columns))
        return refine(pairs, pairs.squared_distances(x, y)), pairs.last

    # A side with far fewer points stays as it is, until the other has come down to it.
    coarse_x, coarse_a = merge_runs(x, a, RUN if RUN * len(x) > len(y) else 1)
    coarse_y, coarse_b = merge_runs(y, b, RUN if RUN * len(y) > len(x) else 1)
    coarse, coarse_plan = _multiscale(coarse_x, coarse_y, coarse_a, coarse_b, prove=False)
    g = _c_transform(y, coarse_x, coarse.f)[1]
    targets, f = _c_transform(x, y, g, FIRST_PARTNERS)
    sources, g = _c_transform(y, x, f, FIRST_PARTNERS)
    feasible = _split(coarse_plan, a, b)[1:3]
    pairs.add(feasible, (rows[:, None], targets), (sources, columns[:, None]))

    for solves in count(1):
        found = refine(pairs, pairs.squared_distances(x, y), g)
        g = found.g
        targets, f = _c_transform(x, y, g, MORE_PARTNERS)
        allowed = gap_to_aim_for(found.masses, found.costs) / 2
        rows = np.flatnonzero(found.f - f > allowed + SLACK_ROUNDING * abs(f))
        if not len(rows) or (solves == COARSE_SOLVES and not prove):
            break
        sources, lowest = _c_transform(y, x, found.f, MORE_PARTNERS)
        columns = np.flatnonzero(g - lowest > allowed + SLACK_ROUNDING * abs(g))
        if solves == 1:
            # The potentials are now much better than the guess, so every list is worth having.
            rows = np.arange(len(x))
            columns = np.arange(len(y))
        if not pairs.add((rows[:, None], targets[rows]), (sources[columns], columns[:, None])):
            break
    # A violation that is smaller than the rounding of the potentials cannot be seen.
    gap = found.gap + inner(pairs.a, abs(found.f - f)) + EPSILON * inner(pairs.b, abs(g))
    return found._replace(f=f, gap=gap), pairs.last


def _split(coarse: Matching, a: Indices, b: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """Share out a plan between runs of points among their members, by the north-west corner rule.

    Returns the coarse pair, the row, the column and the amount of each piece.
    """
    parents, rows, amounts = north_west_corner(coarse.amounts, a)
    by_column = np.argsort(coarse.columns[parents], kind="stable")
    pieces, columns, amounts = north_west_corner(amounts[by_column], b)
    used = amounts > 0
    pieces = by_column[pieces[used]]
    return parents[pieces], rows[pieces], columns[used], amounts[used]


def _c_transform(
    points: Floats, sites: Floats, potential: Floats, partners: int = 1
) -> tuple[Indices, Floats]:
    """Return each point's few sites of least squared distance less potential, and that least."""
    centre = np.median(sites[:: len(sites) // MEDIAN_SAMPLE + 1], axis=0)
    corner = np.full(points.shape[1], HALF_WIDTH)
    best = Frame.between(-corner, corner).core.least_powers(
        sites - centre, potential, points - centre, min(partners, len(sites)), thread_count()
    )
    moves = points - sites.take(best[:, 0], axis=0)
    return best, row_dots(moves, moves) - potential[best[:, 0]]
