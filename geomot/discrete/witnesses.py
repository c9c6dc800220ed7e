"""Distances that are the largest gap in the mean of a function, and their witnesses."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums, inner
from geomot._base.immutable import Immutable
from geomot._base.validation import as_choice, as_number
from geomot.discrete.clouds import as_cloud, as_pair, distances
from geomot.discrete.plans import solve

KINDS = ("w1", "bounded_lipschitz", "total_variation", "mmd")


@dataclass(frozen=True, eq=False)
class Witness(Immutable):
    """Call it on points. Its mean over `x` exceeds that over `y` by `value`."""

    kind: str
    value: float
    centres: Floats = field(repr=False)
    coefficients: Floats = field(repr=False)
    bandwidth: float = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """Return the function's value at each point."""
        gaps = distances(as_cloud("points", points, self.centres.shape[1]), self.centres, 1)
        if self.kind == "total_variation":
            return (gaps == 0) @ self.coefficients
        if self.kind == "mmd":
            return np.exp(-((gaps / self.bandwidth) ** 2) / 2) @ self.coefficients
        cones = (gaps - self.coefficients).min(axis=1)
        return cones if self.kind == "w1" else np.minimum(cones, 1)


def witness(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    kind: str = "w1",
    bandwidth: float | None = None,
) -> Witness:
    """Find the function of a class that best tells two samples apart. See `solve` for these.

    Parameters
    ----------
    kind : {"w1", "bounded_lipschitz", "total_variation", "mmd"}
        Functions of slope at most 1; those that also lie within ±1; those within ±1/2; or the unit
        ball of a Gaussian kernel.
    bandwidth : float, optional
        The kernel's standard deviation; by default, the median distance among up to 1,000 of
        the distinct points.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.witness([0], [5], kind="bounded_lipschitz").value
    2.0
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    if as_choice("kind", kind, KINDS) in KINDS[:2]:
        costs = distances(sources, targets, 1).clip(max=np.inf if kind == "w1" else 2)
        plan = solve(a=first, b=second, cost_matrix=costs)
        g = plan.potentials[1]
        return Witness(kind, plan.cost, targets, g - g.max() + 1, 0.0)
    centres, groups = np.unique(np.r_[sources, targets], axis=0, return_inverse=True)
    excess = group_sums(groups.ravel(), np.r_[first, -second])
    if kind == "total_variation":
        return Witness(kind, float(abs(excess).sum() / 2), centres, np.sign(excess) / 2, 0.0)
    if bandwidth is None:
        some = centres[:: len(centres) // 1000 + 1]
        gaps = distances(some, some, 1)
        bandwidth = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    width = as_number("bandwidth", bandwidth)
    value = max(inner(excess, Witness(kind, 0, centres, excess, width)(centres)), 0) ** 0.5
    return Witness(kind, value, centres, excess / (value or 1), width)
