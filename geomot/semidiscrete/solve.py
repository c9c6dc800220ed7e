"""Semi-discrete optimal transport, from the user's arguments to the result."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.monitoring import Callback, monitor
from geomot._base.resources import honours_workers
from geomot._base.validation import (
    MAX_WEIGHT,
    as_choice,
    as_count,
    as_floats,
    as_number,
    as_points,
    as_shares,
    as_vector,
)
from geomot._engine import Engine, PartialCost, QuadraticCost
from geomot._engine.balls import check_balls
from geomot._engine.sites import BYTES_PER_SITE
from geomot.diagrams import PowerDiagram
from geomot.domains import as_domain, engine_for
from geomot.errors import ConvergenceError, NoSolutionError
from geomot.semidiscrete.methods import METHODS
from geomot.semidiscrete.prediction import WarmStart, predict
from geomot.semidiscrete.result import Transport, cells_by_rows
from geomot.semidiscrete.run import Run

FAR_FROM_ROUNDING = 0.1  # A relative error of mass.
# Advice that names arguments, which a caller without them replaces.
GO_ON = "raise max_iter, or pass the error's result as init to go on"
TRY_LBFGS = ", or try method='lbfgs'"


@honours_workers
def transport(
    domain: object,
    points: ArrayLike,
    shares: ArrayLike | None = None,
    *,
    fill: float = 1.0,
    tol: float = 1e-6,
    max_iter: int | None = None,
    init: ArrayLike | Transport | PowerDiagram | None = None,
    method: str = "newton",
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Transport:
    """Divide a domain among points in given shares, so that its mass travels least.

    This minimises the integral of ``|x - T(x)|²`` times the density over all maps `T` that send
    each point its share of the mass. The answer is a diagram of Laguerre cells, whose weights are
    found by a damped Newton method on Kantorovich's dual.

    Parameters
    ----------
    domain : Domain, shapely polygon or mesh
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
    init : array_like of shape (n,), or an earlier result or its cells, optional
        The weights or the result of a similar problem. Its points may have moved since.
    method : {"newton", "lbfgs", "ascent"}
        L-BFGS and gradient ascent on the same dual function are far slower, and serve to compare.
    workers : int, optional
        The number of threads; see `threads` for the default. It does not change the result.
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

    References
    ----------
    J. Kitagawa, Q. Mérigot and B. Thibert, "Convergence of a Newton algorithm for semi-discrete
    optimal transport", Journal of the European Mathematical Society 21 (2019).

    B. Lévy, "Partial optimal transport for a constant-volume Lagrangian mesh with free boundaries",
    Journal of Computational Physics 451 (2022).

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
    fractions = as_shares(shares, len(given))
    fill = as_number("fill", fill, at_most=1)
    tol = as_number("tol", tol)
    solver = METHODS[as_choice("method", method, tuple(METHODS))]
    max_iter = as_count("max_iter", solver.max_iter if max_iter is None else max_iter, least=0)
    engine = engine_for(space)
    cost = _as_cost(engine, given, fill)
    start = None if init is None else _as_start(engine, cost, given, init)

    with monitor("transport", callback, progress) as report:
        run = Run(engine, cost, given, fractions, fill * engine.density.mass, start)
        run.solve(solver, tol, max_iter, report)
    cells = cells_by_rows(space, run.state, run.merged, given, fractions)
    result = Transport(
        cells=cells,
        shares=np.ones(len(given)) if shares is None else as_floats("shares", shares, limit=np.inf),
        cost=float(cells.costs.sum() / (cells.masses.sum() or 1.0)),
        converged=run.state.residual <= tol,
        n_iter=len(run.history) - 1,
        residual=run.state.residual,
        history=np.array(run.history),
        _fill=fill,
    )
    if not result.converged:
        raise _explain_miss(result, run, tol, max_iter)
    return result


def _as_cost(engine: Engine, points: Floats, fill: float) -> QuadraticCost:
    if fill == 1:
        return QuadraticCost(engine.frame)
    check_balls("fill below 1", engine.density, points)
    return PartialCost(engine.frame)


def _as_start(engine: Engine, cost: QuadraticCost, points: Floats, init: Any) -> WarmStart | None:
    """Return given weights, or those of an earlier result adapted to where its points are now."""
    earlier = getattr(init, "cells", init)
    if not isinstance(earlier, PowerDiagram):
        return WarmStart(as_vector("init", init, len(points), limit=MAX_WEIGHT))
    if earlier.points.shape != points.shape:
        raise ValueError(
            f"init has points of shape {earlier.points.shape}; they must have shape {points.shape}"
        )
    return predict(engine, cost, points, earlier)


def _explain_miss(result: Transport, run: Run, tol: float, max_iter: int) -> ConvergenceError:
    if reason := run.explain_infeasible():
        return NoSolutionError(reason, result)
    if result.n_iter >= max_iter:
        remedy = GO_ON
    elif result.residual > FAR_FROM_ROUNDING:
        remedy = f"it has stalled, so move the points a little{TRY_LBFGS}"
    else:
        remedy = "it has stalled, as it does at the limit of rounding, so raise tol"
    return ConvergenceError(
        f"transport stopped after {result.n_iter} steps with a relative mass error of "
        f"{result.residual:.3g}, above tol={tol:g}; {remedy}",
        result,
    )
