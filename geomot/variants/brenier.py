"""Maps that are gradients of smooth, strongly convex potentials (Paty and others, 2020)."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums
from geomot._base.immutable import Immutable
from geomot._base.validation import as_floats, check_not_negative
from geomot.discrete import solve
from geomot.discrete.clouds import as_cloud, as_pair
from geomot.errors import TooLargeError
from geomot.variants.convex import cp, minimize

MOST_POINTS = 300  # Off a line, each pair of points is a constraint.
FOLDS = 4


@dataclass(frozen=True, eq=False)
class BrenierMap(Immutable):
    """Call it on points. It stretches distances by `strong_convexity` to `smoothness` times.

    It takes the distinct sources `x` to `images`. `heights` are the values there of its potential,
    less the quadratic of the lower bound, in units in which `x` has no mean and a spread of 1.
    """

    strong_convexity: float
    smoothness: float
    x: Floats = field(repr=False)
    images: Floats = field(repr=False)
    heights: Floats = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """Interpolate on a line. Otherwise, take the gradient of the lowest potential that fits."""
        z, low = as_cloud("points", points, self.x.shape[1]), self.strong_convexity
        if z.shape[1] == 1:
            return np.interp(z, self.x[:, 0], (self.images - low * self.x)[:, 0]) + low * z
        units = _Units(self.x, self.images, low, self.smoothness)
        x, slopes, found = units.of_sources(self.x), units.of_images(self.x, self.images), []
        for some in np.array_split(units.of_sources(z), 1 + len(z) * len(x) // 5000):
            height, slope = cp.Variable(len(some)), cp.Variable(some.shape)
            i, j = np.indices((len(some), len(x))).reshape(2, -1)
            minimize(
                cp.sum(height),
                [_above(some[i], height[i], slope[i], x[j], self.heights[j], slopes[j])],
            )
            found.append(slope.value)
        return units.to_images(z, np.concatenate(found))


def brenier_map(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    strong_convexity: ArrayLike,
    smoothness: ArrayLike,
    paired: bool = False,
) -> BrenierMap:
    """Fit the regular map that takes one sample nearest to another in W2.

    Fits alternate with exact plans until the cost stops falling. On a line, or with `paired`, that
    is the global minimum. See `geomot.discrete.solve` for the samples.

    Parameters
    ----------
    strong_convexity, smoothness : float, or several
        The least and most stretch. Among several, cross-validation chooses.
    paired : bool
        Whether ``y[i]`` is a noisy image of ``x[i]``, to be fitted by least squares.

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
    named = ("strong_convexity", strong_convexity), ("smoothness", smoothness)
    lows, highs = (
        check_not_negative(name, as_floats(name, v)).ravel().tolist() for name, v in named
    )
    choices = [(low, high) for low, high in product(lows, highs) if low < high]
    if not choices:
        raise ValueError("smoothness must be above strong_convexity")
    held = first > 0
    sources, targets, first = sources[held], targets[held] if paired else targets, first[held]

    def goals(images: Floats) -> tuple[Floats, float]:
        found = solve(images, targets, first, second)
        return found.plan @ targets / np.maximum(found.plan.sum(axis=1), 1e-300)[
            :, None
        ], found.cost

    wanted, cost = (targets if paired else goals(sources)[0]), np.inf
    bounds = choices[0]
    if len(choices) > 1:
        bounds = min(choices, key=lambda each: _held_out_error(sources, wanted, first, *each))
    while True:
        fitted, images = _fit(sources, wanted, first, *bounds)
        if paired or sources.shape[1] == 1:
            return fitted
        last, (wanted, cost) = cost, goals(images)
        if cost >= (1 - 1e-4) * last:
            return fitted


class _Units:
    """In which the sources have a spread of 1, and the potential is convex and 1-smooth."""

    def __init__(self, x: Floats, images: Floats, low: float, high: float) -> None:
        self.centre, self.size, self.low = x.mean(axis=0), np.sqrt(x.var(axis=0).sum()) or 1.0, low
        self.offset, self.gain = (images - low * x).mean(axis=0), (high - low) * self.size

    def of_sources(self, x: Floats) -> Floats:
        return (x - self.centre) / self.size

    def of_images(self, x: Floats, images: Floats) -> Floats:
        return (images - self.low * x - self.offset) / self.gain

    def to_images(self, x: Floats, slopes: Floats) -> Floats:
        return self.gain * slopes + self.offset + self.low * x


def _above(
    x: Floats, height: Any, slope: Any, base: Floats, base_height: Any, base_slope: Any
) -> Any:
    """The condition of Taylor, Hendrickx and Glineur (2017) for two points on such a potential."""
    tangent = base_height + cp.sum(cp.multiply(base_slope, x - base), axis=1)
    return height >= tangent + cp.sum(cp.square(slope - base_slope), axis=1) / 2


def _fit(
    sources: Floats, wanted: Floats, masses: Floats, low: float, high: float
) -> tuple[BrenierMap, Floats]:
    """Return the nearest map in least squares, and its image of each source."""
    points, groups = np.unique(sources, axis=0, return_inverse=True)
    groups = groups.ravel()
    weights = group_sums(groups, masses)
    means = group_sums(groups, masses[:, None] * wanted) / weights[:, None]
    units = _Units(points, means, low, high)
    x, goal = units.of_sources(points), units.of_images(points, means)
    slopes, heights = cp.Variable(x.shape), cp.Variable(len(x))
    constraints = [heights[0] == 0]
    if len(x) > 1 and x.shape[1] == 1:
        constraints = [*constraints, cp.diff(slopes) >= 0, cp.diff(slopes) <= np.diff(x, axis=0)]
    elif len(x) > 1:
        i, j = np.nonzero(~np.eye(len(x), dtype=bool))
        constraints.append(_above(x[i], heights[i], slopes[i], x[j], heights[j], slopes[j]))
    scales = np.sqrt(weights / weights.mean())[:, None] / (goal.std() or 1)
    minimize(cp.sum_squares(cp.multiply(scales, slopes - goal)), constraints)
    images = units.to_images(points, slopes.value)
    # The map's own units are centred on its images, which tilts the potential.
    tilted = heights.value - x @ slopes.value.mean(axis=0)
    return BrenierMap(low, high, points, images, tilted), images[groups]


def _held_out_error(x: Floats, wanted: Floats, masses: Floats, low: float, high: float) -> float:
    if len(x) < FOLDS:
        raise ValueError(f"x has {len(x)} points; cross-validation needs at least {FOLDS}")
    folds, error = np.random.default_rng(0).permutation(len(x)) % FOLDS, 0.0
    for out in folds == np.arange(FOLDS)[:, None]:
        fitted = _fit(x[~out], wanted[~out], masses[~out], low, high)[0]
        error += masses[out] @ ((fitted(x[out]) - wanted[out]) ** 2).sum(axis=1)
    return float(error)
