"""The subspace robust distance of Paty and Cuturi (2019)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.validation import as_count, as_number
from geomot.discrete import solve
from geomot.discrete.clouds import as_pair
from geomot.errors import ConvergenceError
from geomot.variants.convex import cp, minimize

MAX_STEPS = 500
STRIDE = 0.1  # Towards the next view from the best so far. Whole steps zigzag.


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


def subspace_robust(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    k: int,
    tol: float = 1e-3,
) -> RobustDistance:
    """Maximise W2 over the views P of trace `k` with 0 ≤ P ≤ I, to a relative gap of `tol`.

    Each step solves exact transport in one view, and then finds the view that is worst for every
    mixture of the plans so far. See `geomot.discrete.solve` for the samples.

    Examples
    --------
    >>> import geomot as gm
    >>> round(gm.variants.subspace_robust([[0, 0]], [[3, 4]], k=1).distance, 6)
    5.0
    """
    sources, targets, first, second = as_pair(x, y, a, b)
    dim, tol = sources.shape[1], as_number("tol", tol, above=1e-9, at_most=1)
    if as_count("k", k) > dim:
        raise ValueError(f"k is {k}; it must be at most the dimension, {dim}")
    plans, moments, lower = [], [], 0.0
    view = best = np.eye(dim) * k / dim
    for _ in range(MAX_STEPS):
        gains, axes = np.linalg.eigh(view)
        gains = gains.clip(0, 1)
        root = axes * np.sqrt(gains * min(k / gains.sum(), 1))
        found = solve(sources @ root, targets @ root, first, second)
        pairs = sparse.coo_array(found.plan)
        moves = sources[pairs.row] - targets[pairs.col]
        plans.append(found.plan)
        moments.append(moves.T @ (pairs.data[:, None] * moves))
        if found.cost > lower:
            lower, best = found.cost, view
        worst, mixture = _worst_view(np.array(moments), k)
        view = best + STRIDE * (worst - best)
        spreads, axes = np.linalg.eigh(np.tensordot(mixture, moments, 1))
        if converged := lower >= (1 - tol) ** 2 * spreads[-k:].sum():
            break
    plan = sum(share * each for share, each in zip(mixture, plans, strict=True))
    result = RobustDistance(
        float(spreads[-k:].sum()) ** 0.5, lower**0.5, axes[:, ::-1][:, :k], plan
    )
    if not converged:
        raise ConvergenceError(f"the bounds did not meet; raise tol={tol:g}", result)
    return result


def _worst_view(moments: Floats, k: int) -> tuple[Floats, Floats]:
    """Return the view, and the mixture of plans that is best against it."""
    dim = moments.shape[1]
    view, least = cp.Variable((dim, dim), PSD=True), cp.Variable()
    cuts = (
        moments.reshape(len(moments), -1) / (np.trace(moments[0]) or 1) @ cp.vec(view, order="C")
        >= least
    )
    minimize(-least, [cuts, np.eye(dim) - view >> 0, cp.trace(view) == k])
    mixture = cuts.dual_value.clip(0)
    return view.value, mixture / mixture.sum()
