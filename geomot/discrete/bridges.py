"""The Schrödinger bridge: the process nearest to Brownian motion that joins two samples."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import Seed, as_count, as_generator, as_number
from geomot.discrete.clouds import as_cloud, as_pair, distances
from geomot.discrete.plans import Plan, solve
from geomot.discrete.sinkhorn import soft_minimum

LATEST_TIME = 1 - 1e-12  # The drift is singular at time 1.
SIGMA_RANGE = (1e-100, 1e100)  # Keeps its square far from underflow and overflow.
BYTES_PER_COORDINATE = 40  # Of the paths that are sampled.


class Mixture(NamedTuple):
    """Isotropic Gaussians with `means` and `masses`, and one standard `deviation`."""

    means: Floats
    masses: Floats
    deviation: float


@dataclass(frozen=True, eq=False)
class Bridge(Immutable):
    """The process ``dz = drift(z, t) dt + sigma dW`` from `x` at time 0 to `y` at time 1.

    Attributes
    ----------
    sigma : float
    plan : Plan
        The joint law of its ends: the entropic plan for ``reg = 2 * sigma**2``.
    x, y : ndarray
    """

    sigma: float
    plan: Plan
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)

    def marginal(self, t: float) -> Mixture:
        """Return its law at a time.

        Parameters
        ----------
        t : float
            From 0 to 1.

        Returns
        -------
        Mixture
        """
        means, masses = self.plan.interpolate(t)
        return Mixture(means, masses, deviation=float(self.sigma * np.sqrt(t * (1 - t))))

    def drift(self, points: ArrayLike, t: float) -> Floats:
        """Return the mean velocity at some points, before time 1.

        Parameters
        ----------
        points : array_like, shape (k, d)
        t : float

        Returns
        -------
        ndarray, shape (k, d)
        """
        time_left = 1 - as_number("t", t, or_zero=True, at_most=LATEST_TIME)
        z = as_cloud("points", points, self.y.shape[1])
        costs = distances(z, self.y) / time_left - self.plan.potentials[1]
        conditional = soft_minimum(costs, self.plan.plan.sum(axis=0), 2 * self.sigma**2)[1]
        return (conditional @ (self.y - self.y[0]) - (z - self.y[0])) / time_left

    def sample(self, count: int, n_steps: int = 100, *, rng: Seed = None) -> Floats:
        """Return exact paths at even times.

        Parameters
        ----------
        count : int
        n_steps : int
        rng : int or Generator, optional

        Returns
        -------
        ndarray, shape (count, n_steps + 1, d)
        """
        random = as_generator(rng)
        shape = (as_count("count", count), as_count("n_steps", n_steps), self.x.shape[1])
        check_size("count times n_steps", shape[0] * shape[1], BYTES_PER_COORDINATE * shape[2])
        pairs = random.choice(self.plan.plan.size, count, p=self.plan.plan.ravel())
        rows, columns = np.divmod(pairs, len(self.y))
        steps = random.normal(0, self.sigma / np.sqrt(n_steps), shape)
        steps += (self.y[columns] - self.x[rows] - steps.sum(axis=1))[:, None] / n_steps
        return self.x[rows, None] + np.pad(steps, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)


@honours_workers
def schrodinger_bridge(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    sigma: float,
    workers: int | None = None,
) -> Bridge:
    """Join two samples by a diffusion with noise `sigma`.

    Parameters
    ----------
    x, y, a, b
        As in `solve`.
    sigma : float
        The standard deviation that the noise alone would reach at time 1.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Bridge

    References
    ----------
    Léonard (2014), A survey of the Schrödinger problem and some of its connections with optimal
    transport.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.schrodinger_bridge([0], [3], sigma=1).drift([1], 0.5)
    array([[4.]])
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    noise = as_number("sigma", sigma, above=SIGMA_RANGE[0], at_most=SIGMA_RANGE[1])
    plan = solve(sources, targets, first, second, reg=2 * noise**2)
    return Bridge(sigma=noise, plan=plan, x=sources, y=targets)
