"""Convex potentials with Lipschitz gradients, fitted to samples and extended from them.

Gradients g and heights h at points x belong to a convex potential of smoothness L if and only if
``h[i] >= h[j] + g[j] @ (x[i] - x[j]) + |g[i] - g[j]|² / (2 L)`` for every pair (Taylor, Hendrickx
and Glineur, 2017).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse.csgraph import laplacian

from geomot._base.arrays import Floats, group_sums, inner, row_dots
from geomot._linalg.hull import nearest_in_hull
from geomot.errors import ConvergenceError
from geomot.variants.convex import ACCEPTED_GAP, cp, minimize

LIFT = 1e3  # Each round of `lowest_gradient` divides its error by about this.
MAX_ROUNDS = 10
MIXTURE_TOL = 1e-10  # The Frank-Wolfe gap at which a mixture is accepted.
# The conic solver is asked for far more accuracy than is needed, since it often stops short.
LINE_TOL = 1e-12
SPACE_TOL = 1e-10


class _Fit(NamedTuple):
    """With `error`: the duality gap or the worst violation of a bound, in the program's units."""

    gradients: Floats
    heights: Floats
    error: float


def fit_potential(
    x: Floats, wanted: Floats, masses: Floats, smoothness: float
) -> tuple[Floats, Floats]:
    """Return the gradients nearest to `wanted` at sorted, distinct points, and the heights.

    The heights go with the gradients less their mean, and are zero on a line.
    """
    weights = masses / masses.sum()
    mean = weights @ wanted
    size = float(np.sqrt(x.var(axis=0).sum()))
    spread = float(np.sqrt(weights @ row_dots(wanted - mean, wanted - mean)))
    if not (size and spread):
        return np.broadcast_to(mean, x.shape), np.zeros(len(x))
    # In these units the points and the fitted gradients both have a spread of about 1.
    unit = min(spread, smoothness * size)
    points = (x - x.mean(axis=0)) / size
    fit = _on_a_line if x.shape[1] == 1 else _in_space
    found = fit(points, (wanted - mean) / unit, weights * unit / spread, smoothness * size / unit)
    if not found.error <= ACCEPTED_GAP:
        raise ConvergenceError(f"the fit of the map may be off by {found.error:.2g}", None)
    return mean + unit * found.gradients, unit * size * found.heights


def lowest_gradient(
    offsets: Floats, heights: Floats, gradients: Floats, smoothness: float
) -> Floats:
    """Return the gradient of the lowest potential that fits, at `offsets` from the samples.

    It is the mixture of the samples' gradients that maximises ``mixture @ levels - |g|² / 2``.
    With the levels as one more coordinate, far away, that is nearly a nearest point of a hull.
    """
    if (is_here := ~offsets.any(axis=1)).any():
        return gradients[is_here.argmax()]
    tangents = heights + row_dots(gradients, offsets)
    unit = float(np.sqrt(row_dots(gradients, gradients).max()))
    # A tangent that is further than this below the highest has no part in the mixture.
    window = 2 * unit**2 / smoothness
    is_near = tangents.max() - tangents <= window
    if is_near.sum() == 1 or not window:
        return gradients[tangents.argmax()]
    corners = gradients[is_near] / unit
    levels = 2 * (tangents[is_near] - tangents.max()) / window + row_dots(corners, corners) / 2
    mixed_level = 0.0
    for _ in range(MAX_ROUNDS):
        lifted = np.c_[corners, (levels - mixed_level - LIFT) / np.sqrt(LIFT)]
        mixture, _ = nearest_in_hull(lifted)
        mixed_level = mixture @ levels
        slopes = levels - corners @ (mixture @ corners)
        if slopes.max() - mixture @ slopes <= MIXTURE_TOL:
            return unit * mixture @ corners
    raise ConvergenceError("the map could not be extended to a point", None)


def _squared_error(gradients: Any, wanted: Floats, weights: Floats) -> Any:
    """Half the weighted squared error, less a constant that would drown it if `wanted` is large."""
    squares = cp.sum_squares(cp.multiply(np.sqrt(weights)[:, None], gradients))
    return len(weights) * (squares / 2 - cp.sum(cp.multiply(weights[:, None] * wanted, gradients)))


def _on_a_line(x: Floats, wanted: Floats, weights: Floats, smoothness: float) -> _Fit:
    """There the condition is only that each rise is between zero and `smoothness` times its run."""
    goal = wanted[:, 0]
    limits = np.minimum(smoothness * np.diff(x[:, 0]), np.ptp(goal))
    rises = np.diff(isotonic_regression(goal, weights=weights).x)
    if (rises > limits).any():
        gradients = cp.Variable(x.shape)
        changes = cp.diff(gradients[:, 0])
        constraints = [changes >= 0, changes <= limits, weights / weights.sum() @ gradients == 0]
        minimize(_squared_error(gradients, wanted, weights), constraints, tol=LINE_TOL)
        rises = changes.value.clip(0, limits)
    fitted = np.r_[0, rises.cumsum()]
    fitted -= np.average(fitted, weights=weights)
    multipliers = (weights * (fitted - goal)).cumsum()[:-1]
    gap = inner(multipliers.clip(0), limits) - inner(multipliers, rises)
    return _Fit(fitted[:, None], np.zeros(len(x)), gap)


def _in_space(x: Floats, wanted: Floats, weights: Floats, smoothness: float) -> _Fit:
    count = len(x)
    gradients = cp.Variable(x.shape)
    heights = cp.Variable(count)
    i, j = np.nonzero(~np.eye(count, dtype=bool))
    violations = heights[j] - heights[i] + cp.sum(cp.multiply(gradients[j], x[i] - x[j]), axis=1)
    if smoothness < np.inf:
        changes = (gradients[i] - gradients[j]) / np.sqrt(2 * smoothness)
        violations += cp.sum(cp.square(changes), axis=1)
    conditions = violations <= 0
    constraints = [conditions, heights[0] == 0, weights / weights.sum() @ gradients == 0]
    minimize(_squared_error(gradients, wanted, weights), constraints, tol=SPACE_TOL)

    # The gap is the complementary slackness, plus what the Lagrangian could still fall.
    fitted = gradients.value
    multipliers = np.zeros((count, count))
    multipliers[i, j] = conditions.dual_value.clip(0) / count
    constraint_hessian = laplacian(multipliers + multipliers.T) / smoothness
    lagrangian_gradient = weights[:, None] * (fitted - wanted) + constraint_hessian @ fitted
    lagrangian_gradient += group_sums(j, multipliers[i, j, None] * (x[i] - x[j]))
    lagrangian_gradient -= np.outer(weights, lagrangian_gradient.sum(axis=0) / weights.sum())
    newton_step = np.linalg.lstsq(
        np.diag(weights) + constraint_hessian, lagrangian_gradient, rcond=None
    )[0]
    imbalance = abs(multipliers.sum(axis=0) - multipliers.sum(axis=1)).sum()
    gap = inner(lagrangian_gradient, newton_step) / 2 - inner(multipliers[i, j], violations.value)
    gap += imbalance * np.ptp(heights.value)
    centred_heights = heights.value - x @ fitted.mean(axis=0)
    return _Fit(fitted, centred_heights, max(gap, violations.value.max()))
