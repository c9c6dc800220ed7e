"""Points of equal mass that lie between several densities."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from geomot.arrays import Floats
from geomot.diagrams.sites import BYTES_PER_SITE
from geomot.domains import Box, Domain, as_domain
from geomot.domains.frame import spatial_order
from geomot.immutable import Immutable
from geomot.monitoring import Callback, monitor
from geomot.quantization.confinement import Confinement
from geomot.quantization.descent import Descent
from geomot.quantization.energies import FixedMasses
from geomot.quantization.seeding import spread_points
from geomot.validation import (
    Seed,
    as_count,
    as_generator,
    as_number,
    as_shares,
    as_vector,
    as_workers,
    check_amounts,
    check_size,
    check_type,
)


@dataclass(frozen=True, eq=False, repr=False)
class Barycenter(Immutable):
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
    converged: bool
    n_iter: int
    residual: float
    history: Floats

    def __repr__(self) -> str:
        figures = f"cost={self.cost:.6g}, converged={self.converged}"
        return f"Barycenter({len(self.points)} points, {figures})"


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
    domains : sequence of Domain, shapely polygon or Trimesh
        Of one dimension, and not periodic. Each counts as having a mass of 1.
    n_points : int
    coordinates : array_like, shape (len(domains),), optional
        What each domain counts for, equal by default. Only their ratios matter.
    tol, max_iter, rng, workers, callback, progress
        As in `quantize`.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.linearized.barycenter([gm.Box([0], [2]), gm.Box([10], [16])], 2).points.round(6)
    array([[6.],
           [8.]])
    """
    spaces = _as_domains(domains)
    count, threads, generator = (
        as_count("n_points", n_points),
        as_workers(workers),
        as_generator(rng),
    )
    check_size("n_points", count, (1 + len(spaces)) * BYTES_PER_SITE[spaces[0].dim])
    tol, max_iter = as_number("tol", tol), as_count("max_iter", max_iter, least=0)
    if coordinates is not None:
        check_amounts("coordinates", as_vector("coordinates", coordinates, len(spaces)))
    blend = as_shares(coordinates, len(spaces))

    start = spread_points(spaces[blend.argmax()], count, 1.0, generator, threads)
    # A box stands for all of space: it only sets the scale at which equal points are parted.
    anywhere = Box(spaces[0].frame.origin, spaces[0].frame.corner)
    confinement = Confinement(anywhere, False, np.zeros(count, dtype=bool), generator, threads)
    energy = FixedMasses(spaces, blend, as_shares(None, count), threads)
    descent = Descent(energy, confinement, start[spatial_order(start, threads)])

    history = [descent.position.placement.cost]
    with monitor("barycenter", callback, progress) as report:
        for position in islice(descent.run("lloyd", 1.0, tol), max_iter):
            history.append(position.placement.cost)
            report(position.residual, lambda: (descent.position.placement.points, np.zeros(count)))

    final = descent.position.placement
    centroids = np.array([final.points + solved.pulls for solved in final.cells])
    converged, residual = descent.has_converged(tol), descent.position.residual
    return Barycenter(
        final.points,
        centroids,
        final.cost,
        converged,
        len(history) - 1,
        residual,
        np.array(history),
    )


def _as_domains(domains: Iterable[object]) -> tuple[Domain, ...]:
    check_type("domains", domains, Iterable, "a sequence of domains")
    spaces = tuple(map(as_domain, domains))
    if not spaces:
        raise ValueError("domains is empty; give at least one")
    for k, space in enumerate(spaces):
        if space.dim != spaces[0].dim or space.frame.periodic.any():
            raise ValueError(
                f"domains[{k}] is {space}; all must be {spaces[0].dim}D and not periodic"
            )
    return spaces
