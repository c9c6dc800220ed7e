"""Array types, and small operations on arrays that several modules need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geomot import _core
from geomot._base.resources import thread_count

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

TINY = 1e-300  # Keeps a divisor or a logarithm finite, and changes no number that matters.


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array read-only, and return it."""
    array.flags.writeable = False
    return array


def inner(a: Floats, b: Floats) -> float:
    """Return a dot product without BLAS, whose threads would compete with the kernels' own."""
    return float(np.einsum("i,i", a.ravel(), b.ravel()))


def row_dots(a: Floats, b: Floats) -> Floats:
    """Return the dot product of each row of `a` with that of `b`."""
    return sum(a[:, k] * b[:, k] for k in range(1, a.shape[1])) + a[:, 0] * b[:, 0]


def group_sums(groups: Indices, values: Floats, count: int = 0) -> Floats:
    """Add up the rows of `values` by their group number."""
    if values.ndim == 2:
        return np.stack([group_sums(groups, column, count) for column in values.T], axis=1)
    return np.asarray(np.bincount(groups, values, count), dtype=float)


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return ``arange(start, start + length)`` for each pair, one after the other."""
    return np.arange(lengths.sum()) + np.repeat(starts + lengths - lengths.cumsum(), lengths)


def component_labels(count: int, first: Indices, second: Indices) -> Indices:
    """Return, for each of `count` nodes, the lowest in its component under the given edges."""
    return _core.component_labels(count, first, second).astype(np.int64)


def largest_in_groups(groups: Indices, values: NDArray[Any]) -> Indices:
    """Return the first place of the largest value, of zero or more, in each group."""
    peaks = np.zeros(groups.max() + 1, dtype=values.dtype)
    np.maximum.at(peaks, groups, values)
    places = np.flatnonzero(values == peaks[groups])
    return places[np.unique(groups[places], return_index=True)[1]]


def row_codes(*columns: NDArray[Any]) -> Indices:
    """Number the distinct rows of a table from 0, in sorted order."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        values, places = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + places, return_inverse=True)[1]
    return codes


def in_space(points: Floats) -> Floats:
    """Return rows of points with zeros added, up to three coordinates."""
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def merge_runs(points: Floats, masses: NDArray[Any], length: int) -> tuple[Floats, NDArray[Any]]:
    """Return the centre of mass and the total of each run of `length` points with positive masses.

    In `spatial_order`, runs of a power of two are the nodes of a k-d tree.
    """
    starts = np.arange(0, len(points), length)
    totals = np.add.reduceat(masses, starts)
    # Offsets from a run's first point keep their digits far from the origin.
    firsts = points[starts]
    offsets = points - np.repeat(firsts, length, axis=0)[: len(points)]
    return firsts + np.add.reduceat(offsets * masses[:, None], starts) / totals[:, None], totals


def spatial_order(points: Floats) -> Indices:
    """Return an order in which aligned runs of points, in 1D to 3D, are nodes of a k-d tree."""
    if points.shape[1] == 1:
        return np.argsort(points[:, 0])
    return _core.kd_order(points, thread_count())
