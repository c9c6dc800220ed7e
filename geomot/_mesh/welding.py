"""Finds points that are equal up to rounding."""

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices


def first_nearby(points: Floats, width: float | Floats) -> Indices:
    """Return, for each point, the first of the group that it is welded into.

    Points are binned on d + 1 grids of the given width that are shifted along the diagonal. Two
    points much closer than the width share a bin in one of them, and no group is over d + 1 widths
    across.
    """
    dim = points.shape[1]
    scaled = points / width
    first = _core.first_equal(np.rint(scaled))
    for shift in np.arange(1, dim + 1) / (dim + 1):
        kept = np.flatnonzero(first == np.arange(len(first)))
        again = _core.first_equal(np.rint(scaled.take(kept, axis=0) + shift))
        if (again != np.arange(len(kept))).any():
            successor = np.empty_like(first)
            successor[kept] = kept[again]
            first = successor[first]
    return first


def weld(points: Floats, width: float | Floats = 0.0) -> tuple[Floats, Indices]:
    """Return one point of each group, in their order, and the group of each point.

    With no width, only equal points are welded.
    """
    first = first_nearby(points, width) if np.any(width) else _core.first_equal(points)
    is_first = first == np.arange(len(first))
    return points[is_first], (np.cumsum(is_first) - 1)[first]
