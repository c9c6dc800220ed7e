"""The subspace robust distance of Paty and Cuturi (2019)."""

from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import LinearConstraint, minimize

from geomot._base.arrays import Floats, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import honours_workers
from geomot._base.validation import as_count, as_number
from geomot.discrete import solve
from geomot.discrete.clouds import as_pair
from geomot.errors import ConvergenceError

MAX_STEPS = 1000
STRIDE = 2  # The proximal step, relative to the length of the first view.
SERIOUS = 0.1  # The part of its promised gain that a step must deliver to move the centre.
UNUSED = 1e-12  # A plan with a smaller part in the mixture is dropped.
INNER_TOL = 1e-7  # Of a proximal step, relative to `tol`. Looser ones stall the upper bound.


@dataclass(frozen=True, eq=False)
class RobustDistance(Immutable):
    """W2 in the view in which two samples differ most.

    Attributes
    ----------
    distance : float
        That `plan` moves mass within `subspace`, which is more than within any other.
    lower_bound : float
        W2 in the best view that was tried.
    subspace : ndarray, shape (d, k)
        Orthonormal columns.
    plan : sparse array
    """

    distance: float
    lower_bound: float
    subspace: Floats = field(repr=False)
    plan: sparse.csr_array = field(repr=False)


class _Cut(NamedTuple):
    """A plan, and the second moments of its moves, whose product with a view is its cost there."""

    plan: sparse.csr_array
    moments: Floats


@honours_workers
def subspace_robust(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    k: int,
    tol: float = 1e-3,
    workers: int | None = None,
) -> RobustDistance:
    """Maximise W2 over the views P of trace `k` with 0 ≤ P ≤ I, to a relative gap of `tol`.

    Each step solves exact transport in one view, and a proximal bundle method chooses the next.
    The best view bounds the distance from below, and a mixture of the plans from above.

    Parameters
    ----------
    x, y, a, b : array_like
        The samples, as for `geomot.discrete.solve`.
    k : int
        The dimension of the subspace.
    tol : float
        The relative gap between `distance` and `lower_bound`.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    RobustDistance

    References
    ----------
    Paty and Cuturi (2019), Subspace robust Wasserstein distances.

    Examples
    --------
    >>> import geomot as gm
    >>> round(gm.variants.subspace_robust([[0, 0]], [[3, 4]], k=1).distance, 6)
    5.0
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    dim = sources.shape[1]
    tol = as_number("tol", tol, above=1e-9, at_most=1)
    if as_count("k", k) > dim:
        raise ValueError(f"k is {k}; it must be at most the dimension, {dim}")

    def exact_plan(view: Floats) -> _Cut:
        gains, axes = np.linalg.eigh(view)
        root = axes * np.sqrt(gains.clip(0))
        # No shift of a sample changes the plan, and centred ones round the least.
        seen = [(z - m @ z) @ root for z, m in ((sources, first), (targets, second))]
        plan = sparse.csr_array(solve(seen[0], seen[1], first, second).plan)
        pairs = plan.tocoo()
        moves = sources[pairs.row] - targets[pairs.col]
        return _Cut(plan, moves.T @ (pairs.data[:, None] * moves))

    centre = np.eye(dim) * k / dim
    cuts = [exact_plan(centre)]
    lower = at_centre = inner(centre, cuts[0].moments)
    stride = STRIDE * np.linalg.norm(centre) / (np.linalg.norm(cuts[0].moments) or 1)
    mixture = np.ones(1)
    for _ in range(MAX_STEPS):
        moments = np.array([cut.moments for cut in cuts])
        view, mixture = _proximal_step(centre, stride * moments, k, mixture, tol)
        spreads, axes = np.linalg.eigh(np.tensordot(mixture, moments, 1))
        upper = float(spreads[-k:].sum())
        if converged := lower >= (1 - tol) ** 2 * upper:
            break
        promised = min(inner(view, each) for each in moments) - at_centre
        cuts = [*compress(cuts, mixture > UNUSED), exact_plan(view)]
        mixture = np.r_[mixture[mixture > UNUSED], 0]
        value = inner(view, cuts[-1].moments)
        lower = max(lower, value)
        if value - at_centre >= SERIOUS * promised:
            centre = view
            at_centre = value
    result = RobustDistance(
        distance=upper**0.5,
        lower_bound=max(lower, 0) ** 0.5,
        subspace=axes[:, ::-1][:, :k],
        plan=sum(share * cut.plan for share, cut in zip(mixture, cuts, strict=True)),
    )
    if not converged:
        raise ConvergenceError(f"the bounds did not meet; raise tol={tol:g}", result)
    return result


def _proximal_step(
    centre: Floats, moments: Floats, k: int, start: Floats, tol: float
) -> tuple[Floats, Floats]:
    """Maximise the least cost of the plans, less half the squared distance from `centre`.

    Return the view, and the mixture of plans that solves the dual. Any mixture gives true bounds.
    """
    rows = moments.reshape(len(moments), -1)
    # Only differences between plans count on the simplex, and their size sets the curvature.
    scale = ((rows - start @ rows) ** 2).sum(axis=1).max() or 1.0
    base = start @ rows @ centre.ravel()

    def view_for(mixture: Floats) -> Floats:
        return _nearest_view(centre + (mixture @ rows).reshape(centre.shape), k)

    def dual(mixture: Floats) -> tuple[float, Floats]:
        view = view_for(mixture)
        costs = rows @ view.ravel()
        value = mixture @ costs - inner(view - centre, view - centre) / 2
        return (value - base * mixture.sum()) / scale, (costs - base) / scale

    found = minimize(
        dual,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(start),
        constraints=LinearConstraint(np.ones(len(start)), 1, 1),
        options={"ftol": INNER_TOL * tol},
    )
    mixture = found.x.clip(0) / found.x.clip(0).sum()
    return view_for(mixture), mixture


def _nearest_view(matrix: Floats, k: int) -> Floats:
    """Project onto the Fantope: shift the eigenvalues so that, clipped to [0, 1], they sum to k."""
    values, axes = np.linalg.eigh(matrix)
    values -= values[-k]
    kinks = np.sort(np.r_[values, values - 1])[::-1]
    traces = (values - kinks[:, None]).clip(0, 1).sum(axis=1)
    return (axes * (values - np.interp(k, traces, kinks)).clip(0, 1)) @ axes.T
