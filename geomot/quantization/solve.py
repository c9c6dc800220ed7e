"""Optimal quantization, from the user's arguments to the result."""

from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Bools, Floats
from geomot.diagrams import PowerDiagram, power_diagram
from geomot.diagrams.sites import BYTES_PER_SITE, place
from geomot.domains import Domain, as_domain
from geomot.domains.frame import spatial_order
from geomot.errors import ConvergenceError
from geomot.monitoring import Callback, monitor
from geomot.quantization.confinement import Confinement
from geomot.quantization.descent import Descent
from geomot.quantization.energies import FixedMasses, FreeMasses
from geomot.quantization.result import Quantization
from geomot.quantization.seeding import spread_points
from geomot.semidiscrete import transport
from geomot.validation import (
    Seed,
    as_choice,
    as_count,
    as_generator,
    as_number,
    as_numbers,
    as_points,
    as_shares,
    as_workers,
    check_size,
    refuse_entries,
)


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
    domain : Domain, shapely polygon or Trimesh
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
        Keep points where there is mass, even if their centroids lie in a bay or a blank.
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

    Examples
    --------
    >>> import geomot as gm
    >>> result = gm.quantize(gm.Box([0], [1]), 4, equal_mass=True)
    >>> sorted(result.points.round(6).ravel().tolist())
    [0.125, 0.375, 0.625, 0.875]
    """
    space, threads, generator = as_domain(domain), as_workers(workers), as_generator(rng)
    as_choice("method", method, ("lbfgs", "lloyd"))
    relaxation = as_number("relaxation", relaxation, at_most=2)
    if relaxation != 1 and method != "lloyd":
        raise ValueError(f"relaxation is {relaxation}, which needs method='lloyd'")
    if equal_mass and shares is not None:
        raise ValueError("equal_mass and shares are both given; give one of them")
    balanced = equal_mass or shares is not None
    tol = as_number("tol", (0.01 if balanced else 0.003) if tol is None else tol)
    max_iter = as_count("max_iter", max_iter, least=0)

    # Zador: points that are free to have any mass follow the density to this power.
    power = 1.0 if balanced else space.rank / (space.rank + 2)
    points, held = _start(space, n_or_points, fixed, power, generator, threads)
    amounts = as_shares(shares, len(points))
    rows = np.flatnonzero(amounts)
    rows = rows[spatial_order(place(space.frame, points[rows]), threads)]
    confinement = Confinement(space, bool(inside), held[rows], generator, threads)
    energy = (
        FixedMasses((space,), np.ones(1), amounts[rows], threads)
        if balanced
        else FreeMasses(space, threads)
    )
    descent = Descent(energy, confinement, confinement.moved(points[rows], np.zeros(1)))

    def current() -> tuple[Floats, Floats]:
        placement = descent.position.placement
        now, weights = points.copy(), np.zeros(len(points))
        now[rows] = np.where(held[rows, None], points[rows], space.frame.wrap(placement.points))
        if balanced:
            weights[rows] = placement.cells[0].weights
        return now, weights

    history = [descent.position.placement.cost]
    with monitor("quantize", callback, progress) as report:
        for position in islice(descent.run(method, relaxation, tol), max_iter):
            history.append(position.placement.cost)
            report(position.residual, current)

    final, weights = current()

    def result_of(cells: PowerDiagram, converged: bool) -> Quantization:
        cost = float(cells.costs.sum() / space.mass)
        figures = (len(history) - 1, descent.n_evaluations, descent.position.residual)
        return Quantization(cells, cost, converged, *figures, np.array(history))

    if not balanced:
        return result_of(power_diagram(space, final, workers=threads), descent.has_converged(tol))
    try:
        cells = transport(space, final, amounts, init=weights, workers=threads).cells
    except ConvergenceError as error:
        error.result = result_of(error.result.cells, False)
        raise
    return result_of(cells, descent.has_converged(tol))


def _start(
    domain: Domain,
    n_or_points: int | ArrayLike,
    fixed: ArrayLike | None,
    power: float,
    rng: np.random.Generator,
    workers: int,
) -> tuple[Floats, Bools]:
    """Return the first places of the points, and which of them are fixed."""
    size = 2 * BYTES_PER_SITE[domain.dim]
    if np.ndim(as_numbers("n_or_points", n_or_points)):
        points = as_points("points", n_or_points, domain.dim, bytes_each=size)
        held = _as_mask(fixed, len(points))
    else:
        count = as_count("n_or_points", n_or_points)
        check_size("n_or_points", count, size)
        given = np.empty((0, domain.dim))
        if fixed is not None and np.size(fixed):
            given = as_points("fixed", fixed, domain.dim)
        if len(given) > count:
            raise ValueError(
                f"fixed has {len(given)} points; n_or_points counts them, and is {count}"
            )
        points, held = given, np.arange(count) < len(given)
        if count > len(given):
            points = np.r_[given, spread_points(domain, count - len(given), power, rng, workers)]
    repeats = np.zeros(len(points), dtype=bool)
    repeats[held] = _core.first_equal(place(domain.frame, points[held])) != np.arange(held.sum())
    refuse_entries("points", points[:, 0], repeats, "it repeats a fixed point, so drop one of them")
    return points, held


def _as_mask(fixed: ArrayLike | None, count: int) -> Bools:
    mask = np.zeros(count, dtype=bool)
    if fixed is None or not np.size(fixed):
        return mask
    chosen = np.atleast_1d(as_numbers("fixed", fixed))
    if (
        chosen.dtype.kind == "f"
        or chosen.ndim > 1
        or (chosen.dtype == bool and len(chosen) != count)
    ):
        raise ValueError(f"fixed must be row numbers, or a mask of shape ({count},)")
    refuse_entries(
        "fixed", chosen, (chosen >= count) | (chosen < -count), f"there are {count} points"
    )
    mask[chosen] = True
    return mask
