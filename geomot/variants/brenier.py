"""Maps that are gradients of smooth, strongly convex potentials (Paty and others, 2020)."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, group_sums
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import as_numbers, refuse_entries
from geomot.discrete import solve
from geomot.discrete.clouds import as_cloud, as_pair
from geomot.errors import TooLargeError
from geomot.variants.potentials import fit_potential, lowest_gradient

MOST_POINTS = 300  # Off a line, each pair of points is a constraint.
FOLDS = 4
LEAST_GAIN = 1e-4  # Fits and plans alternate until the cost falls by a smaller part.


@dataclass(frozen=True, eq=False)
class BrenierMap(Immutable):
    """Call it on points. It stretches distances by `strong_convexity` to `smoothness` times.

    Attributes
    ----------
    strong_convexity, smoothness : float
    x, images : ndarray, shape (n, d)
        The distinct sources, and where the map takes them.
    heights : ndarray, shape (n,)
        Off a line, the values at `x` of the potential whose gradients there are
        ``images - strong_convexity * x``, less their mean.
    """

    strong_convexity: float
    smoothness: float
    x: Floats = field(repr=False)
    images: Floats = field(repr=False)
    heights: Floats = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """Interpolate on a line. Otherwise, take the gradient of the lowest potential that fits.

        Parameters
        ----------
        points : array_like, shape (k, d)

        Returns
        -------
        ndarray, shape (k, d)
        """
        z = as_cloud("points", points, self.x.shape[1])
        low = self.strong_convexity
        gradients = self.images - low * self.x
        if z.shape[1] == 1:
            return np.interp(z, self.x[:, 0], gradients[:, 0]) + low * z
        mean = gradients.mean(axis=0)
        span = self.smoothness - low
        found = [lowest_gradient(each - self.x, self.heights, gradients - mean, span) for each in z]
        return np.array(found) + mean + low * z


@honours_workers
def brenier_map(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    strong_convexity: ArrayLike,
    smoothness: ArrayLike,
    paired: bool = False,
    workers: int | None = None,
) -> BrenierMap:
    """Fit the regular map that takes one sample nearest to another in W2.

    Fits alternate with exact plans until the cost stops falling. On a line, or with `paired`, that
    is the global minimum.

    Parameters
    ----------
    x, y, a, b : array_like
        The samples, as for `geomot.discrete.solve`.
    strong_convexity, smoothness : float, or several
        The least and most stretch. Among several, cross-validation chooses. `smoothness` may be
        infinite, and on a line bounds of 0 and infinity give isotonic regression.
    paired : bool
        Whether ``y[i]`` is a noisy image of ``x[i]``, to be fitted by least squares with the
        weights `a`.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    BrenierMap

    References
    ----------
    Paty, d'Aspremont and Cuturi (2020), Regularity as regularization: smooth and strongly convex
    Brenier potentials in optimal transport.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.variants.brenier_map([0, 1], [0, 10], strong_convexity=0, smoothness=2)([0, 1]).round(3)
    array([[4.],
           [6.]])
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    if sources.shape[1] > 1 and len(sources) > MOST_POINTS:
        raise TooLargeError(
            f"x has {len(sources):,} points; off a line, quantize it to {MOST_POINTS}"
        )
    if paired and len(sources) != len(targets):
        raise ValueError(f"x has {len(sources)} points and y {len(targets)}; paired needs as many")
    if paired and b is not None and not np.allclose(first, second, atol=0):
        raise ValueError("b differs from a; with paired, give the weights of the pairs as a")
    lows = _as_stretches("strong_convexity", strong_convexity)
    highs = _as_stretches("smoothness", smoothness)
    choices = [(low, high) for low, high in product(lows, highs) if low < high]
    if not choices:
        raise ValueError("smoothness must be above strong_convexity")
    held = first > 0
    sources = sources[held]
    first = first[held]
    wanted = (
        targets[held] if paired else _barycentric_projection(sources, targets, first, second)[0]
    )
    bounds = choices[0]
    if len(choices) > 1:
        bounds = min(choices, key=lambda each: _held_out_error(sources, wanted, first, *each))
    last_cost = np.inf
    while True:
        fitted = _fit(sources, wanted, first, *bounds)
        if paired or sources.shape[1] == 1:
            return fitted
        wanted, cost = _barycentric_projection(fitted(sources), targets, first, second)
        if cost >= (1 - LEAST_GAIN) * last_cost:
            return fitted
        last_cost = cost


def _as_stretches(name: str, values: ArrayLike) -> list[float]:
    stretches = as_numbers(name, values).astype(float)
    refuse_entries(name, stretches, ~(stretches >= 0), f"{name} must be zero or more")
    return stretches.ravel().tolist()


def _barycentric_projection(x: Floats, y: Floats, a: Floats, b: Floats) -> tuple[Floats, float]:
    """Return the mean target of each source under an exact plan, and the plan's cost."""
    # The plan does not change if either sample is shifted or scaled, but its rounding does.
    standard = [(z - z.mean(axis=0)) / (np.ptp(z, axis=0).max() or 1) for z in (x, y)]
    pairs = sparse.coo_array(solve(standard[0], standard[1], a, b).plan)
    cost = pairs.data @ ((x[pairs.row] - y[pairs.col]) ** 2).sum(axis=1)
    # A source whose mass is lost to rounding goes to the mean.
    sent = pairs.sum(axis=1)[:, None]
    return b @ y + pairs @ (y - b @ y) / np.where(sent > 0, sent, 1), float(cost)


def _fit(sources: Floats, wanted: Floats, masses: Floats, low: float, high: float) -> BrenierMap:
    """Return the nearest map in weighted least squares."""
    points, groups = np.unique(sources, axis=0, return_inverse=True)
    weights = group_sums(groups.ravel(), masses)
    means = group_sums(groups.ravel(), masses[:, None] * wanted) / weights[:, None]
    gradients, heights = fit_potential(points, means - low * points, weights, high - low)
    return BrenierMap(
        strong_convexity=low,
        smoothness=high,
        x=points,
        images=gradients + low * points,
        heights=heights,
    )


def _held_out_error(x: Floats, wanted: Floats, masses: Floats, low: float, high: float) -> float:
    if len(x) < FOLDS:
        raise ValueError(f"x has {len(x)} points; cross-validation needs at least {FOLDS}")
    folds = np.random.default_rng(0).permutation(len(x)) % FOLDS
    error = 0.0
    for out in folds == np.arange(FOLDS)[:, None]:
        fitted = _fit(x[~out], wanted[~out], masses[~out], low, high)
        error += masses[out] @ ((fitted(x[out]) - wanted[out]) ** 2).sum(axis=1)
    return float(error)
