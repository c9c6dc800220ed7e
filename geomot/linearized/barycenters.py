"""Points of equal mass that lie between several densities."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, spatial_order
from geomot._base.monitoring import Callback, Iterative, monitor
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import (
    Seed,
    as_count,
    as_generator,
    as_number,
    as_shares,
    check_type,
)
from geomot._engine import QuadraticCost
from geomot._engine.sites import BYTES_PER_SITE
from geomot.domains import Box, Domain, as_domain, engine_for, frame_of
from geomot.quantization.constraints import Constraints
from geomot.quantization.descent import Descent
from geomot.quantization.energies import FixedMasses
from geomot.quantization.seeding import spread_points
from geomot.quantization.solve import record_descent


@dataclass(frozen=True, eq=False, repr=False)
class Barycenter(Iterative):
    """Points of equal mass that lie between several densities.

    Attributes
    ----------
    points : ndarray, shape (n, d)
    centroids : ndarray, shape (k, n, d)
        The centre of each point's cell in each domain. A row is a match across the domains.
    cost : float
        The weighted mean of W2² from the domains to the points.
    converged, n_iter, residual, history
        As in `Quantization`.
    """

    points: Floats
    centroids: Floats
    cost: float
    _history_label = "cost"

    def __repr__(self) -> str:
        figures = f"cost={self.cost:.6g}, converged={self.converged}"
        return f"Barycenter({len(self.points)} points, {figures})"


@honours_workers
def barycenter(
    domains: Iterable[object],
    n_points: int,
    coordinates: ArrayLike | None = None,
    *,
    tol: float = 0.02,
    max_iter: int = 300,
    rng: Seed = None,
    workers: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> Barycenter:
    """Find points of equal mass that minimise a weighted mean of W2² from several densities.

    Parameters
    ----------
    domains : sequence of Domain, shapely polygon or mesh
        Of one dimension, and not periodic. Each counts as having a mass of 1.
    n_points : int
    coordinates : array_like, shape (len(domains),), optional
        What each domain counts for, equal by default. Only their ratios matter.
    tol, max_iter, rng, workers, callback, progress
        As in `quantize`.

    Returns
    -------
    Barycenter

    References
    ----------
    M. Agueh and G. Carlier, "Barycenters in the Wasserstein space", SIAM Journal on Mathematical
    Analysis 43 (2011).

    Examples
    --------
    >>> import geomot as gm
    >>> gm.linearized.barycenter([gm.Box([0], [2]), gm.Box([10], [16])], 2).points.round(6)
    array([[6.],
           [8.]])
    """
    count = as_count("n_points", n_points)
    tol = as_number("tol", tol)
    max_iter = as_count("max_iter", max_iter, least=0)
    generator = as_generator(rng)
    engines = tuple(map(engine_for, _as_domains(domains)))
    frame = engines[0].frame
    check_size("n_points", count, (1 + len(engines)) * BYTES_PER_SITE[frame.dim])
    fractions = as_shares(coordinates, len(engines), "coordinates")

    start = spread_points(engines[fractions.argmax()].density, count, 1.0, generator)
    # A box stands for all of space: it only sets the scale at which equal points are separated.
    anywhere = engine_for(Box(frame.origin, frame.corner))
    none_fixed = np.zeros(count, dtype=bool)
    constraints = Constraints(anywhere, inside=False, fixed=none_fixed, rng=generator)
    costs = tuple(QuadraticCost(engine.frame) for engine in engines)
    energy = FixedMasses(engines, costs, fractions, as_shares(None, count))
    descent = Descent(energy, constraints, start[spatial_order(start)])

    def points_and_weights() -> tuple[Floats, Floats]:
        return descent.current.placement.points, np.zeros(count)

    with monitor("barycenter", callback, progress) as report:
        iterates = islice(descent.run(descent.lloyd_step, tol, is_start_given=False), max_iter)
        outcome = record_descent(descent, iterates, tol, report, points_and_weights)
    final = descent.current.placement
    centroids = np.array([final.points + solved.to_centroids for solved in final.transports])
    return Barycenter(points=final.points, centroids=centroids, cost=final.cost, **outcome)


def _as_domains(domains: Iterable[object]) -> tuple[Domain, ...]:
    check_type("domains", domains, Iterable, "a sequence of domains")
    spaces = tuple(map(as_domain, domains))
    if not spaces:
        raise ValueError("domains is empty; give at least one")
    for k, space in enumerate(spaces):
        if space.dim != spaces[0].dim or frame_of(space).periodic.any():
            raise ValueError(
                f"domains[{k}] is {space}; all must be {spaces[0].dim}D and not periodic"
            )
    return spaces
