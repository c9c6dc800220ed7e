"""Semi-discrete transport in any dimension, from samples of the density."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import Seed, as_count, as_generator, as_shares, check_type
from geomot.discrete.clouds import as_cloud, distances


@dataclass(frozen=True, eq=False)
class SampledTransport(Immutable):
    """Power cells whose `masses` and `cost` were estimated from fresh samples.

    `residual` is the fraction of mass that is in the wrong cell, sampling noise included.
    """

    cost: float
    residual: float
    points: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    masses: Floats = field(repr=False)

    def locate(self, x: ArrayLike) -> Indices:
        """Return the point that each of `x` goes to."""
        places = as_cloud("x", x, self.points.shape[1])
        return (distances(places, self.points) - self.weights).argmin(axis=1)


def from_sampler(
    sampler: Callable[[int, np.random.Generator], ArrayLike],
    points: ArrayLike,
    shares: ArrayLike | None = None,
    *,
    n_steps: int = 1000,
    batch_size: int = 1024,
    rng: Seed = None,
) -> SampledTransport:
    """Divide a density among points, by averaged stochastic ascent on the weights.

    There is no tolerance: the error falls as the root of ``n_steps * batch_size / len(points)``.

    Parameters
    ----------
    sampler : callable
        ``sampler(count, rng)`` draws that many rows from the density.
    points : array_like, shape (n, d)
    shares : array_like, shape (n,), optional

    Examples
    --------
    >>> import geomot as gm
    >>> found = gm.discrete.from_sampler(lambda n, rng: rng.random(n), [5, 6], [1, 3], n_steps=200)
    >>> found.locate([0.2, 0.3])
    array([0, 1])
    """
    sites, random = as_cloud("points", points), as_generator(rng)
    given = as_shares(shares, len(sites))
    # Equal points share the cell of the first.
    _, firsts, groups = np.unique(sites, axis=0, return_index=True, return_inverse=True)
    leaders = firsts[groups.ravel()]
    wanted = group_sums(leaders, given, len(sites))
    n_steps, size = as_count("n_steps", n_steps), as_count("batch_size", batch_size, least=2)

    check_type("sampler", sampler, Callable, "a function of a count and a generator")
    check_size("batch_size", size, 24 * (len(sites) + sites.shape[1]))

    def draw() -> Floats:
        return as_cloud("the sample", sampler(size, random), sites.shape[1])

    # These weights give the Voronoi cells of the points, moved and scaled to cover the sample.
    first, centred = draw(), sites - wanted @ sites
    spread = np.sqrt(first.var(axis=0).sum() / ((wanted @ centred**2).sum() or 1))
    weights = ((sites - first.mean(axis=0)) ** 2 - spread * centred**2).sum(axis=1)
    weights[wanted == 0] = -np.inf
    powers = np.sort(distances(first, sites[wanted > 0]) - weights[wanted > 0], axis=1)
    margins = np.diff(powers[:, :2]).ravel()
    pace = np.median(margins[margins > 0]) if margins.any() else 0.0

    average = np.zeros(len(sites))
    for step in range(n_steps):
        owners = (distances(draw(), sites) - weights).argmin(axis=1)
        excess = wanted - np.bincount(owners, minlength=len(sites)) / len(owners)
        weights += pace / np.sqrt(1 + step / 50) * excess / (wanted + 4 / size + wanted.mean() / 4)
        if step >= n_steps // 2:
            average += weights / (n_steps - n_steps // 2)

    masses, cost, rounds = np.zeros(len(sites)), 0.0, max(n_steps // 4, 1)
    for _ in range(rounds):
        costs = distances(draw(), sites)
        owners = (costs - average).argmin(axis=1)
        masses += np.bincount(owners, minlength=len(sites)) / len(owners) / rounds
        cost += costs[np.arange(len(owners)), owners].mean() / rounds
    masses = masses[leaders] * given / np.maximum(wanted[leaders], 1e-300)
    residual = float(abs(masses - given).sum() / 2)
    return SampledTransport(float(cost), residual, sites, average, masses)
