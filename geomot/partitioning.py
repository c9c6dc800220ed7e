"""Compact groups of indivisible units, with given totals."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import KDTree

from geomot.arrays import Floats, Indices, group_sums, inner, lowest_joined
from geomot.discrete.candidates import Matching, as_integers, match_pairs, staircase
from geomot.discrete.clouds import as_cloud, compact_order, run_means
from geomot.immutable import Immutable
from geomot.validation import Seed, as_count, as_generator, as_shares, as_vector, check_amounts

RUN = 4  # Units that are merged into one on the next coarser level.
LEAST_PER_PART = 8
JUDGED_PER_PART = 200  # Starts are compared on the finest level with fewer units than this.
OVER_RELAXATION = 1.8


@dataclass(frozen=True, eq=False)
class Partition(Immutable):
    """The part of each unit as `labels`, and the `centers` of mass and `totals` of the parts.

    `cost` is the mean squared distance from mass to its centre.
    """

    cost: float
    labels: Indices = field(repr=False)
    centers: Floats = field(repr=False)
    totals: Floats = field(repr=False)


def partition(
    points: ArrayLike,
    n_parts_or_shares: int | ArrayLike,
    *,
    masses: ArrayLike | None = None,
    rng: Seed = None,
) -> Partition:
    """Group units into compact parts whose totals are within the heaviest unit of their targets.

    Lloyd's method alternates with exact transport, from merged units down to single ones. The few
    units that the last plan splits are then given whole to one part each.

    Parameters
    ----------
    points : array_like, shape (n, d)
    n_parts_or_shares : int, or array_like
        A number of equal parts, or their relative totals.
    masses : array_like, shape (n,), optional
        By default 1 each. Equal units come out as evenly as whole numbers allow.
    rng : int or Generator, optional

    Returns
    -------
    Partition

    Examples
    --------
    >>> import geomot as gm
    >>> gm.partition([0, 1, 2, 3, 10, 11], 2).totals
    array([3., 3.])
    """
    given = as_cloud("points", points)
    if np.ndim(n_parts_or_shares):
        shares = as_shares(n_parts_or_shares, np.size(n_parts_or_shares) or 1)
    elif (count := as_count("n_parts", n_parts_or_shares)) > len(given):
        raise ValueError(f"n_parts is {count}; it must be at most the {len(given)} points")
    else:
        shares = as_shares(None, count)
    weights = np.ones(len(given))
    if masses is not None:
        weights = check_amounts("masses", as_vector("masses", masses, len(given), limit=1e200))

    order = compact_order(given)
    x = given[order] - given[0]
    a, b = _integers(weights[order], shares)
    _, found, centres = _improve(x, a, b, as_generator(rng), max(min(20, 600 // len(b)), 1))
    labels = np.empty(len(x), dtype=int)
    labels[order] = _made_whole(
        found, a, _nearest(x, centres, np.where(b > 0, found.g, np.nan), 1)[:, 0]
    )
    totals = group_sums(labels, weights, len(shares))
    centres = _centroids(given - given[0], labels, weights, centres)
    cost = inner(weights, ((given - given[0] - centres[labels]) ** 2).sum(axis=1)) / weights.sum()
    return Partition(float(cost), labels, centres + given[0], totals)


def _integers(weights: Floats, shares: Floats) -> tuple[Indices, Indices]:
    """Equal units get whole targets, by largest remainders, so that no plan splits one."""
    a = (weights > 0).astype(np.int64)
    if np.ptp(weights[weights > 0]):
        return as_integers(weights / weights.sum(), shares)
    whole, rest = np.divmod(shares * a.sum(), 1)
    whole[np.argsort(-rest, kind="stable")[: a.sum() - int(whole.sum())]] += 1
    return a, whole.astype(np.int64)


def _improve(
    x: Floats, a: Indices, b: Indices, random: np.random.Generator, n_starts: int
) -> tuple[float, Matching, Floats]:
    """Return a cost, its plan from units in compact order to parts, and the parts' centres."""
    n, k = len(x), len(b)
    if n_starts > 1 and n < JUDGED_PER_PART * k:
        return min(
            (_improve(x, a, b, random, 1) for _ in range(n_starts)), key=lambda each: each[0]
        )
    if n >= RUN * LEAST_PER_PART * k:
        starts = np.arange(0, n, RUN)
        merged = _centroids(x, np.arange(n) // RUN, a.astype(float), run_means(x, RUN))
        _, found, centres = _improve(merged, np.add.reduceat(a, starts), b, random, n_starts)
        rows = np.minimum(RUN * found.rows[:, None] + np.arange(RUN), n - 1)
        keys, g = (rows * k + found.columns[:, None]).ravel(), found.g
    else:
        # The first plan fills the parts in turn, along axes that are turned at random.
        turn = np.linalg.qr(random.normal(size=(x.shape[1], min(x.shape[1], 8))))[0]
        order = compact_order(x @ turn)
        ranks, columns, _ = staircase(a[order], b)
        rows = order[ranks]
        centres = _centroids(x[rows], columns, np.ones(len(rows)), np.tile(x[0], (k, 1)))
        keys, g = rows * k + columns, np.zeros(k)

    cost = np.inf
    for _ in range(int(np.clip(4000 * k / n, 3, 100))):
        near = np.arange(n)[:, None] * k + _nearest(x, centres, g, min(k, 2 if n > 200 * k else 4))
        keys = np.sort(np.r_[keys, near.ravel()])
        found = match_pairs(x, centres, a, b, keys[np.diff(keys, prepend=-1) > 0], g)[0]
        keys, g, amounts = found.rows * k + found.columns, found.g, found.amounts.astype(float)
        middles = _centroids(x[found.rows], found.columns, amounts, centres)
        last, cost = (
            cost,
            inner(amounts, ((x[found.rows] - middles[found.columns]) ** 2).sum(axis=1)),
        )
        if abs(last - cost) <= 1e-5 * cost:
            break
        centres = centres + OVER_RELAXATION * (middles - centres)
    return cost, found, middles


def _nearest(x: Floats, centres: Floats, g: Floats, count: int) -> Indices:
    """Return the centres of least power at each point, among those whose weight is not NaN."""
    kept = np.flatnonzero(~np.isnan(g))
    tree = KDTree(np.c_[centres[kept], np.sqrt(g[kept].max() - g[kept])])
    return kept[tree.query(np.c_[x, np.zeros(len(x))], np.arange(count) + 1)[1]]


def _centroids(x: Floats, groups: Indices, weights: Floats, otherwise: Floats) -> Floats:
    totals = group_sums(groups, weights, len(otherwise))[:, None]
    sums = group_sums(groups, weights[:, None] * x, len(otherwise))
    return np.divide(sums, totals, out=otherwise.copy(), where=totals > 0)


def _made_whole(found: Matching, a: Indices, labels: Indices) -> Indices:
    """Give each unit one part. Those of no mass keep their `labels`.

    Split units and their parts form a forest. Going down it, a part keeps a unit if that leaves it
    nearer to its target, and passes it on otherwise, so no error exceeds one unit.
    """
    rows, columns, amounts = found[:3]
    labels[rows] = columns
    split = np.bincount(rows)[rows] > 1
    units, nodes = np.unique(rows[split], return_inverse=True)
    k = len(found.g)
    top = k + len(units)
    roots = np.unique(lowest_joined(top, k + nodes, columns[split]))
    ends = np.r_[k + nodes, np.full(len(roots), top)], np.r_[columns[split], roots]
    forest = sparse.csr_array(
        (np.r_[amounts[split], np.ones(len(roots))], ends), shape=(top + 1,) * 2
    )
    order, parents = breadth_first_order(forest, top, directed=False)
    errors = np.zeros(k)
    for node in order[(order >= k) & (order < top)]:
        span = slice(*forest.indptr[node : node + 2])
        parts, pieces, unit = forest.indices[span], forest.data[span], units[node - k]
        errors[parts] -= pieces
        taker = parents[node]
        if errors[taker] + a[unit] / 2 > 0:
            taker = parts[np.argmax(pieces * (parts != taker))]
        errors[taker] += a[unit]
        labels[unit] = taker
    return labels
