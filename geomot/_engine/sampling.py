"""Samples of discrete and piecewise linear densities, and of what walls enclose."""

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices
from geomot._mesh.simplices import signed_sizes

# A Poisson process is asked for this many standard deviations more points than are needed.
SPARE_DEVIATIONS = 3


def stratified_choice(cumulative: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Pick items in proportion to their masses, one from each equal stretch of the total."""
    marks = (np.arange(count) + rng.random(count)) * (cumulative[-1] * (1 - 1e-15) / count)
    return np.searchsorted(cumulative, marks, side="right")


def sample_simplices(
    corners: Floats, densities: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Draw points from a density that is linear on each simplex."""
    size = corners.shape[1]
    masses = abs(signed_sizes(corners))[:, None] * densities
    chosen, corner = np.divmod(stratified_choice(np.cumsum(masses), count, rng), size)
    # The hat function of a corner is the Dirichlet distribution with a 2 in that place.
    weights = rng.standard_gamma(1 + np.eye(size)[corner])
    weights /= weights.sum(axis=1, keepdims=True)
    picked = corners[chosen]
    return picked[:, 0] + np.einsum("nk,nkd->nd", weights, picked - picked[:, :1])


def sample_enclosure(
    enclosure: _core.Enclosure2, volume: float, count: int, rng: np.random.Generator
) -> Floats:
    """Draw independent, uniform points from the inside of walls, which has the given volume.

    Given their number, that is what the points of a Poisson process are.
    """
    intensity = (count + SPARE_DEVIATIONS * count**0.5 + 1) / volume
    while (
        len(points := _core.poisson_points(enclosure, intensity, int(rng.integers(2**63)))) < count
    ):
        intensity *= 2
    return points.take(rng.permutation(len(points))[:count], axis=0)
