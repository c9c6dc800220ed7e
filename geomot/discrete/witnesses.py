"""Distances that are the largest gap in the mean of a function, and their witnesses."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from geomot._base.arrays import Floats, group_sums, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import as_choice, as_number
from geomot.discrete.clouds import as_cloud, as_pair, distances
from geomot.discrete.plans import solve

KINDS = ("w1", "bounded_lipschitz", "total_variation", "mmd")
KERNEL_CUTOFF = 10  # In bandwidths; farther out, the kernel is below rounding.
MEDIAN_SAMPLE = 1000  # The most points among which the default bandwidth is measured.


@dataclass(frozen=True, eq=False)
class Witness(Immutable):
    """Call it on points. Its mean over `x` exceeds that over `y` by `value`.

    Attributes
    ----------
    kind : str
    value : float
        The distance between the samples.
    centres, coefficients, bandwidth
        The terms of the function: cones, point masses or Gaussian kernels, by its `kind`.
    """

    kind: str
    value: float
    centres: Floats = field(repr=False)
    coefficients: Floats = field(repr=False)
    bandwidth: float = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """Return the function's value at each point.

        Parameters
        ----------
        points : array_like, shape (k, d)

        Returns
        -------
        ndarray, shape (k,)
        """
        gaps = distances(as_cloud("points", points, self.centres.shape[1]), self.centres, 1)
        if self.kind == "total_variation":
            return (gaps == 0) @ self.coefficients
        if self.kind == "mmd":
            # The coefficients sum to zero, so the kernel's leading 1 would only cost digits.
            np.minimum(gaps, KERNEL_CUTOFF * self.bandwidth, out=gaps)
            gaps /= self.bandwidth
            return np.expm1(gaps**2 / -2) @ self.coefficients
        cones = (gaps - self.coefficients).min(axis=1)
        return cones if self.kind == "w1" else np.minimum(cones, 1)


@honours_workers
def witness(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    kind: str = "w1",
    bandwidth: float | None = None,
    workers: int | None = None,
) -> Witness:
    """Find the function of a class that best tells two samples apart.

    Parameters
    ----------
    x, y, a, b
        As in `solve`.
    kind : {"w1", "bounded_lipschitz", "total_variation", "mmd"}
        Functions of slope at most 1; those that also lie within ±1; those within ±1/2; or the unit
        ball of a Gaussian kernel.
    bandwidth : float, optional
        The kernel's standard deviation; by default, the median distance among up to 1,000 of
        the distinct points that have mass.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Witness

    References
    ----------
    Sriperumbudur, Fukumizu, Gretton, Schölkopf and Lanckriet (2012), On the empirical estimation
    of integral probability metrics.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.witness([0], [5], kind="bounded_lipschitz").value
    2.0
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    if as_choice("kind", kind, KINDS) in ("w1", "bounded_lipschitz"):
        costs = distances(sources, targets, 1)
        if kind == "bounded_lipschitz":
            np.minimum(costs, 2, out=costs)  # A function within ±1 changes by at most 2.
        plan = solve(a=first, b=second, cost_matrix=costs)
        g = plan.potentials[1]
        if kind == "bounded_lipschitz":
            # This shift keeps the function within ±1 on the samples, and at their own scale.
            g = g - g.max() + min(costs.max(), 1)
        return Witness(kind, plan.cost, centres=targets, coefficients=g, bandwidth=0.0)

    masses = np.concatenate([first, -second])
    points = np.concatenate([sources, targets])[masses != 0]
    centres, groups = np.unique(points, axis=0, return_inverse=True)
    excess = group_sums(groups.ravel(), masses[masses != 0])
    if kind == "total_variation":
        value = float(abs(excess).sum() / 2)
        return Witness(kind, value, centres, coefficients=np.sign(excess) / 2, bandwidth=0.0)
    width = as_number("bandwidth", _median_distance(centres) if bandwidth is None else bandwidth)
    embedding = Witness(kind, value=0.0, centres=centres, coefficients=excess, bandwidth=width)
    value = max(inner(excess, embedding(centres)), 0) ** 0.5
    return Witness(kind, value, centres, coefficients=excess / (value or 1), bandwidth=width)


def _median_distance(points: Floats) -> float:
    gaps = pdist(points[:: len(points) // MEDIAN_SAMPLE + 1])
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
