"""Geodesics and gradient flows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.monitoring import Record, convergence, recording
from geomot._base.resources import check_size
from geomot._base.validation import as_count, as_floats, as_number
from geomot.dynamic.action import Action
from geomot.dynamic.barrier import Minimum, free_energy, minimize
from geomot.dynamic.chains import Chain
from geomot.dynamic.results import Geodesic, GradientFlow, delivered


def links_along(rows: ArrayLike) -> Indices:
    """Return the links that join rows one after the other."""
    order = np.asarray(rows)
    return np.c_[order[:-1], order[1:]]


class Paths:
    """Finds geodesics on the active nodes of a chain."""

    def __init__(self, chain: Chain, n_steps: int, record: Record) -> None:
        self.record = record
        self.rows = np.r_[0, 2 : n_steps + 1, 1]  # In the order of time.
        self.action = Action(chain, 2, links_along(self.rows), np.full(n_steps, float(n_steps)))
        self.times = np.argsort(self.rows) / n_steps

    def between(self, a: Floats, b: Floats, tol: float) -> Minimum:
        """The value is half the squared distance, and ``gradient[0]`` its derivative by `a`."""
        blend = np.outer(1 - self.times, a) + np.outer(self.times, b)
        blur = np.minimum(self.times, 1 - self.times)[2:] * max(abs(a - b).sum() / 2, 1e-9)
        return minimize(self.action, blend, blur, tol, self.record)


def geodesic(
    space: Any,
    a: ArrayLike,
    b: ArrayLike,
    *,
    mean: str = "logarithmic",
    n_steps: int = 16,
    tol: float = 1e-6,
    normalize: bool = False,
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
    progress : bool
        Draw a progress bar.

    Returns
    -------
    Geodesic

    Examples
    --------
    >>> import geomot as gm
    >>> pair = gm.Graph([[0, 1]], conductances=[1])
    >>> round(gm.dynamic.geodesic(pair, [1, 0], [0, 1], mean="arithmetic").distance, 4)
    1.4142
    """
    chain = Chain(space, {"a": a, "b": b}, mean, normalize)
    n_steps, tol = chain.as_steps(n_steps), as_number("tol", tol, at_most=1)
    masses = np.linspace(chain.measures[0], chain.measures[1], n_steps + 1)
    flux = np.zeros((n_steps, len(chain.edges)))
    distance, converged = 0.0, True
    history: list[float] = []
    if np.ptp(chain.measures[:, chain.active], axis=0).any():
        with recording("geodesic", progress) as (record, history):
            paths = Paths(chain, n_steps, record)
            found, motion, converged = paths.between(
                masses[0, chain.active], masses[-1, chain.active], tol
            )
        masses[1:-1, chain.active] = found[2:]
        flux[:, paths.action.used] = n_steps * chain.total * motion.mobilities * motion.drops
        distance = float(np.sqrt(2 * max(motion.value, 0)))
    edges = np.unique(chain.nodes, return_index=True)[1][chain.edges]
    result = Geodesic(
        distance, chain.by_entry(masses), flux, edges, **convergence(history, converged=converged)
    )
    return delivered(result, tol)


def gradient_flow(
    space: Any,
    start: ArrayLike,
    duration: float,
    *,
    potential: ArrayLike | None = None,
    n_steps: int = 16,
    mean: str = "logarithmic",
    tol: float = 1e-9,
    progress: bool = False,
) -> GradientFlow:
    """Descend entropy plus a potential, by the steps of Jordan, Kinderlehrer and Otto (1998).

    With the logarithmic mean, this converges to the heat or Fokker-Planck equation as steps shrink.

    Parameters
    ----------
    space, mean, progress
        As for `geodesic`.
    start : array_like
        Masses.
    duration : float
    potential : array_like, the shape of `start`, optional
        The density tends to a multiple of ``exp(-potential)``.
    n_steps : int
    tol : float
        The error in each step's energy.

    Returns
    -------
    GradientFlow

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.gradient_flow(gm.Box(0, 1), [4, 0], 10).masses[-1].round(3)
    array([2., 2.])
    """
    chain = Chain(space, {"start": start}, mean)
    n_steps, tol = as_count("n_steps", n_steps), as_number("tol", tol, at_most=1)
    check_size("n_steps", n_steps, 100 + 40 * len(chain.volumes))
    times = np.linspace(
        0, as_number("duration", duration, above=1e-100, at_most=1e100), n_steps + 1
    )
    heights = (
        np.zeros(chain.shape)
        if potential is None
        else as_floats("potential", potential, limit=1e50)
    )
    if heights.shape != chain.shape:
        raise ValueError(f"potential has shape {heights.shape}; it must have shape {chain.shape}")
    heights = group_sums(chain.nodes, heights.ravel()) / np.bincount(chain.nodes)

    chain.as_steps(2)
    masses, converged = chain.measures.repeat(n_steps + 1, axis=0), True
    history: list[float] = []
    if chain.active.any():
        # The distance that each step moves is itself measured along two links.
        action = Action(chain, 1, links_along(range(3)), np.full(2, 2 / times[1]))
        relative = heights[chain.active] - heights[chain.active].min()
        with recording("gradient_flow", progress) as (record, history):
            for step in range(n_steps):
                rows = np.tile(masses[step, chain.active], (3, 1))
                found = minimize(action, rows, np.array([0.005, 0.01]), tol, record, relative)
                masses[step + 1, chain.active] = found.masses[-1]
                converged &= found.converged
    volumes = np.where(chain.volumes > 0, chain.volumes, 1)
    energies = np.array([free_energy(row, volumes, heights) for row in masses])
    result = GradientFlow(
        times, chain.by_entry(masses), energies, **convergence(history, converged=converged)
    )
    return delivered(result, tol)
