"""The point of a convex hull that is nearest to the origin."""

import numpy as np
from scipy.optimize import nnls

from geomot._base.arrays import Floats

STEPS_PER_ROW = 100  # SciPy allows 3, and raises if its active-set method needs more.


def nearest_in_hull(vertices: Floats, rays: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the weights of the rows of `vertices`, which sum to 1, and the point.

    Any multiple of zero or more of each row of `rays` may be added to it.
    """
    scale = abs(vertices).max() or 1.0
    rows = vertices / scale
    if rays is not None and rays.any():
        rows = np.r_[rows, rays / abs(rays).max()]
    # The least of |x @ rows|² + (Σx - 1)² over x ≥ 0 is a multiple of the least on the simplex.
    is_vertex = np.arange(len(rows)) < len(vertices)
    goal = np.r_[np.zeros(rows.shape[1]), 1]
    amounts, _ = nnls(np.c_[rows, is_vertex].T, goal, maxiter=STEPS_PER_ROW * len(rows))
    amounts /= amounts[is_vertex].sum()
    return amounts[is_vertex], scale * (amounts @ rows)
