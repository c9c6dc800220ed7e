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
PROXIMAL_STEP = 2  # The proximal step, relative to the norm of the first projection.
SERIOUS_STEP = 0.1  # The part of its predicted gain that a step needs to move the centre.
UNUSED = 1e-12  # A plan with a smaller part in the mixture is dropped.
INNER_TOL = 1e-7  # Of a proximal step, relative to `tol`. Looser ones stall the upper bound.
LEAST_TOL = 1e-9  # The duality gap of each exact plan.


@dataclass(frozen=True, eq=False)
class RobustDistance(Immutable):
    """W2 after the projection under which two samples differ most.

    Attributes
    ----------
    distance : float
        The root mean square move of `plan` within `subspace`. No other subspace gives more.
    lower_bound : float
        W2 under the best relaxed projection that was tried.
    subspace : ndarray, shape (d, k)
        Orthonormal columns.
    plan : sparse array
    """

    distance: float
    lower_bound: float
    subspace: Floats = field(repr=False)
    plan: sparse.csr_array = field(repr=False)


class _Cut(NamedTuple):
    """A plan, and the second moments of its moves. Their product with P is its cost under P."""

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
    """Maximise W2 over relaxed projections: the matrices P of trace `k` with 0 ≤ P ≤ I.

    Each step solves exact transport for one P, and a proximal bundle method chooses the next.
    The best P bounds the distance from below, and a mixture of the plans from above.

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
    tol = as_number("tol", tol, above=LEAST_TOL, at_most=1)
    if as_count("k", k) > dim:
        raise ValueError(f"k is {k}; it must be at most the dimension, {dim}")

    def exact_plan(projection: Floats) -> _Cut:
        eigenvalues, axes = np.linalg.eigh(projection)
        root = axes * np.sqrt(eigenvalues.clip(0))
        # No shift of a sample changes the plan, and centred ones round the least.
        projected = [(z - m @ z) @ root for z, m in ((sources, first), (targets, second))]
        plan = sparse.csr_array(solve(projected[0], projected[1], first, second).plan)
        pairs = plan.tocoo()
        moves = sources[pairs.row] - targets[pairs.col]
        return _Cut(plan, moves.T @ (pairs.data[:, None] * moves))

    centre = np.eye(dim) * k / dim
    cuts = [exact_plan(centre)]
    at_centre = inner(centre, cuts[0].moments)
    lower = at_centre
    step_size = PROXIMAL_STEP * np.linalg.norm(centre) / (np.linalg.norm(cuts[0].moments) or 1)
    mixture = np.ones(1)
    for _ in range(MAX_STEPS):
        moments = np.array([cut.moments for cut in cuts])
        projection, mixture = _proximal_step(centre, step_size * moments, k, mixture, tol)
        variances, axes = np.linalg.eigh(np.tensordot(mixture, moments, 1))
        upper = float(variances[-k:].sum())
        if converged := lower >= (1 - tol) ** 2 * upper:
            break
        predicted = min(inner(projection, each) for each in moments) - at_centre
        cuts = [*compress(cuts, mixture > UNUSED), exact_plan(projection)]
        mixture = np.r_[mixture[mixture > UNUSED], 0]
        value = inner(projection, cuts[-1].moments)
        lower = max(lower, value)
        if value - at_centre >= SERIOUS_STEP * predicted:
            centre = projection
            at_centre = value
    result = RobustDistance(
        distance=upper**0.5,
        lower_bound=max(lower, 0) ** 0.5,
        subspace=axes[:, ::-1][:, :k],
        plan=sum(weight * cut.plan for weight, cut in zip(mixture, cuts, strict=True)),
    )
    if not converged:
        raise ConvergenceError(f"the bounds did not meet; raise tol={tol:g}", result)
    return result


def _proximal_step(
    centre: Floats, moments: Floats, k: int, start: Floats, tol: float
) -> tuple[Floats, Floats]:
    """Maximise the least cost of the plans, less half the squared distance from `centre`.

    Return that projection, and the mixture of plans that solves the dual. Any mixture gives true
    bounds.
    """
    rows = moments.reshape(len(moments), -1)
    # Only differences between plans count on the simplex, and their size sets the curvature.
    scale = ((rows - start @ rows) ** 2).sum(axis=1).max() or 1.0
    base = start @ rows @ centre.ravel()

    def projection_for(mixture: Floats) -> Floats:
        return _onto_fantope(centre + (mixture @ rows).reshape(centre.shape), k)

    def dual(mixture: Floats) -> tuple[float, Floats]:
        projection = projection_for(mixture)
        costs = rows @ projection.ravel()
        value = mixture @ costs - inner(projection - centre, projection - centre) / 2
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
    return projection_for(mixture), mixture


def _onto_fantope(matrix: Floats, k: int) -> Floats:
    """Project onto the Fantope: shift the eigenvalues so that, clipped to [0, 1], they sum to k."""
    values, axes = np.linalg.eigh(matrix)
    values -= values[-k]
    kinks = np.sort(np.r_[values, values - 1])[::-1]
    traces = (values - kinks[:, None]).clip(0, 1).sum(axis=1)
    return (axes * (values - np.interp(k, traces, kinks)).clip(0, 1)) @ axes.T
