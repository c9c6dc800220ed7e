"""Optimal quantization, from the user's arguments to the result."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, spatial_order
from geomot._base.monitoring import Callback, Convergence, Report, monitor
from geomot._base.resources import honours_workers
from geomot._base.validation import (
    Seed,
    as_choice,
    as_count,
    as_generator,
    as_number,
    as_shares,
)
from geomot._engine import QuadraticCost
from geomot._engine.sites import placed_in
from geomot.diagrams import PowerDiagram, power_diagram
from geomot.domains import as_domain, engine_for
from geomot.errors import ConvergenceError
from geomot.quantization.arguments import as_start
from geomot.quantization.constraints import Constraints
from geomot.quantization.descent import Descent
from geomot.quantization.energies import Energy, FixedMasses, FreeMasses
from geomot.quantization.iterate import Iterate
from geomot.quantization.result import Quantization
from geomot.semidiscrete import transport

FREE_MASS_TOL = 0.003
FIXED_MASS_TOL = 0.01  # Lower values grow the regular patches that blue noise should not have.


@honours_workers
def quantize(
    domain: object,
    n_or_points: int | ArrayLike,
    *,
    method: str = "lbfgs",
    relaxation: float = 1.0,
    equal_mass: bool = False,
    shares: ArrayLike | None = None,
    inside: bool = False,
    fixed: ArrayLike | None = None,
    tol: float | None = None,
    max_iter: int = 1000,
    rng: Seed = None,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Quantization:
    """Place points so that the mass of a domain is as near to them as it can be.

    This finds a local minimum of W2² between the density and the points. With free masses the cells
    form a centroidal Voronoi tessellation. With fixed masses they form a centroidal power diagram,
    and equal masses give blue noise. On a surface the points stay on it.

    Parameters
    ----------
    domain : Domain, shapely polygon or mesh
    n_or_points : int, or array_like of shape (n, d)
        How many points, or where they start.
    method : {"lbfgs", "lloyd"}
    relaxation : float
        For ``"lloyd"``, the fraction of the way to its centroid that a point moves in a step: under
        1 for the relaxed flow, and up to 2 for over-relaxation.
    equal_mass : bool
        Give every point the same mass, to within 1e-6.
    shares : array_like, shape (n,), optional
        Relative masses instead. A point with a zero share stays where it starts.
    inside : bool
        Keep points where there is mass, even if their centroids lie outside the domain or at zero
        density.
    fixed : array_like, optional
        The points that stay still: a mask or row numbers, or, if a count is given, coordinates of
        shape (k, d), which become the first rows.
    tol : float, optional
        Stop when points are this fraction of their cells' radii from their centroids, in the root
        mean square. By default 0.003 for free masses and 0.01 for fixed ones.
    max_iter : int
        The most steps to take.
    rng : int or numpy.random.Generator, optional
        By default the seed is fixed.
    workers, callback, progress
        As in `transport`.

    Returns
    -------
    Quantization
        With ``converged=False`` if `tol` was missed.

    Raises
    ------
    ConvergenceError
        If the cells cannot be given their fixed masses, as in `transport`.

    References
    ----------
    S. Lloyd, "Least squares quantization in PCM", IEEE Transactions on Information Theory 28
    (1982).

    Y. Liu and others, "On centroidal Voronoi tessellation: energy smoothness and fast computation",
    ACM Transactions on Graphics 28 (2009).

    F. de Goes, K. Breeden, V. Ostromoukhov and M. Desbrun, "Blue noise through optimal transport",
    ACM Transactions on Graphics 31 (2012).

    Examples
    --------
    >>> import geomot as gm
    >>> result = gm.quantize(gm.Box([0], [1]), 4, equal_mass=True)
    >>> sorted(result.points.round(6).ravel().tolist())
    [0.125, 0.375, 0.625, 0.875]
    """
    as_choice("method", method, ("lbfgs", "lloyd"))
    relaxation = as_number("relaxation", relaxation, at_most=2)
    if relaxation != 1 and method != "lloyd":
        raise ValueError(f"relaxation is {relaxation}, which needs method='lloyd'")
    if equal_mass and shares is not None:
        raise ValueError("equal_mass and shares are both given; give one of them")
    has_fixed_masses = equal_mass or shares is not None
    default_tol = FIXED_MASS_TOL if has_fixed_masses else FREE_MASS_TOL
    tol = as_number("tol", default_tol if tol is None else tol)
    max_iter = as_count("max_iter", max_iter, least=0)
    generator = as_generator(rng)

    space = as_domain(domain)
    engine = engine_for(space)
    # Zador: points that are free to have any mass follow the density to this power.
    power = 1.0 if has_fixed_masses else engine.rank / (engine.rank + 2)
    start, is_fixed = as_start(space, n_or_points, fixed, power, generator)
    fractions = as_shares(shares, len(start))
    rows = np.flatnonzero(fractions)
    rows = rows[spatial_order(placed_in(engine.frame, start[rows]))]

    constraints = Constraints(engine, bool(inside), is_fixed[rows], generator)
    cost = QuadraticCost(engine.frame)
    energy: Energy = FreeMasses(engine, cost)
    if has_fixed_masses:
        energy = FixedMasses((engine,), (cost,), np.ones(1), fractions[rows])
    descent = Descent(energy, constraints, constraints.moved(start[rows], np.zeros(1)))
    step = descent.lbfgs_step if method == "lbfgs" else partial(descent.lloyd_step, relaxation)

    def points_and_weights() -> tuple[Floats, Floats]:
        placement = descent.current.placement
        points = start.copy()
        wrapped = engine.frame.wrap(placement.points)
        points[rows] = np.where(is_fixed[rows, None], start[rows], wrapped)
        weights = np.zeros(len(start))
        if has_fixed_masses:
            weights[rows] = placement.transports[0].weights
        return points, weights

    with monitor("quantize", callback, progress) as report:
        iterates = islice(descent.run(step, tol, is_start_given=np.ndim(n_or_points) > 0), max_iter)
        outcome = record_descent(descent, iterates, tol, report, points_and_weights)
    points, weights = points_and_weights()
    if not has_fixed_masses:
        return _result(power_diagram(space, points), descent, outcome)
    try:
        return _result(transport(space, points, fractions, init=weights).cells, descent, outcome)
    except ConvergenceError as error:
        outcome["converged"] = False
        error.result = _result(error.result.cells, descent, outcome)
        raise


def record_descent(
    descent: Descent,
    iterates: Iterator[Iterate],
    tol: float,
    report: Report,
    points_and_weights: Callable[[], tuple[Floats, Floats]],
) -> Convergence:
    """Run a descent, and return how it went. Its history holds the costs."""
    costs = [descent.current.placement.cost]
    for iterate in iterates:
        costs.append(iterate.placement.cost)
        report(iterate.residual, points_and_weights)
    return Convergence(
        converged=descent.current.has_converged(tol),
        n_iter=len(costs) - 1,
        residual=descent.current.residual,
        history=np.array(costs),
    )


def _result(cells: PowerDiagram, descent: Descent, outcome: Convergence) -> Quantization:
    cost = float(cells.costs.sum() / cells.domain.mass)
    return Quantization(cells=cells, cost=cost, n_evaluations=descent.n_evaluations, **outcome)
