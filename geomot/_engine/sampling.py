"""Stratified samples of discrete and piecewise linear densities."""

import numpy as np

from geomot._base.arrays import Floats, Indices
from geomot._mesh.simplices import signed_sizes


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
