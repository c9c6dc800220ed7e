"""From a plan that splits some units, to whole units in parts that are not empty."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from geomot._base.arrays import Floats, Indices, component_labels, group_sums
from geomot.discrete.pairs import Matching

ROUNDING = 1e-12  # Of a total, relative to the whole mass.


def whole_targets(count: int, shares: Floats) -> Indices:
    """Apportion equal units by largest remainders, with one each if there are enough."""
    exact = shares * count
    whole = np.maximum(exact.astype(np.int64), count >= len(shares))
    while (missing := count - whole.sum()) < 0:
        whole[np.where(whole > 1, whole - exact, -np.inf).argmax()] -= 1
    whole[np.argsort(whole - exact, kind="stable")[:missing]] += 1
    return whole


def whole_units(plan: Matching, masses: Indices, labels: Indices) -> Indices:
    """Give each unit one part. Those too light to be in the plan keep their `labels`.

    Split units and their parts form a forest. Going down it, a part keeps a unit if that leaves it
    nearer to its target, and passes it on otherwise, so no error exceeds one unit.
    """
    labels[plan.rows] = plan.columns
    split = np.bincount(plan.rows)[plan.rows] > 1
    units, nodes = np.unique(plan.rows[split], return_inverse=True)
    n_parts = len(plan.g)
    top = n_parts + len(units)  # Nodes are the parts, the split units, and one above all trees.
    roots = np.unique(component_labels(top, n_parts + nodes, plan.columns[split]))
    tails = np.r_[n_parts + nodes, np.full(len(roots), top)]
    heads = np.r_[plan.columns[split], roots]
    amounts = np.r_[plan.amounts[split], np.ones(len(roots))]
    forest = sparse.csr_array((amounts, (tails, heads)), shape=(top + 1, top + 1))
    order, parents = breadth_first_order(forest, top, directed=False)
    errors = np.zeros(n_parts)
    for node in order[(order >= n_parts) & (order < top)]:
        span = slice(*forest.indptr[node : node + 2])
        parts = forest.indices[span]
        pieces = forest.data[span]
        unit = units[node - n_parts]
        errors[parts] -= pieces
        owner = parents[node]
        if errors[owner] + masses[unit] / 2 > 0:
            owner = parts[np.argmax(pieces * (parts != owner))]
        errors[owner] += masses[unit]
        labels[unit] = owner
    return labels


def allowed_error(masses: Floats) -> float:
    """Return how far a total may be from its target: the heaviest unit."""
    return masses.max() + ROUNDING * masses.sum()


def fill_empty_parts(
    points: Floats, masses: Floats, targets: Floats, labels: Indices, centers: Floats
) -> None:
    """Give each empty part the nearest unit that its owner can spare, by changing `labels`.

    An empty part's target is at most the heaviest unit, so any one unit is within its bound.
    """
    floors = targets - allowed_error(masses)
    counts = np.bincount(labels, minlength=len(targets))
    totals = group_sums(labels, masses, len(targets))
    for part in np.flatnonzero(counts == 0):
        movable = np.flatnonzero(counts[labels] > 1)
        if not len(movable):
            break
        shortfalls = np.maximum(masses[movable] - (totals - floors)[labels[movable]], 0)
        if shortfalls.min() > 0 and len(masses) < len(targets):
            break  # Some part stays empty anyway, so the bound comes first.
        spare = movable[shortfalls == shortfalls.min()]
        unit = spare[((points[spare] - centers[part]) ** 2).sum(axis=1).argmin()]
        counts[labels[unit]] -= 1
        totals[labels[unit]] -= masses[unit]
        labels[unit] = part


def restore_totals(masses: Floats, targets: Floats, labels: Indices) -> None:
    """Move or swap units into parts that `fill_empty_parts` left short, while that helps."""
    floors = targets - allowed_error(masses)
    for _ in range(len(masses)):
        margins = group_sums(labels, masses, len(targets)) - floors
        short = np.flatnonzero(margins < 0).tolist()
        if not any(_top_up(part, masses, margins, labels) for part in short):
            break


def _top_up(part: int, masses: Floats, margins: Floats, labels: Indices) -> bool:
    """Make the move or swap that gives `part` most and leaves no other short, if there is one."""
    own = np.flatnonzero(labels == part)
    own = own[np.argsort(masses[own])]
    spare = margins[labels]
    can_leave = (np.bincount(labels)[labels] > 1) & (masses <= spare)
    returned = own[np.searchsorted(masses[own], masses - spare).clip(max=len(own) - 1)]
    gains = np.where(can_leave, masses, masses - masses[returned])
    gains[gains > spare] = 0
    unit = gains.argmax()
    if gains[unit] <= 0:
        return False
    if not can_leave[unit]:
        labels[returned[unit]] = labels[unit]
    labels[unit] = part
    return True
