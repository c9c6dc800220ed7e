"""Transport between Gaussians, through POT."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.validation import LONGEST, as_floats, as_vector
from geomot.discrete.clouds import as_cloud


@dataclass(frozen=True, eq=False)
class GaussianMap(Immutable):
    """The map ``x @ matrix + offset``, W2 as `distance`, and its part from covariances, `bures`."""

    distance: float
    bures: float
    matrix: Floats
    offset: Floats

    def __call__(self, points: ArrayLike) -> Floats:
        """Return where some points go."""
        return as_cloud("points", points, len(self.offset)) @ self.matrix + self.offset


def gaussian_map(
    mean_a: ArrayLike, cov_a: ArrayLike, mean_b: ArrayLike, cov_b: ArrayLike
) -> GaussianMap:
    """Find the optimal map between two Gaussians, whose covariances must be positive definite.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.gaussian_map([0], [[1]], [4], [[16]]).distance
    5.0
    """
    from ot.gaussian import bures_wasserstein_mapping

    dim = np.size(mean_a)
    start, end = (
        as_vector(name, mean, dim, limit=LONGEST)
        for name, mean in (("mean_a", mean_a), ("mean_b", mean_b))
    )
    first, second = _as_covariance("cov_a", cov_a, dim), _as_covariance("cov_b", cov_b, dim)
    matrix, offset = bures_wasserstein_mapping(start, end, first, second)
    stretch = matrix - np.eye(dim)
    bures = float(np.sqrt(max(np.trace(stretch.T @ first @ stretch), 0)))
    return GaussianMap(
        float(np.hypot(np.linalg.norm(end - start), bures)), bures, matrix, offset.ravel()
    )


def _as_covariance(name: str, values: ArrayLike, dim: int) -> Floats:
    matrix = as_floats(name, values, limit=LONGEST)
    if matrix.shape != (dim, dim):
        raise ValueError(f"{name} has shape {matrix.shape}; it must have shape ({dim}, {dim})")
    spreads = np.linalg.eigvalsh(matrix)
    if abs(matrix - matrix.T).max() > 1e-6 * spreads[-1] or spreads[0] <= 1e-14 * spreads[-1]:
        raise ValueError(f"{name} must be symmetric and positive definite")
    return matrix
