"""Transport between Gaussians, from Cholesky factors and one singular value decomposition.

With ``cov_a = F Fᵀ``, ``cov_b = G Gᵀ`` and ``Gᵀ F = U S Vᵀ``, the optimal plan pairs ``F V z`` with
``G U z`` for a standard normal z. No product of covariances is formed, since that would square the
condition number.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, svdvals

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import LONGEST, as_floats, as_vector
from geomot.discrete.clouds import as_cloud

SINGLE_PRECISION = 1e-6  # How far from symmetric and semidefinite a covariance may be.
NEGLIGIBLE = 1e-12  # Of a variance or a squared cosine: what rounding may have left of zero.
GRADED = 1e-6  # Below this ratio of singular values, the usual SVD keeps under ten digits of them.


@dataclass(frozen=True, eq=False)
class GaussianMap(Immutable):
    """The optimal plan between two Gaussians. Call it on points to map them.

    Attributes
    ----------
    distance : float
        W2.
    bures : float
        The part of W2 that comes from the covariances.
    matrix, offset : ndarray, shapes (d, d) and (d,)
        On average, x goes to ``x @ matrix + offset``.
    conditional_cov : ndarray, shape (d, d)
        The covariance about that average. It is zero, and the plan a map, unless a singular
        `cov_a` has too few directions to fill `cov_b`.
    """

    distance: float
    bures: float
    matrix: Floats
    offset: Floats
    conditional_cov: Floats = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """Return where some points go.

        Parameters
        ----------
        points : array_like, shape (k, d)

        Returns
        -------
        ndarray, shape (k, d)
        """
        if self.conditional_cov.any():
            raise ValueError(
                "cov_a is singular, and the optimal plan splits each of its points; "
                "draw their images round points @ matrix + offset, with conditional_cov"
            )
        return as_cloud("points", points, len(self.offset)) @ self.matrix + self.offset


@honours_workers
def gaussian_map(
    mean_a: ArrayLike,
    cov_a: ArrayLike,
    mean_b: ArrayLike,
    cov_b: ArrayLike,
    *,
    workers: int | None = None,
) -> GaussianMap:
    """Find the optimal map between two Gaussians, for the squared distance.

    Parameters
    ----------
    mean_a, mean_b : array_like, shape (d,)
    cov_a, cov_b : array_like, shape (d, d)
        Symmetric and positive semidefinite.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    GaussianMap

    References
    ----------
    Bhatia, Jain and Lim (2019), On the Bures-Wasserstein distance between positive definite
    matrices.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.gaussian_map([0], [[1]], [4], [[16]]).distance
    5.0
    """
    dim = max(np.size(mean_a), 1)
    start = as_vector("mean_a", mean_a, dim, limit=LONGEST)
    end = as_vector("mean_b", mean_b, dim, limit=LONGEST)
    first = _factor("cov_a", cov_a, dim)
    second = _factor("cov_b", cov_b, dim)
    left, values, right = _graded_svd(second.T @ first)
    sources = first @ right.T
    targets = second @ left

    rank = min(_shared_rank(first, second), np.count_nonzero(values))
    moves = targets[:, :rank] - sources[:, :rank], sources[:, rank:], targets[:, rank:]
    bures = float(np.linalg.norm(np.concatenate(moves, axis=1)))
    root = targets[:, :rank] / np.sqrt(values[:rank])
    matrix = root @ root.T
    spread = targets[:, rank:] @ targets[:, rank:].T
    return GaussianMap(
        distance=float(np.hypot(np.linalg.norm(end - start), bures)),
        bures=bures,
        matrix=matrix,
        offset=end - start @ matrix,
        conditional_cov=spread * (spread.trace() > NEGLIGIBLE * np.vdot(second, second)),
    )


def _factor(name: str, values: ArrayLike, dim: int) -> Floats:
    """Return the pivoted Cholesky factor of a covariance, with as many columns as its rank."""
    matrix = as_floats(name, values, limit=LONGEST**2)
    if matrix.shape != (dim, dim):
        raise ValueError(f"{name} has shape {matrix.shape}; it must have shape ({dim}, {dim})")
    allowed = SINGLE_PRECISION * abs(matrix).max()
    if abs(matrix - matrix.T).max() > allowed:
        raise ValueError(f"{name} must be symmetric")
    upper, pivots, rank, _ = lapack.dpstrf((matrix + matrix.T) / 2, tol=0)
    if rank < dim and (least := np.linalg.eigvalsh(matrix)[0]) < -allowed * dim**0.5:
        raise ValueError(f"{name} has the eigenvalue {least:.3g}; it must be positive semidefinite")
    upper = np.triu(upper[:rank])
    # Drop a pivot that is rounding relative to its own variance, which is a test free of units.
    # In exact arithmetic a pivot is the largest entry of its row, so drop a far smaller one too.
    diagonal = upper.diagonal()
    is_kept = diagonal**2 > dim * np.finfo(float).eps * matrix.diagonal()[pivots[:rank] - 1]
    is_kept &= 2 * diagonal >= abs(upper).max(axis=1)
    return upper[is_kept].T[np.argsort(pivots)]


def _graded_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, S and Vᵀ. Jacobi's method is slower, but keeps the smallest singular values."""
    if matrix.shape[0] < matrix.shape[1]:
        left, values, right = _graded_svd(matrix.T)
        return right.T, values, left.T
    left, values, right = np.linalg.svd(matrix)
    if not len(values) or values[-1] >= GRADED * values[0]:
        return left, values, right
    # The options ask for row and column pivoting, a square U, and no perturbation.
    values, left, right, scales, _, failed = lapack.dgejsv(matrix, joba=2, jobu=1, jobp=0)
    if failed:
        raise np.linalg.LinAlgError("the singular value decomposition did not converge")
    return left, scales[0] / scales[1] * values, right.T


def _shared_rank(first: Floats, second: Floats) -> int:
    """Return the rank of ``second.T @ first``, from the principal angles between their ranges."""
    ranks = first.shape[1], second.shape[1]
    if max(ranks) == len(first) or min(ranks) == 0:
        return min(ranks)
    cosines = svdvals(np.linalg.qr(second)[0].T @ np.linalg.qr(first)[0])
    return int((cosines**2 > NEGLIGIBLE).sum())
