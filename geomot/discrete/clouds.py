"""Weighted point clouds in any dimension."""

from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from geomot._base.arrays import Floats, Indices
from geomot._base.resources import check_size
from geomot._base.validation import as_numbers, as_points, as_shares

BYTES_PER_PAIR = 60  # Of a dense problem: its costs, its plan, and the work of its solver.


def as_cloud(name: str, points: ArrayLike, dim: int | None = None) -> Floats:
    """Return points as rows. A flat list is of points on a line."""
    array = as_numbers(name, points)
    return as_points(name, array, dim or (max(array.shape[1], 1) if array.ndim == 2 else 1))


def as_pair(
    x: ArrayLike, y: ArrayLike, a: ArrayLike | None, b: ArrayLike | None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return two clouds of one dimension, and their masses with totals of 1."""
    sources = as_cloud("x", x)
    targets = as_cloud("y", y, sources.shape[1])
    return sources, targets, as_shares(a, len(sources), "a"), as_shares(b, len(targets), "b")


def distances(x: Floats, y: Floats, power: float = 2) -> Floats:
    """Return a power of the distance from each of `x` to each of `y`."""
    check_size("the cost matrix", len(x) * len(y), BYTES_PER_PAIR)
    costs = cdist(x, y, "sqeuclidean")
    if power != 2:
        costs **= power / 2
    return costs


def compact_order(points: Floats) -> Indices:
    """Return an order in which runs of points lie close together."""
    return KDTree(points, leafsize=2).indices
