"""The measure at given coordinates among references."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, group_sums, inner
from geomot._base.monitoring import Record, convergence, recording
from geomot._base.resources import honours_workers
from geomot._base.validation import as_choice, as_number, as_shares
from geomot.dynamic.action import Action
from geomot.dynamic.barrier import Barrier
from geomot.dynamic.chains import Chain
from geomot.dynamic.paths import LEAST_UNIFORM_PART, Paths, links_along
from geomot.dynamic.results import Barycenter, require_converged
from geomot.spaces.measures import listed

CONTRACTION = 0.5  # A gradient step must shrink the squared gradient to this part of it.
UNIFORM_PART = 0.1  # Of the descent's first measure, so that it has mass everywhere.
TIGHTENING = 10  # The descent solves its geodesics this much more accurately than `tol`.


class _Estimate(NamedTuple):
    """Masses on the active nodes, and the weighted mean of their squared distances."""

    masses: Floats
    cost: float
    converged: bool


@honours_workers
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
    workers: int | None = None,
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
        One convex problem for all the geodesics, or intrinsic gradient descent, which solves one
        geodesic at a time and is slower. Where the problem is too stiff for gradient steps, as for
        localised references, the descent hands over to the joint problem.
    space, mean, n_steps, tol, normalize, workers, progress
        As for `geodesic`.

    Returns
    -------
    Barycenter

    References
    ----------
    Agueh and Carlier (2011), Barycenters in the Wasserstein space.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.barycenter(gm.Box(0, 1), [[3, 1], [1, 3]]).masses.round(3)
    array([2., 2.])
    """
    chain = Chain(space, listed("references", references), mean, normalize=normalize)
    weights = as_shares(coordinates, len(chain.measures), "coordinates")
    method = as_choice("method", method, ("joint", "descent"))
    n_steps = chain.as_steps(n_steps, len(chain.measures))
    tol = as_number("tol", tol, at_most=1)
    masses = weights @ chain.measures
    ends = chain.measures[weights > 0][:, chain.active]
    weights = weights[weights > 0]
    # Equal references are their own barycenter.
    found = _Estimate(masses[chain.active], cost=0.0, converged=not np.ptp(ends, axis=0).any())
    with recording("barycenter", progress) as (record, history):
        if method == "descent" and not found.converged:
            found = _by_descent(Paths(chain, n_steps, record), ends, weights, tol)
        if not found.converged:
            found = _jointly(chain, ends, weights, n_steps, tol, record)
    masses[chain.active] = found.masses
    result = Barycenter(
        cost=found.cost,
        masses=chain.by_entry(masses),
        **convergence(history, converged=found.converged),
    )
    return require_converged(result, tol)


def _jointly(
    chain: Chain, ends: Floats, weights: Floats, n_steps: int, tol: float, record: Record
) -> _Estimate:
    """The rows are the references, the inner steps of each path, and last the barycenter."""
    count = len(ends)
    between = count + np.arange(count * (n_steps - 1)).reshape(count, -1)
    links = np.concatenate([links_along([k, *between[k], count * n_steps]) for k in range(count)])
    action = Action(chain, count, links, n_steps * weights.repeat(n_steps))
    times = np.tile(np.arange(1, n_steps) / n_steps, count)
    start = weights @ ends
    inner_rows = ends.repeat(n_steps - 1, axis=0) * (1 - times[:, None]) + np.outer(times, start)
    # As in the middle of a geodesic's start, the uniform part peaks at half the total variation.
    peak = max(abs(ends - start).sum(axis=1).max() / 4, LEAST_UNIFORM_PART)
    barrier = Barrier(action, np.vstack([ends, inner_rows, start]), np.r_[times, 1] * peak)
    found = barrier.minimize(tol, record)
    return _Estimate(found.masses[-1], 2 * found.motion.value, found.converged)


def _by_descent(paths: Paths, ends: Floats, weights: Floats, tol: float) -> _Estimate:
    """Follow the continuity equation along the weighted mean of the logarithmic maps.

    That is Newton's step if the metric is the Hessian of the cost, as in a flat space. It is far
    from that where masses must change by large factors, and no step length then converges in
    reasonable time. So stop at the first step that would empty a node, or fails to contract.
    """
    action = paths.action
    uniform = action.rescaled(action.volumes[None])[0]
    masses = (1 - UNIFORM_PART) * weights @ ends + UNIFORM_PART * uniform
    last_squared_norm = np.inf
    while True:
        maps = paths.logarithms(masses, ends, tol / TIGHTENING)
        cost = inner(weights, maps.squared_distances)
        velocity = weights @ maps.velocities
        flux = paths.metric(masses) * velocity
        squared_norm = inner(flux, velocity)
        if squared_norm <= tol * cost:
            return _Estimate(masses, cost, maps.converged)
        moved = masses + group_sums(action.edges.ravel(), np.r_[-flux, flux], len(masses))
        if not (moved.min() > 0 and squared_norm < CONTRACTION * last_squared_norm):
            return _Estimate(masses, cost, converged=False)
        masses = moved
        last_squared_norm = squared_norm
