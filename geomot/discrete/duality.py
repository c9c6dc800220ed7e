"""What follows from Kantorovich's dual problem: c-transforms and the Sinkhorn divergence."""

from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.resources import honours_workers
from geomot._base.validation import as_number, as_shares, as_vector
from geomot.discrete.plans import as_costs, solve
from geomot.discrete.sinkhorn import soft_c_transform


@honours_workers
def sinkhorn_divergence(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    reg: float,
    p: float = 2,
    workers: int | None = None,
) -> float:
    """Return the entropic objective less half that of each sample with itself.

    Parameters
    ----------
    x, y, a, b, reg, p
        As in `solve`.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    float
        It is zero or more for `p` up to 2, and can be negative for higher powers.

    References
    ----------
    Feydy, Séjourné, Vialard, Amari, Trouvé and Peyré (2019), Interpolating between optimal
    transport and MMD using Sinkhorn divergences.

    Examples
    --------
    >>> import geomot as gm
    >>> round(gm.discrete.sinkhorn_divergence([0, 1], [3, 4], reg=5), 6)
    9.0
    """
    across = solve(x, y, a, b, reg=reg, p=p).dual_value
    within_x = solve(x, x, a, a, reg=reg, p=p).dual_value
    within_y = solve(y, y, b, b, reg=reg, p=p).dual_value
    divergence = across - (within_x + within_y) / 2
    return max(divergence, 0.0) if p <= 2 else divergence


@honours_workers
def c_transform(
    potential: ArrayLike,
    cost_matrix: ArrayLike,
    b: ArrayLike | None = None,
    *,
    reg: float | None = None,
    workers: int | None = None,
) -> Floats:
    """Return the best potential on the rows, for one on the columns.

    Parameters
    ----------
    potential : array_like, shape (m,)
    cost_matrix : array_like, shape (n, m)
        An entry of ``inf`` forbids its pair.
    b : array_like, shape (m,), optional
        Relative masses of the columns, which count only with `reg`; equal by default.
    reg : float, optional
        Take the soft minimum ``-reg * log(exp((potential - cost_matrix) / reg) @ b)``.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    ndarray, shape (n,)
        The minimum of ``cost_matrix - potential`` along each row.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.c_transform([0, 3], [[1, 2], [0, 5]])
    array([-1.,  0.])
    """
    costs = as_costs(cost_matrix, allow_inf=True)
    reduced = costs - as_vector("potential", potential, costs.shape[1])
    masses = as_shares(b, costs.shape[1], "b")
    if reg is None:
        return reduced.min(axis=1)
    return soft_c_transform(reduced, masses, as_number("reg", reg))
