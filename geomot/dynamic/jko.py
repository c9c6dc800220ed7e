"""Gradient flows of the free energy, by implicit steps in the transport metric."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums
from geomot._base.monitoring import convergence, recording
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_count, as_floats, as_number
from geomot.dynamic.action import Action
from geomot.dynamic.barrier import Barrier, free_energy
from geomot.dynamic.chains import Chain
from geomot.dynamic.paths import links_along
from geomot.dynamic.results import GradientFlow, require_converged

UNIFORM_PARTS = np.array([0.005, 0.01])  # In the first guess, halfway through a step and after it.
DURATION_RANGE = (1e-100, 1e100)  # These limits keep the energies far from overflow.
LARGEST_POTENTIAL = 1e50
BYTES_PER_STEP = 100
BYTES_PER_MASS = 40


@honours_workers
def gradient_flow(
    space: Any,
    start: ArrayLike,
    duration: float,
    *,
    potential: ArrayLike | None = None,
    n_steps: int = 16,
    mean: str = "logarithmic",
    tol: float = 1e-9,
    workers: int | None = None,
    progress: bool = False,
) -> GradientFlow:
    """Descend entropy plus a potential, by the steps of Jordan, Kinderlehrer and Otto (1998).

    With the logarithmic mean, this converges to the heat or Fokker-Planck equation as steps shrink.

    Parameters
    ----------
    space, mean, workers, progress
        As for `geodesic`.
    start : array_like
        Masses.
    duration : float
        The time at which the flow ends.
    potential : array_like, the shape of `start`, optional
        The density tends to a multiple of ``exp(-potential)``.
    n_steps : int
        Of equal length. The error is of first order in it.
    tol : float
        The error in each step's energy.

    Returns
    -------
    GradientFlow

    References
    ----------
    Jordan, Kinderlehrer and Otto (1998), The variational formulation of the Fokker-Planck equation.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.gradient_flow(gm.Box(0, 1), [4, 0], 10).masses[-1].round(3)
    array([2., 2.])
    """
    chain = Chain(space, {"start": start}, mean)
    n_steps = as_count("n_steps", n_steps)
    tol = as_number("tol", tol, at_most=1)
    duration = as_number("duration", duration, above=DURATION_RANGE[0], at_most=DURATION_RANGE[1])
    check_size("n_steps", n_steps, BYTES_PER_STEP + BYTES_PER_MASS * len(chain.volumes))
    chain.as_steps(2)  # Refuses a space on which even one JKO step is too large.
    heights = _by_node(chain, potential)
    masses = chain.measures.repeat(n_steps + 1, axis=0)
    steps_converged = []
    history: list[float] = []
    if chain.active.any():
        # The distance that each step moves is itself measured along two links.
        action = Action(
            chain,
            n_fixed=1,
            links=links_along(range(3)),
            weights=np.full(2, 2 * n_steps / duration),
        )
        lowest = np.full(len(heights), np.inf)
        np.minimum.at(lowest, chain.labels, heights)
        relative = (heights - lowest[chain.labels])[chain.active]
        with recording("gradient_flow", progress) as (record, history):
            for step in range(n_steps):
                rows = np.tile(masses[step, chain.active], (3, 1))
                found = Barrier(action, rows, UNIFORM_PARTS, relative).minimize(tol, record)
                masses[step + 1, chain.active] = found.masses[-1]
                steps_converged.append(found.converged)
    volumes = np.where(chain.volumes > 0, chain.volumes, 1)
    result = GradientFlow(
        times=np.linspace(0, duration, n_steps + 1),
        masses=chain.by_entry(masses),
        energies=np.array([free_energy(row, volumes, heights) for row in masses]),
        **convergence(history, converged=all(steps_converged)),
    )
    return require_converged(result, tol)


def _by_node(chain: Chain, potential: ArrayLike | None) -> Floats:
    """Return the potential at each node. Vertices on a seam take their mean."""
    if potential is None:
        return np.zeros(len(chain.volumes))
    heights = as_floats("potential", potential, limit=LARGEST_POTENTIAL)
    if heights.shape != chain.shape:
        raise ValueError(f"potential has shape {heights.shape}; it must have shape {chain.shape}")
    return group_sums(chain.nodes, heights.ravel()) / np.bincount(chain.nodes)
