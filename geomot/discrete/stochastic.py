"""Semi-discrete transport in any dimension, from samples of the density."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, Indices, group_sums
from geomot._base.monitoring import Iterative, convergence
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import Seed, as_count, as_generator, as_shares, check_type
from geomot.discrete.ascent import Cells, ascend, first_cells
from geomot.discrete.clouds import as_cloud
from geomot.discrete.nets import Groups

MAX_PASSES = 4
# In standard deviations of the measurement. Weights that fit their own samples perfectly would have
# a mean error of about 1, since those samples are noisy too.
LARGEST_ERROR = 7
MEAN_ERROR = 1.5
RESOLUTION = 2e-5  # Of the total mass. So light a cell is hit too seldom to be fitted.
MEAN_ERROR_SPREAD = 3  # Standard errors of that mean, which are allowed on top of MEAN_ERROR.
STEPS_PER_MEASURED_BATCH = 4
BYTES_PER_ENTRY = 64  # Of a batch's coordinates and powers.
# The exact start takes the larger number of samples for each point, or fewer to fit the budget.
START_SAMPLES_PER_POINT = (4, 32)
START_BUDGET = 3072


@dataclass(frozen=True, eq=False)
class SampledTransport(Iterative):
    """Laguerre cells that divide a density, measured on samples that did not shape them.

    Attributes
    ----------
    cost : float
        W2².
    residual : float
        The fraction of mass that is in the wrong cell, sampling noise included.
    converged : bool
        Whether sampling noise explains the error, of the cells and of their groups at every scale.
    n_iter : int
        The passes that were made.
    history : ndarray, shape (n_iter,)
        The residual after each.
    points : ndarray, shape (n, d)
    weights, masses : ndarray, shape (n,)
    """

    cost: float
    points: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    masses: Floats = field(repr=False)
    _cells: Cells = field(repr=False)
    _rows: Indices = field(repr=False)

    def locate(self, x: ArrayLike) -> Indices:
        """Return the point that each of `x` goes to.

        Parameters
        ----------
        x : array_like, shape (m, d)

        Returns
        -------
        ndarray of int, shape (m,)
        """
        return self._rows[self._cells.locate(as_cloud("x", x, self.points.shape[1]))]


@honours_workers
def from_sampler(
    sampler: Callable[[int, np.random.Generator], ArrayLike],
    points: ArrayLike,
    shares: ArrayLike | None = None,
    *,
    n_steps: int = 1000,
    batch_size: int = 1024,
    rng: Seed = None,
    workers: int | None = None,
) -> SampledTransport:
    """Divide a density among points, by averaged stochastic ascent on the weights.

    Parameters
    ----------
    sampler : callable
        ``sampler(count, rng)`` draws that many rows from the density.
    points : array_like, shape (n, d)
        Equal points share the cell of the first.
    shares : array_like, shape (n,), optional
        Equal by default.
    n_steps : int
        The steps of one pass. Up to four passes are made, until the result has converged.
    batch_size : int
        The samples of one step. The error is about ``sqrt(n / (n_steps * batch_size))``.
    rng : int or Generator, optional
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    SampledTransport

    References
    ----------
    Genevay, Cuturi, Peyré and Bach (2016), Stochastic optimization for large-scale optimal
    transport.

    Examples
    --------
    >>> import geomot as gm
    >>> found = gm.discrete.from_sampler(lambda n, rng: rng.random(n), [5, 6], [1, 3], n_steps=200)
    >>> found.locate([0.2, 0.3]), found.converged
    (array([0, 1]), True)
    """
    check_type("sampler", sampler, Callable, "a function of a count and a generator")
    given_points = as_cloud("points", points)
    given = as_shares(shares, len(given_points))
    n_steps = as_count("n_steps", n_steps)
    size = as_count("batch_size", batch_size, least=2)
    check_size("batch_size", size, BYTES_PER_ENTRY * sum(given_points.shape))
    random = as_generator(rng)

    def draw() -> Floats:
        return as_cloud("the sample", sampler(size, random), given_points.shape[1])

    _, firsts, copies = np.unique(given_points, axis=0, return_index=True, return_inverse=True)
    first_copies = firsts[copies.ravel()]
    pooled = group_sums(first_copies, given, len(given))
    rows = np.flatnonzero(pooled)
    sites = given_points[rows]
    target_masses = pooled[rows]

    fewest, most = START_SAMPLES_PER_POINT
    count = max(min(most * len(sites), START_BUDGET), fewest * len(sites))
    sample = np.concatenate([draw() for _ in range(0, count, size)])[:count]
    cells = first_cells(sample, sites, target_masses)
    # Two points are close if the sample hardly varies along the line between them.
    spread = np.asarray(np.linalg.qr(sample - sample.mean(axis=0), mode="r"))
    groups = Groups(cells.slopes @ spread.T / np.sqrt(len(sample)))
    residuals = []
    for _ in range(MAX_PASSES):
        if len(sites) > 1:
            cells = ascend(draw, cells, groups, target_masses, n_steps)
        counts, cost = _measure(draw, cells, sites, max(n_steps // STEPS_PER_MEASURED_BATCH, 1))
        residuals.append(abs(counts / counts.sum() - target_masses).sum() / 2)
        if converged := _is_noise(counts, target_masses, groups):
            break

    weights = np.full(len(given), -np.inf)
    weights[rows] = ((sites - cells.origin) ** 2).sum(axis=1) - cells.heights
    masses = (
        group_sums(rows, counts / counts.sum() / target_masses, len(given))[first_copies] * given
    )
    return SampledTransport(
        cost=cost,
        points=given_points,
        weights=weights,
        masses=masses,
        _cells=cells,
        _rows=rows,
        **convergence(residuals, converged=converged),
    )


def _measure(
    draw: Callable[[], Floats], cells: Cells, sites: Floats, n_batches: int
) -> tuple[Indices, float]:
    """Return how many fresh samples fall in each cell, and their mean cost."""
    counts = np.zeros(len(sites), dtype=int)
    total = 0.0
    for _ in range(n_batches):
        sample = draw()
        owners = cells.locate(sample)
        counts += np.bincount(owners, minlength=len(sites))
        moves = sample - sites.take(owners, axis=0)
        total += np.vdot(moves, moves)
    return counts, float(total / counts.sum())


def _is_noise(counts: Indices, target_masses: Floats, groups: Groups) -> bool:
    """Return whether the counts are as near to their targets as binomial noise allows."""
    expected = groups.members @ target_masses * counts.sum()
    deviations = np.sqrt(np.maximum(expected * (1 - expected / counts.sum()), 0) + 1)
    deviations = np.hypot(deviations, RESOLUTION * counts.sum())
    errors = abs(groups.members @ counts - expected) / deviations
    allowed_mean = MEAN_ERROR + MEAN_ERROR_SPREAD / len(errors) ** 0.5
    return bool(errors.max() <= LARGEST_ERROR and errors.mean() <= allowed_mean)
