"""Semi-discrete optimal transport, from the user's arguments to the result."""

from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from geomot.arrays import Floats, row_dots
from geomot.diagrams.sites import BYTES_PER_SITE, place, squared_gaps, weight_offsets
from geomot.domains import Domain, Frame, as_domain
from geomot.errors import ConvergenceError, NoSolutionError
from geomot.monitoring import Callback, Report, monitor
from geomot.semidiscrete.contests import find_contest
from geomot.semidiscrete.merging import Groups, InseparableSites
from geomot.semidiscrete.methods import METHODS, steps_to
from geomot.semidiscrete.problem import Problem
from geomot.semidiscrete.result import Transport, row_cells, row_weights
from geomot.semidiscrete.start import cold_start, warm_start
from geomot.validation import (
    LONGEST,
    as_choice,
    as_count,
    as_floats,
    as_number,
    as_points,
    as_shares,
    as_vector,
    as_workers,
)


def transport(
    domain: object,
    points: ArrayLike,
    shares: ArrayLike | None = None,
    *,
    fill: float = 1.0,
    tol: float = 1e-6,
    max_iter: int | None = None,
    init: ArrayLike | Transport | None = None,
    method: str = "newton",
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Transport:
    """Divide a domain among points in given shares, so that its mass travels least.

    This minimises the integral of ``|x - T(x)|²`` times the density over all maps `T` that send
    each point its share of the mass. The answer is a power diagram, whose weights are found by a
    damped Newton method.

    Parameters
    ----------
    domain : Domain, shapely polygon or Trimesh
    points : array_like, shape (n, d)
        Anywhere, also outside the domain. Points that coincide, or are too close for doubles to
        part, share one cell.
    shares : array_like, shape (n,), optional
        Relative masses, equal by default. A zero share gets an empty cell.
    fill : float
        The fraction of the domain's mass that moves. Under 1, each cell is cut to a ball, and the
        domain must be a `Box` or `Torus` in 2D or 3D, a `Region`, or a 2D `Grid`.
    tol : float
        The largest relative error that any cell's mass may have.
    max_iter : int, optional
        The most steps to take: by default 1000 of Newton's, and more for the other methods.
    init : array_like of shape (n,), or Transport, optional
        The weights or the result of a similar problem. Its points may have moved since.
    method : {"newton", "lbfgs", "ascent"}
        L-BFGS and gradient ascent on the same dual function are far slower, and serve to compare.
    workers : int, optional
        The number of threads, by default one for each usable CPU. It does not change the result.
    callback : callable, optional
        Called with an `Iteration` after each step.
    progress : bool
        Draw a progress bar.

    Returns
    -------
    Transport

    Raises
    ------
    ConvergenceError
        If `tol` is missed. Its `result` is where the solver got to.
    NoSolutionError
        On a surface, if two points contest a flat face that lies in their bisector.

    Examples
    --------
    >>> import geomot as gm
    >>> strip = gm.Box([0, 0], [10, 1])
    >>> plan = gm.transport(strip, [[1, 0.5], [2, 0.5], [3, 0.5]], shares=[1, 2, 7])
    >>> plan.cells.volumes.round(4)
    array([1., 2., 7.])
    """
    space = as_domain(domain)
    given = as_points("points", points, space.dim, bytes_each=BYTES_PER_SITE[space.dim])
    amounts = as_shares(shares, len(given))
    fill = as_number("fill", fill, at_most=1)
    if fill < 1:
        space.check_caps("fill below 1", given)
    tol = as_number("tol", tol)
    most = METHODS[as_choice("method", method, tuple(METHODS))][1]
    max_iter = as_count("max_iter", most if max_iter is None else max_iter, least=0)
    weights = None if init is None else _initial_weights(space.frame, given, init, fill < 1)

    with monitor("transport", callback, progress) as report:
        run = _Run(space, given, amounts, fill, as_workers(workers), weights)
        run.iterate(method, tol, max_iter, report)
        if weights is not None and run.has_stalled(tol, max_iter):
            run.start_cold()
            run.iterate(method, tol, max_iter, report)
    result = run.result(
        tol, np.ones(len(given)) if shares is None else as_floats("shares", shares, limit=np.inf)
    )
    if not result.converged:
        raise _explain_miss(result, amounts * space.mass, tol, max_iter)
    return result


class _Run:
    """One solve. Points are merged as they turn out to be inseparable."""

    def __init__(
        self,
        domain: Domain,
        points: Floats,
        shares: Floats,
        fill: float,
        workers: int,
        init: Floats | None,
    ) -> None:
        self.domain, self.points, self.shares, self.workers = domain, points, shares, workers
        self.fill = fill
        self._regroup(Groups.find(domain.frame, place(domain.frame, points), shares, workers))
        if init is None:
            self.state = cold_start(self.problem)
        else:
            sites = self.groups.sites
            offsets = (squared_gaps if fill < 1 else weight_offsets)(domain.frame, sites.points)
            self.state = warm_start(self.problem, self.problem.gauged(init[sites.rows] - offsets))
        self.history = [self.state.residual]

    def _regroup(self, groups: Groups) -> None:
        total = self.fill * self.domain.mass / self.domain.density_unit
        targets = total * groups.totals(self.shares)
        self.groups = groups
        self.problem = Problem(
            self.domain, groups.sites.points, targets, self.workers, self.fill < 1
        )

    def iterate(self, method: str, tol: float, max_iter: int, report: Report) -> None:
        while True:
            try:
                remaining = max_iter + 1 - len(self.history)
                steps = steps_to(self.problem, self.state, tol, method)
                for self.state in islice(steps, remaining):
                    self.history.append(self.state.residual)
                    report(self.state.residual, self._snapshot)
                return
            except InseparableSites as found:
                groups, kept = self.groups.join(found.pairs)
                self._regroup(groups)
                self.state = warm_start(self.problem, found.levels[kept])
                self.history[-1] = self.state.residual

    def has_stalled(self, tol: float, max_iter: int) -> bool:
        return self.state.residual > tol and len(self.history) <= max_iter

    def start_cold(self) -> None:
        self.state = cold_start(self.problem)
        self.history[-1] = self.state.residual

    def _snapshot(self) -> tuple[Floats, Floats]:
        return self.points, row_weights(self.problem, self.groups, self.state.levels)

    def result(self, tol: float, shares: Floats) -> Transport:
        cells = row_cells(self.problem, self.state, self.groups, self.points, self.shares)
        cost = float(cells.costs.sum() / (cells.masses.sum() or 1.0))
        residual = self.state.residual
        steps = len(self.history) - 1
        return Transport(
            cells, shares, cost, residual <= tol, steps, residual, np.array(self.history)
        )


def _initial_weights(
    frame: Frame, points: Floats, init: ArrayLike | Transport, partial: bool
) -> Floats:
    """Return given weights, or those of an earlier result adapted to where its points are now."""
    if not isinstance(init, Transport):
        return as_vector("init", init, len(points), limit=100 * LONGEST**2)
    if init.points.shape != points.shape:
        raise ValueError(
            f"init has points of shape {init.points.shape}; they must have shape {points.shape}"
        )
    # A move that all points share leaves the cells as they are. For the rest of its move, a point
    # keeps the power that it had at its centroid.
    moves = frame.shortest(points - init.points)
    common = np.where(frame.periodic | partial, 0.0, np.median(moves, axis=0))
    own = moves - common
    arms = np.nan_to_num(init.cells.centroids - init.points)
    return init.weights + row_dots(own, own - 2 * arms) + 2 * (points - points[0]) @ common


def _explain_miss(
    result: Transport, targets: Floats, tol: float, max_iter: int
) -> ConvergenceError:
    if contest := find_contest(result.cells, targets):
        return NoSolutionError(
            "points[{}] and points[{}] contest faces[{}], which lies in their bisector, so no "
            "weights can split it; move one of them a little sideways".format(*contest),
            result,
        )
    if result.n_iter >= max_iter:
        remedy = "raise max_iter, or pass the error's result as init to go on"
    else:
        remedy = "it has stalled, as it does at the limit of rounding, so raise tol"
    return ConvergenceError(
        f"transport stopped after {result.n_iter} steps with a relative mass error of "
        f"{result.residual:.3g}, above tol={tol:g}; {remedy}",
        result,
    )
