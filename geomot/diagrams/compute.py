"""Computes the power diagram of given points and weights."""

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._base.resources import honours_workers
from geomot._base.validation import (
    LONGEST,
    MAX_WEIGHT,
    as_floats,
    as_numbers,
    as_points,
    as_vector,
    check_not_negative,
)
from geomot._engine import Backend, Cost, FixedBalls
from geomot._engine.balls import check_balls
from geomot._engine.sites import BYTES_PER_SITE, Sites, placed_in
from geomot.diagrams.cells import PowerDiagram
from geomot.diagrams.tessellation import Tessellation
from geomot.domains import Domain, as_domain, density_of, frame_of

MEMORY_WITHOUT_SOLVE = 0.6  # Of what transport needs.


@honours_workers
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

    These are the power cells, or Laguerre cells, of the weighted points.

    Parameters
    ----------
    domain : Domain, shapely polygon or mesh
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
        The number of threads; see `threads` for the default. It does not change the result.

    Returns
    -------
    PowerDiagram

    References
    ----------
    F. Aurenhammer, "Power diagrams: properties, algorithms and applications", SIAM Journal on
    Computing 16 (1987).

    Examples
    --------
    >>> import geomot as gm
    >>> square = gm.Box([0, 0], [1, 1])
    >>> gm.power_diagram(square, [[0.25, 0.5], [0.75, 0.5]], [0.1, 0]).volumes
    array([0.6, 0.4])
    """
    space = as_domain(domain)
    bytes_each = MEMORY_WITHOUT_SOLVE * BYTES_PER_SITE[space.dim]
    given = as_points("points", points, space.dim, bytes_each=bytes_each)
    all_weights = _as_weights(weights, radii, len(given))
    caps = None if max_radius is None else _as_caps(space, max_radius, given)

    frame = frame_of(space)
    placed = placed_in(frame, given)
    sites = Sites.arrange(placed, _heaviest_at_each_place(placed, all_weights))
    cost = Cost(frame) if caps is None else FixedBalls(frame, caps[sites.rows])
    potentials = all_weights[sites.rows] - cost.offsets(sites.points)
    return by_rows(Tessellation(space, sites, potentials, cost, Backend()), given, all_weights)


def by_rows(tessellation: Tessellation, points: Floats, weights: Floats) -> PowerDiagram:
    """Put the cells of a tessellation in the rows, units and periodic images of the user."""
    density = tessellation.engine.density
    sites = tessellation.sites
    count = len(points)
    moments = tessellation.cells.moments
    volumes = sites.spread(tessellation.cells.volumes, count)
    masses = volumes if density.is_uniform else sites.spread(moments.masses * density.unit, count)
    centroids = sites.spread(moments.centroids.reshape(-1, density.frame.dim), count, np.nan)
    if (wrapped := density.frame.wrap(points)) is not points:
        centroids += points - wrapped
    return PowerDiagram(
        domain=tessellation.domain,
        points=points,
        weights=weights,
        volumes=volumes,
        masses=masses,
        centroids=centroids,
        costs=sites.spread(moments.costs * density.unit, count),
        owner=np.arange(count),
        _tessellation=tessellation,
    )


def _as_caps(domain: Domain, max_radius: ArrayLike, points: Floats) -> Floats:
    count = len(points)
    radii = np.minimum(as_numbers("max_radius", max_radius), np.float64(LONGEST))
    radii = as_vector("max_radius", radii, count) if radii.ndim else as_floats("max_radius", radii)
    check_balls("max_radius", density_of(domain), points, check_not_negative("max_radius", radii))
    return np.broadcast_to(radii**2, count)


def _as_weights(weights: ArrayLike | None, radii: ArrayLike | None, count: int) -> Floats:
    if radii is None:
        if weights is None:
            return np.zeros(count)
        return as_vector("weights", weights, count, limit=MAX_WEIGHT)
    if weights is not None:
        raise ValueError("weights and radii are both given; give one of them")
    return check_not_negative("radii", as_vector("radii", radii, count, limit=LONGEST)) ** 2


def _heaviest_at_each_place(points: Floats, weights: Floats) -> Indices | None:
    """Return the rows that no equal point outranks, or None if all points differ."""
    if (_core.first_equal(points) == np.arange(len(points))).all():
        return None
    by_rank = np.argsort(-weights, kind="stable")
    return np.sort(by_rank[_core.first_equal(points[by_rank]) == np.arange(len(points))])
