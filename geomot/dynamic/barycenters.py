"""The barycentric coding model: measures from coordinates, and coordinates from measures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from geomot._base.arrays import Floats, group_sums, inner
from geomot._base.monitoring import Record, convergence, recording
from geomot._base.validation import as_choice, as_number, as_shares
from geomot.dynamic.action import Action
from geomot.dynamic.barrier import minimize
from geomot.dynamic.chains import Chain
from geomot.dynamic.paths import Paths, links_along
from geomot.dynamic.results import Barycenter, Coordinates, delivered
from geomot.spaces.measures import listed

MAX_DESCENTS = 500


def barycenter(
    space: Any,
    references: Iterable[ArrayLike],
    coordinates: ArrayLike | None = None,
    *,
    method: str = "joint",
    mean: str = "logarithmic",
    n_steps: int = 16,
    tol: float = 1e-8,
    normalize: bool = False,
    progress: bool = False,
) -> Barycenter:
    """Find the measure with the least weighted mean of squared distances to some references.

    Parameters
    ----------
    references : sequence of array_like
        Masses with the same total.
    coordinates : array_like, optional
        Their relative weights; equal by default.
    method : {"joint", "descent"}
        One convex problem for all the geodesics, or intrinsic gradient descent. The descent is
        slower, and needs a barycenter that has mass on every node.
    space, mean, n_steps, tol, normalize, progress
        As for `geodesic`.

    Returns
    -------
    Barycenter

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.barycenter(gm.Box(0, 1), [[3, 1], [1, 3]]).masses.round(3)
    array([2., 2.])
    """
    chain = Chain(space, listed("references", references), mean, normalize)
    weights = as_shares(coordinates, len(chain.measures), "coordinates")
    solver = {"joint": _jointly, "descent": _by_descent}[
        as_choice("method", method, ("joint", "descent"))
    ]
    n_steps, tol = chain.as_steps(n_steps, len(chain.measures)), as_number("tol", tol, at_most=1)
    masses, cost, converged = weights @ chain.measures, 0.0, True
    ends = chain.measures[weights > 0][:, chain.active]
    with recording("barycenter", progress) as (record, history):
        if np.ptp(ends, axis=0).any():
            masses[chain.active], cost, converged = solver(
                chain, ends, weights[weights > 0], n_steps, tol, record
            )
    return delivered(
        Barycenter(cost, chain.by_entry(masses), **convergence(history, converged=converged)), tol
    )


def coordinates(
    space: Any,
    references: Iterable[ArrayLike],
    measure: ArrayLike,
    *,
    mean: str = "logarithmic",
    n_steps: int = 16,
    tol: float = 1e-8,
    normalize: bool = False,
    progress: bool = False,
) -> Coordinates:
    """Find the weights for which `measure` is most nearly the barycenter of some references.

    They minimise the length of the weighted sum of its logarithmic maps, which is the `residual`
    (Werenski and others, 2022). They are exact for a barycenter that has mass on every node and was
    made with the same `mean` and `n_steps`. See `barycenter` for the arguments.

    Returns
    -------
    Coordinates

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.coordinates(gm.Box(0, 1), [[3, 1], [1, 3]], [2, 2]).coordinates.round(3)
    array([0.5, 0.5])
    """
    chain = Chain(space, listed("references", references) | {"measure": measure}, mean, normalize)
    n_steps, tol = chain.as_steps(n_steps), as_number("tol", tol, at_most=1)
    rows = chain.measures[:, chain.active]
    same = (rows[:-1] == rows[-1]).all(axis=1)
    if same.any():
        return Coordinates(same / same.sum(), 0.0, True)
    with recording("coordinates", progress) as (record, _history):
        paths = Paths(chain, n_steps, record)
        slopes, _, converged = _logarithms(paths, rows[-1], rows[:-1], tol)
    maps = slopes * np.sqrt(_mobilities(chain, paths.action, rows[-1]))
    # The least of |maps x|² + (Σx - 1)² over x ≥ 0 is a multiple of the least on the simplex.
    system = np.c_[maps / (abs(maps).max() or 1), np.ones(len(maps))].T
    found, _ = nnls(system, np.r_[np.zeros(maps.shape[1]), 1])
    found /= found.sum()
    return delivered(Coordinates(found, float(np.linalg.norm(found @ maps)), converged), tol)


def _jointly(
    chain: Chain, ends: Floats, weights: Floats, n_steps: int, tol: float, record: Record
) -> tuple[Floats, float, bool]:
    """The rows are the references, the inner steps of each path, and last the barycenter."""
    count = len(ends)
    between = count + np.arange(count * (n_steps - 1)).reshape(count, -1)
    links = np.concatenate([links_along([k, *between[k], count * n_steps]) for k in range(count)])
    action = Action(chain, count, links, n_steps * weights.repeat(n_steps))
    times = np.tile(np.arange(1, n_steps) / n_steps, count)
    blend = weights @ ends
    inner_rows = ends.repeat(n_steps - 1, axis=0) * (1 - times[:, None]) + np.outer(times, blend)
    blur = np.r_[times, 1] * max(abs(ends - blend).sum(axis=1).max() / 4, 1e-9)
    masses, motion, converged = minimize(
        action, np.vstack([ends, inner_rows, blend]), blur, tol, record
    )
    return masses[-1], 2 * motion.value, converged


def _by_descent(
    chain: Chain, ends: Floats, weights: Floats, n_steps: int, tol: float, record: Record
) -> tuple[Floats, float, bool]:
    """Follow the continuity equation along the weighted mean of the logarithmic maps."""
    paths = Paths(chain, n_steps, record)
    action = paths.action
    masses = 0.9 * weights @ ends + 0.1 * action.rescaled(action.volumes[None])[0]
    trial, cost, length, change = masses, np.inf, 1.0, 0 * masses
    for _ in range(MAX_DESCENTS):
        slopes, values, solved = _logarithms(paths, trial, ends, tol / 10)
        if inner(weights, values) < cost:
            masses, cost, velocity = trial, inner(weights, values), weights @ slopes
            flux = _mobilities(chain, action, masses) * velocity
            if inner(flux, velocity) <= tol * cost:
                return masses, cost, solved
            change = group_sums(action.edges.ravel(), np.r_[-flux, flux], len(masses))
            length = min(1.5 * length, 1, 0.9 / max((-change / masses).max(), 1e-9))
        else:
            length /= 2
        if length < 1e-6:
            break
        trial = masses + length * change
    return masses, cost, False


def _logarithms(
    paths: Paths, base: Floats, ends: Floats, tol: float
) -> tuple[Floats, Floats, bool]:
    """Return the velocities along edges towards each end, and the squared distances.

    A velocity comes from the derivative of the discrete distance by `base`. The first step's own
    would be right only to first order in time.
    """
    found = [paths.between(base, end, tol) for end in ends]
    at_ends = np.array([each.motion.gradient[0] for each in found])[:, paths.action.edges]
    values = np.array([2 * each.motion.value for each in found])
    return at_ends[:, 0] - at_ends[:, 1], values, all(each.converged for each in found)


def _mobilities(chain: Chain, action: Action, masses: Floats) -> Floats:
    """Return the metric at a measure: each conductance times the mean density of its edge."""
    densities = np.maximum(masses, 1e-100) / action.volumes
    return chain.conductances[action.used] * chain.mean(*densities[action.edges])[0]
