"""Computes the power diagram of given points and weights."""

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot.arrays import Floats, Indices
from geomot.diagrams.cells import PowerDiagram
from geomot.diagrams.layout import Layout
from geomot.diagrams.sites import BYTES_PER_SITE, Sites, place, weight_offsets
from geomot.domains import Domain, as_domain
from geomot.validation import (
    LONGEST,
    as_floats,
    as_numbers,
    as_points,
    as_vector,
    as_workers,
    check_not_negative,
)


def power_diagram(
    domain: object,
    points: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    radii: ArrayLike | None = None,
    max_radius: ArrayLike | None = None,
    workers: int | None = None,
) -> PowerDiagram:
    """Divide a domain among points: cell `i` is where ``|x - points[i]|² - weights[i]`` is least.

    Parameters
    ----------
    domain : Domain, shapely polygon or Trimesh
    points : array_like, shape (n, d)
        Anywhere, also outside the domain. Of equal points with equal weights, the first takes the
        cell.
    weights : array_like, shape (n,), optional
        Squared lengths. Without them the result is the Voronoi diagram.
    radii : array_like, shape (n,), optional
        The square roots of the weights, instead of `weights`.
    max_radius : float or array_like of shape (n,), optional
        Cut each cell to a disc or ball about its point. For a `Box` or `Torus` in 2D and 3D, a
        `Region`, or a 2D `Grid`.
    workers : int, optional
        The number of threads, by default one for each usable CPU. It does not change the result.

    Returns
    -------
    PowerDiagram

    Examples
    --------
    >>> import geomot as gm
    >>> square = gm.Box([0, 0], [1, 1])
    >>> gm.power_diagram(square, [[0.25, 0.5], [0.75, 0.5]], [0.1, 0]).volumes
    array([0.6, 0.4])
    """
    space = as_domain(domain)
    given = as_points("points", points, space.dim, bytes_each=0.6 * BYTES_PER_SITE[space.dim])
    squares = _as_weights(weights, radii, len(given))
    caps = None if max_radius is None else _as_caps(space, max_radius, given)
    threads = as_workers(workers)

    placed = place(space.frame, given)
    sites = Sites.arrange(placed, _heaviest_at_each_place(placed, squares), threads)
    levels = squares[sites.rows] - weight_offsets(space.frame, sites.points)
    layout = Layout(space, sites, levels, None if caps is None else caps[sites.rows], threads)
    return PowerDiagram._assemble(layout, given, squares)


def _as_caps(domain: Domain, max_radius: ArrayLike, points: Floats) -> Floats:
    count = len(points)
    radii = np.minimum(as_numbers("max_radius", max_radius), np.float64(LONGEST))
    radii = as_vector("max_radius", radii, count) if radii.ndim else as_floats("max_radius", radii)
    domain.check_caps("max_radius", points, check_not_negative("max_radius", radii))
    return np.broadcast_to(radii**2, count)


def _as_weights(weights: ArrayLike | None, radii: ArrayLike | None, count: int) -> Floats:
    if radii is None:
        if weights is None:
            return np.zeros(count)
        return as_vector("weights", weights, count, limit=100 * LONGEST**2)
    if weights is not None:
        raise ValueError("weights and radii are both given; give one of them")
    return check_not_negative("radii", as_vector("radii", radii, count, limit=LONGEST)) ** 2


def _heaviest_at_each_place(points: Floats, weights: Floats) -> Indices | None:
    """Return the rows that no equal point outranks, or None if all points differ."""
    if (_core.first_equal(points) == np.arange(len(points))).all():
        return None
    by_rank = np.argsort(-weights, kind="stable")
    return np.sort(by_rank[_core.first_equal(points[by_rank]) == np.arange(len(points))])
