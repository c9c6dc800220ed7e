"""The c-transform for the Euclidean distance, which is the lower envelope of cones."""

from itertools import product

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import thread_count


def lowest_cones(
    points: Floats, apexes: Floats, heights: Floats, periods: Floats
) -> tuple[Floats, Indices]:
    """Return the least height plus distance from an apex at each point, and the row of that apex.

    Points have 2 or 3 coordinates, and the search is quickest if both sets are in `spatial_order`.
    `periods` is zero along the axes that have none.
    """
    images = [(0, -period, period) if period else (0,) for period in periods]
    shifts = np.array(list(product(*images)), dtype=float)
    search = _core.lowest_cones2 if len(periods) == 2 else _core.lowest_cones3
    return search(points, apexes, heights, shifts, thread_count())
