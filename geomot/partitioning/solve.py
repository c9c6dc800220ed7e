"""The function `partition` and its result."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from geomot._base.arrays import Floats, Indices, group_sums, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import (
    Seed,
    as_count,
    as_generator,
    as_shares,
    as_vector,
    check_amounts,
)
from geomot.discrete.clouds import as_cloud, compact_order
from geomot.discrete.exact import as_integers
from geomot.partitioning.lloyd import centroids, descend
from geomot.partitioning.rounding import (
    allowed_error,
    fill_empty_parts,
    restore_totals,
    whole_targets,
    whole_units,
)

BYTES_PER_UNIT = 900
LARGEST_MASS = 1e200  # Keeps the total far from overflow.
MOST_STARTS = 20
PARTS_IN_ALL_STARTS = 600  # With many parts, local minima differ little, so fewer are tried.


@dataclass(frozen=True, eq=False)
class Partition(Immutable):
    """Units in parts.

    Attributes
    ----------
    cost : float
        The mean squared distance from mass to the centre of its part.
    labels : ndarray, shape (n,)
        The part of each unit.
    centers : ndarray, shape (k, d)
        The centre of mass of each part, or of all the units for a part that has none.
    totals : ndarray, shape (k,)
    converged : bool
        Whether every part with a share has mass, and is within the heaviest unit of its target.
    """

    cost: float
    labels: Indices = field(repr=False)
    centers: Floats = field(repr=False)
    totals: Floats = field(repr=False)
    converged: bool


@honours_workers
def partition(
    points: ArrayLike,
    n_parts_or_shares: int | ArrayLike,
    *,
    masses: ArrayLike | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> Partition:
    """Group units into compact parts whose totals are within the heaviest unit of their targets.

    Lloyd's method alternates with exact transport, and the few units that the last plan splits are
    given whole to one part each. No part with a share is empty if there are enough units with mass.
    That comes first where several shares are worth less than a unit and both cannot hold.

    Parameters
    ----------
    points : array_like, shape (n, d)
    n_parts_or_shares : int, or array_like
        A number of equal parts, or their relative totals.
    masses : array_like, shape (n,), optional
        By default 1 each. Equal units come out as evenly as whole numbers allow.
    rng : int or Generator, optional
    workers : int, optional
        The number of threads; see `threads` for the default.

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
    check_size("points", len(given), BYTES_PER_UNIT)
    shares = _as_part_shares(n_parts_or_shares, len(given))
    amounts = np.ones(len(given))
    if masses is not None:
        amounts = as_vector("masses", masses, len(given), limit=LARGEST_MASS)
        amounts = check_amounts("masses", amounts)
    fractions = amounts / amounts.sum()
    origin = given[amounts.argmax()]
    offsets = given - origin

    units = np.flatnonzero(fractions)
    parts = np.flatnonzero(shares)
    labels = np.zeros(len(given), dtype=int)
    chosen = _assign(offsets[units], fractions[units], shares[parts], as_generator(rng))
    labels[units] = parts[chosen]
    totals = group_sums(labels, amounts, len(shares))
    middle = (fractions[:, None] * offsets).sum(axis=0)
    centers = centroids(offsets, labels, fractions, np.tile(middle, (len(shares), 1)))
    filled = np.flatnonzero(totals)
    labels[fractions == 0] = filled[KDTree(centers[filled]).query(offsets[fractions == 0])[1]]

    balanced = abs(totals - shares * amounts.sum()).max() <= allowed_error(amounts)
    return Partition(
        cost=inner(fractions, ((offsets - centers[labels]) ** 2).sum(axis=1)),
        labels=labels,
        centers=centers + origin,
        totals=totals,
        converged=bool(balanced and totals[parts].all()),
    )


def _as_part_shares(n_parts_or_shares: int | ArrayLike, n_units: int) -> Floats:
    if np.ndim(n_parts_or_shares):
        return as_shares(n_parts_or_shares, np.size(n_parts_or_shares) or 1)
    count = as_count("n_parts", n_parts_or_shares)
    if count > n_units:
        raise ValueError(f"n_parts is {count}; it must be at most the {n_units} points")
    return as_shares(None, count)


def _assign(points: Floats, masses: Floats, shares: Floats, random: np.random.Generator) -> Indices:
    """Return the part of each unit. Masses and shares are positive, and each add up to 1."""
    units = np.argsort(-masses, kind="stable")
    parts = np.argsort(-shares, kind="stable")
    n_alone = _count_alone(masses[units], shares[parts])
    labels = np.empty(len(points), dtype=int)
    labels[units[:n_alone]] = parts[:n_alone]
    units = np.sort(units[n_alone:])
    parts = np.sort(parts[n_alone:])

    units = units[compact_order(points[units])]
    found, found_centers = _transport(points[units], masses[units], shares[parts], random)
    labels[units] = parts[found]
    centers = np.zeros((len(shares), points.shape[1]))
    centers[parts] = found_centers
    fill_empty_parts(points, masses, shares, labels, centers)
    restore_totals(masses, shares, labels)
    return labels


def _count_alone(masses: Floats, shares: Floats) -> int:
    """Return how many of the heaviest units each fill a part, for descending arguments.

    Such a unit gets the part to itself, and the other parts share what is left. In a plan it would
    take up the room of several parts, and leave them nothing.
    """
    most = min(len(masses), len(shares)) - 1
    masses_left = masses[::-1].cumsum()[::-1][:most]
    shares_left = shares[::-1].cumsum()[::-1][:most]
    fills = masses[:most] / masses_left >= shares[:most] / shares_left
    return int(np.logical_and.accumulate(fills).sum())


def _transport(
    points: Floats, masses: Floats, shares: Floats, random: np.random.Generator
) -> tuple[Indices, Floats]:
    """Return labels and centres from a rounded plan. Some parts may be empty."""
    shares = shares / shares.sum()
    if np.ptp(masses):
        supplies, targets = as_integers(masses / masses.sum(), shares)
    else:
        # With whole targets, no plan splits a unit.
        supplies = np.ones(len(masses), dtype=np.int64)
        targets = whole_targets(len(masses), shares)
    n_starts = int(np.clip(PARTS_IN_ALL_STARTS // len(shares), 1, MOST_STARTS))
    _, plan, centers = descend(points, supplies, targets, random, n_starts)
    return whole_units(plan, supplies, KDTree(centers).query(points)[1]), centers
