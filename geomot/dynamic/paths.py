"""Geodesics, and the logarithmic maps that they define."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices
from geomot._base.monitoring import Record, convergence, recording
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number
from geomot.dynamic.action import Action
from geomot.dynamic.barrier import Barrier, Minimum
from geomot.dynamic.chains import Chain
from geomot.dynamic.results import Geodesic, require_converged

LEAST_UNIFORM_PART = 1e-9  # The least part of the uniform measure in a starting path.
LEAST_MASS = 1e-100  # Stands for zero in a mean of two densities.


class Logarithms(NamedTuple):
    """For each end, the velocity along each edge towards it, and its squared distance."""

    velocities: Floats
    squared_distances: Floats
    converged: bool


def links_along(rows: ArrayLike) -> Indices:
    """Return the links that join rows one after the other."""
    order = np.asarray(rows)
    return np.c_[order[:-1], order[1:]]


class Paths:
    """Finds geodesics on the active nodes of a chain."""

    def __init__(self, chain: Chain, n_steps: int, record: Record) -> None:
        self.chain = chain
        self.record = record
        self.rows = np.r_[
            0, 2 : n_steps + 1, 1
        ]  # In the order of time. The two ends are stored first.
        self.action = Action(
            chain, n_fixed=2, links=links_along(self.rows), weights=np.full(n_steps, float(n_steps))
        )
        self.times = np.argsort(self.rows) / n_steps

    def between(self, a: Floats, b: Floats, tol: float) -> Minimum:
        """Its value is half the squared distance, and ``gradient[0]`` its derivative by `a`."""
        blend = np.outer(1 - self.times, a) + np.outer(self.times, b)
        # The start must be positive, and needs more mass in between the more the ends differ.
        total_variation = max(abs(a - b).sum() / 2, LEAST_UNIFORM_PART)
        uniform_parts = np.minimum(self.times, 1 - self.times)[2:] * total_variation
        return Barrier(self.action, blend, uniform_parts).minimize(tol, self.record)

    def logarithms(self, base: Floats, ends: Floats, tol: float) -> Logarithms:
        """Take each velocity from the derivative of the discrete distance by `base`.

        The velocity of the first time step would be right only to first order in time.
        """
        found = [self.between(base, end, tol) for end in ends]
        at_ends = np.array([each.motion.gradient[0] for each in found])[:, self.action.edges]
        return Logarithms(
            velocities=at_ends[:, 0] - at_ends[:, 1],
            squared_distances=np.array([2 * each.motion.value for each in found]),
            converged=all(each.converged for each in found),
        )

    def metric(self, masses: Floats) -> Floats:
        """Return the metric at a measure: each conductance times the mean density of its edge."""
        action = self.action
        densities = np.maximum(masses, LEAST_MASS) / action.volumes
        return self.chain.conductances[action.used] * action.mean(*densities[action.edges])[0]


@honours_workers
def geodesic(
    space: Any,
    a: ArrayLike,
    b: ArrayLike,
    *,
    mean: str = "logarithmic",
    n_steps: int = 16,
    tol: float = 1e-6,
    normalize: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> Geodesic:
    """Find the path of least kinetic energy from `a` to `b`, in the metric of Maas (2011).

    Parameters
    ----------
    space : Graph, Box, mesh or PowerDiagram
        A graph needs conductances. On the others the distance approaches W2 as cells shrink.
    a, b : array_like
        Masses by node, pixel, vertex or cell, with the same total. Zeros are allowed.
    mean : {"logarithmic", "geometric", "arithmetic", "harmonic"}
        Of the densities at the ends of an edge.
    n_steps : int
        Of time; at least 2.
    tol : float
        The relative error of the squared distance, for these steps.
    normalize : bool
        Scale both totals to 1.
    workers : int, optional
        The number of threads; see `threads` for the default.
    progress : bool
        Draw a progress bar.

    Returns
    -------
    Geodesic

    References
    ----------
    Maas (2011), Gradient flows of the entropy for finite Markov chains.

    Examples
    --------
    >>> import geomot as gm
    >>> pair = gm.Graph([[0, 1]], conductances=[1])
    >>> round(gm.dynamic.geodesic(pair, [1, 0], [0, 1], mean="arithmetic").distance, 4)
    1.4142
    """
    chain = Chain(space, {"a": a, "b": b}, mean, normalize=normalize)
    n_steps = chain.as_steps(n_steps)
    tol = as_number("tol", tol, at_most=1)
    masses = np.linspace(chain.measures[0], chain.measures[1], n_steps + 1)
    flux = np.zeros((n_steps, len(chain.edges)))
    distance = 0.0
    history: list[float] = []
    converged = not np.ptp(chain.measures[:, chain.active], axis=0).any()
    if not converged:
        with recording("geodesic", progress) as (record, history):
            paths = Paths(chain, n_steps, record)
            found, motion, converged = paths.between(
                masses[0, chain.active], masses[-1, chain.active], tol
            )
        masses[1:-1, chain.active] = found[2:]
        flux[:, paths.action.used] = n_steps * chain.total * motion.mobilities * motion.differences
        distance = float(np.sqrt(2 * motion.value))
    result = Geodesic(
        distance=distance,
        masses=chain.by_entry(masses),
        flux=flux,
        edges=np.unique(chain.nodes, return_index=True)[1][chain.edges],
        **convergence(history, converged=converged),
    )
    return require_converged(result, tol)
