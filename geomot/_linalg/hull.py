"""The point of a convex hull that is nearest to the origin."""

import numpy as np
from scipy.optimize import nnls

from geomot._base.arrays import Floats


def nearest_in_hull(corners: Floats, rays: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the weights of the rows of `corners`, which sum to 1, and the point.

    Any multiple of zero or more of each row of `rays` may be added to it.
    """
    scale = abs(corners).max() or 1.0
    rows = corners / scale
    if rays is not None and rays.any():
        rows = np.r_[rows, rays / abs(rays).max()]
    # The least of |x @ rows|² + (Σx - 1)² over x ≥ 0 is a multiple of the least on the simplex.
    is_corner = np.arange(len(rows)) < len(corners)
    goal = np.r_[np.zeros(rows.shape[1]), 1]
    amounts, _ = nnls(np.c_[rows, is_corner].T, goal, maxiter=100 * len(rows))
    amounts /= amounts[is_corner].sum()
    return amounts[is_corner], scale * (amounts @ rows)
