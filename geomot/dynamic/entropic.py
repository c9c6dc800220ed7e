"""Static barycenters on a cost matrix, with entropic smoothing, and their coordinates."""

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.resources import honours_workers
from geomot._base.validation import as_floats, as_number, as_shares, check_not_negative
from geomot.dynamic.bregman import barycenter_of
from geomot.dynamic.regression import Regression
from geomot.dynamic.results import Coordinates
from geomot.errors import ConvergenceError

LEAST_REG = 1e-12  # Relative to the largest cost, so that costs / reg keeps a few decimals.


@honours_workers
def entropic_barycenter(
    costs: ArrayLike,
    references: ArrayLike,
    coordinates: ArrayLike | None = None,
    *,
    reg: float,
    workers: int | None = None,
) -> Floats:
    """Return the entropic barycenter of references, with all totals scaled to 1.

    It minimises the weighted mean over references of ``Σ plan * (costs + reg * log(plan))``, where
    each plan takes its reference to the barycenter. The entropy blurs it: the barycenter of one
    unit mass is a row of ``exp(-costs / reg)``.

    Parameters
    ----------
    costs : array_like, shape (n, n)
        From node `i` of a reference to node `j` of the barycenter. They need not be symmetric.
    references : array_like, shape (k, n)
        Masses. Zeros are allowed.
    coordinates : array_like, shape (k,), optional
        Relative weights; equal by default.
    reg : float
        The weight of the entropy, in the units of `costs`, and above 1e-12 of the largest.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    ndarray, shape (n,)
        The exact barycenter of references that are off by at most 1e-10 in total.

    References
    ----------
    Benamou, Carlier, Cuturi, Nenna and Peyré (2015), Iterative Bregman projections for regularized
    transportation problems.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.dynamic.entropic_barycenter([[0, 1], [1, 0]], [[1, 0], [0, 1]], reg=0.1)
    array([0.5, 0.5])
    """
    matrix, rows = _checked(costs, references, reg)
    found = barycenter_of(matrix, rows, as_shares(coordinates, len(rows), "coordinates"))
    return found.masses / found.masses.sum()


@honours_workers
def entropic_coordinates(
    costs: ArrayLike,
    references: ArrayLike,
    measure: ArrayLike,
    *,
    reg: float,
    workers: int | None = None,
) -> Coordinates:
    """Find the weights whose `entropic_barycenter` is nearest to `measure`, in least squares.

    The search starts from the weights that best cancel the potentials of the plans to `measure`,
    which are exact if it is a barycenter. Otherwise quasi-Newton steps lead to a local minimum.

    Parameters
    ----------
    costs, references, reg
        As for `entropic_barycenter`.
    measure : array_like, shape (n,)
        Masses, which are scaled to a total of 1.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Coordinates
        Its `residual` is the Euclidean distance from their barycenter to `measure`.

    References
    ----------
    Bonneel, Peyré and Cuturi (2016), Wasserstein barycentric coordinates: histogram regression
    using optimal transport.

    Examples
    --------
    >>> import geomot as gm
    >>> costs, ends = [[0, 1], [1, 0]], [[1, 0], [0, 1]]
    >>> gm.dynamic.entropic_coordinates(costs, ends, [1, 1], reg=1).coordinates.round(3)
    array([0.5, 0.5])
    """
    matrix, rows = _checked(costs, references, reg)
    result = Regression(matrix, rows, as_shares(measure, len(matrix), "measure")).solve()
    if not result.converged:
        raise ConvergenceError("the coordinates did not converge; raise reg", result)
    return result


def _checked(costs: ArrayLike, references: ArrayLike, reg: float) -> tuple[Floats, Floats]:
    """Return the costs in units of `reg`, less the least of each row, and references of mass 1."""
    matrix = check_not_negative("costs", as_floats("costs", costs))
    rows = as_floats("references", references)
    if rows.ndim != 2 or not rows.size or matrix.shape != rows.shape[1:] * 2:
        raise ValueError(
            f"costs has shape {matrix.shape} and references {rows.shape}; "
            "they must be (n, n) and (k, n)"
        )
    masses = [as_shares(row, len(row), f"references[{k}]") for k, row in enumerate(rows)]
    unit = as_number("reg", reg, above=LEAST_REG * matrix.max())
    return (matrix - matrix.min(axis=1, keepdims=True)) / unit, np.array(masses)
