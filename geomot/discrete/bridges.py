"""The Schrödinger bridge: the process nearest to Brownian motion that joins two samples."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import Seed, as_count, as_generator, as_number
from geomot.discrete.clouds import as_cloud, as_pair, distances
from geomot.discrete.plans import Plan, solve
from geomot.discrete.sinkhorn import soft_minimum


class Mixture(NamedTuple):
    """Round Gaussians of one standard `deviation`."""

    means: Floats
    masses: Floats
    deviation: float


@dataclass(frozen=True, eq=False)
class Bridge(Immutable):
    """The process ``dz = drift(z, t) dt + sigma dW`` from `x` at time 0 to `y` at time 1."""

    sigma: float
    plan: Plan
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)

    def marginal(self, t: float) -> Mixture:
        """Return its law at a time."""
        return Mixture(*self.plan.interpolate(t), float(self.sigma * np.sqrt(t * (1 - t))))

    def drift(self, points: ArrayLike, t: float) -> Floats:
        """Return the mean velocity at some points, before time 1."""
        left = 1 - as_number("t", t, or_zero=True, at_most=1 - 1e-12)
        z = as_cloud("points", points, self.y.shape[1])
        costs = distances(z, self.y) / left - self.plan.potentials[1]
        shares = soft_minimum(costs, self.plan.plan.sum(axis=0), 2 * self.sigma**2)[1]
        return (shares @ self.y - z) / left

    def sample(self, count: int, n_steps: int = 100, *, rng: Seed = None) -> Floats:
        """Return exact paths at even times, of shape (count, n_steps + 1, d)."""
        random = as_generator(rng)
        shape = (as_count("count", count), as_count("n_steps", n_steps), self.x.shape[1])
        check_size("count times n_steps", shape[0] * shape[1], 40 * shape[2])
        pairs = random.choice(self.plan.plan.size, count, p=self.plan.plan.ravel())
        rows, columns = np.divmod(pairs, len(self.y))
        steps = random.normal(0, self.sigma / np.sqrt(n_steps), shape)
        steps += (self.y[columns] - self.x[rows] - steps.sum(axis=1))[:, None] / n_steps
        return np.concatenate([self.x[rows, None], steps], axis=1).cumsum(axis=1)


def schrodinger_bridge(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    sigma: float,
) -> Bridge:
    """Join two samples by a diffusion with noise `sigma`. See `solve` for the arguments.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.schrodinger_bridge([0], [3], sigma=1).drift([1], 0.5)
    array([[4.]])
    """
    pair, noise = as_pair(x, y, a, b), as_number("sigma", sigma, at_most=1e100)
    return Bridge(noise, solve(*pair, reg=2 * noise**2), pair[0], pair[1])
