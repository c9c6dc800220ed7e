"""Exact and entropic plans between two samples."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, frozen, group_sums, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_floats, as_number, as_numbers, as_shares, refuse_entries
from geomot.discrete.candidates import candidate_plan
from geomot.discrete.clouds import BYTES_PER_PAIR, as_pair, distances
from geomot.discrete.dense import dense_plan
from geomot.discrete.exact import Solution
from geomot.discrete.line import line_plan
from geomot.discrete.sinkhorn import entropic_plan, soft_c_transform
from geomot.errors import ConvergenceError

LIGHT = 1e-6  # The simplex's rounding would show in the first twelve digits of a smaller mass.
FAR_APART = 1000  # In widths of a cloud; the costs of all pairs then share their first digits.
LARGEST_POWER = 6  # Keeps the cost of the longest accepted distance finite.


@dataclass(frozen=True, eq=False)
class Plan(Immutable):
    """How much mass goes from each source to each target, with totals of 1.

    Attributes
    ----------
    cost : float
        Of the plan, without its entropy.
    gap : float
        The plan's objective less `dual_value`.
    dual_value : float
        ``a @ f + b @ g``: a lower bound on the objective, entropy included.
    plan : sparse array if exact, or ndarray, shape (n, m)
    potentials : (f, g)
        The Kantorovich potentials, of shapes (n,) and (m,).
    x, y : ndarray, or None for a cost matrix
    converged : bool
        Whether `gap` is within 1e-9 of the cost, or with `reg` whether the masses meet `tol`.
    """

    cost: float
    gap: float
    dual_value: float = field(repr=False)
    plan: sparse.csr_array | Floats = field(repr=False)
    potentials: tuple[Floats, Floats] = field(repr=False)
    x: Floats | None = field(repr=False)
    y: Floats | None = field(repr=False)
    converged: bool

    def __post_init__(self) -> None:
        self._set(**self.__dict__ | {"potentials": tuple(map(frozen, self.potentials))})

    def interpolate(self, t: float) -> tuple[Floats, Floats]:
        """Return the points and masses at the fraction `t` of the way from `x` to `y`.

        Parameters
        ----------
        t : float

        Returns
        -------
        points : ndarray, shape (k, d)
        masses : ndarray, shape (k,)
            One for each pair that carries mass.
        """
        if self.x is None or self.y is None:
            raise ValueError("the plan has only a cost matrix; interpolation needs points")
        time = as_number("t", t, or_zero=True, at_most=1)
        pairs = sparse.coo_array(self.plan)
        return (1 - time) * self.x[pairs.row] + time * self.y[pairs.col], pairs.data.copy()


@honours_workers
def solve(
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    reg: float | None = None,
    p: float = 2,
    cost_matrix: ArrayLike | None = None,
    tol: float = 1e-8,
    workers: int | None = None,
) -> Plan:
    """Find the cheapest plan from one sample to another.

    Parameters
    ----------
    x, y : array_like, shapes (n, d) and (m, d)
    a, b : array_like, optional
        Relative masses; equal by default.
    reg : float, optional
        Add this multiple of the plan's relative entropy to ``outer(a, b)``. By default it is exact.
    p : float
        The cost is this power of the distance. Without `reg`, no dense matrix is formed for 2 in
        up to three dimensions, or for any power from 1 on a line.
    cost_matrix : array_like, shape (n, m), optional
        In place of `x` and `y`. An entry of ``inf`` forbids its pair.
    tol : float
        With `reg`, the total error that the masses at the targets may have.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Plan

    Raises
    ------
    ValueError
        If every plan needs a forbidden pair.
    ConvergenceError
        If the duality gap stays open, or with `reg` if the masses miss `tol`.

    References
    ----------
    B. Schmitzer, "Stabilized sparse scaling algorithms for entropy regularized transport problems",
    SIAM Journal on Scientific Computing 41 (2019).

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.solve([0, 1], [4, 3]).cost
    9.0
    """
    power = as_number("p", p, at_most=LARGEST_POWER)
    tol = as_number("tol", tol)
    reg = None if reg is None else as_number("reg", reg)
    if x is not None and y is not None and cost_matrix is None:
        found = _on_points(*as_pair(x, y, a, b), power, reg, tol)
    elif x is None and y is None and cost_matrix is not None:
        costs = as_costs(cost_matrix, allow_inf=True)
        masses = as_shares(a, len(costs), "a"), as_shares(b, costs.shape[1], "b")
        found = _on_matrix(costs, *masses, reg, tol)
    else:
        raise ValueError("give either x and y, or cost_matrix")
    if found.converged:
        return found
    if reg is None:
        raise ConvergenceError(
            f"the duality gap stays at {found.gap:.2g}; rescale the costs", found
        )
    raise ConvergenceError(f"the masses are off by more than tol={tol:g}; raise tol or reg", found)


def as_costs(cost_matrix: ArrayLike, *, allow_inf: bool = False) -> Floats:
    """Return a checked matrix."""
    numbers = as_numbers("cost_matrix", cost_matrix)
    if numbers.ndim != 2 or not numbers.size:
        raise ValueError(f"cost_matrix has shape {numbers.shape}; it must have shape (n, m)")
    check_size("cost_matrix", numbers.size, BYTES_PER_PAIR)
    if not allow_inf or np.isfinite(numbers).all():
        return as_floats("cost_matrix", numbers)
    remedy = "a cost must be finite, or inf to forbid its pair"
    refuse_entries("cost_matrix", numbers, ~(numbers > -np.inf), remedy)
    forbidden = numbers == np.inf
    return np.where(forbidden, np.inf, as_floats("cost_matrix", np.where(forbidden, 0, numbers)))


def _on_points(
    x: Floats, y: Floats, a: Floats, b: Floats, power: float, reg: float | None, tol: float
) -> Plan:
    dim = x.shape[1]
    if reg is None and dim == 1 and power >= 1:
        return _from_solution(line_plan(x[:, 0], y[:, 0], a, b, power), a, b, x, y)
    if power == 2 and _are_far_apart(x, y):
        return _after_centring(x, y, a, b, reg, tol)
    if reg is None and dim <= 3 and power == 2:
        found = candidate_plan(x, y, a, b)
        if found.is_optimal():
            return _from_solution(found, a, b, x, y)
    return replace(_on_matrix(distances(x, y, power), a, b, reg, tol), x=x, y=y)


def _are_far_apart(x: Floats, y: Floats) -> bool:
    allowed_width = abs(x[0] - y[0]).max() / FAR_APART
    return all(abs(each - each[0]).max() < allowed_width for each in (x[-1:], x, y))


def _after_centring(
    x: Floats, y: Floats, a: Floats, b: Floats, reg: float | None, tol: float
) -> Plan:
    """Moving a cloud adds a term in i and one in j to the squared distance, and keeps the plan."""
    near_x = x - x[0]
    near_y = y - y[0]
    found = _on_points(near_x, near_y, a, b, power=2, reg=reg, tol=tol)
    shift = y[0] - x[0]
    df = (shift / 2 - 2 * near_x) @ shift
    dg = (shift / 2 + 2 * near_y) @ shift
    added = inner(a, df) + inner(b, dg)
    return replace(
        found,
        cost=found.cost + added,
        dual_value=found.dual_value + added,
        potentials=(found.potentials[0] + df, found.potentials[1] + dg),
        x=x,
        y=y,
    )


def _on_matrix(costs: Floats, a: Floats, b: Floats, reg: float | None, tol: float) -> Plan:
    if not (a.all() and b.all()):
        return _with_empty_points(costs, a, b, reg, tol)
    if reg is None:
        return _from_solution(dense_plan(costs, a, b), a, b, x=None, y=None)
    plan, f, g = entropic_plan(costs, a, b, reg, tol)
    excess = plan.sum(axis=0) - b
    return Plan(
        cost=inner(plan, costs if costs.max() < np.inf else np.where(plan > 0, costs, 0)),
        gap=abs(inner(excess, g)),
        dual_value=inner(a, f) + inner(b, g),
        plan=plan,
        potentials=(f, g),
        x=None,
        y=None,
        converged=bool(abs(excess).sum() <= tol),
    )


def _with_empty_points(costs: Floats, a: Floats, b: Floats, reg: float | None, tol: float) -> Plan:
    """Solve among the points with mass, and extend the potentials by c-transforms."""
    block = np.ix_(a > 0, b > 0)
    found = _on_matrix(costs[block], a[a > 0], b[b > 0], reg, tol)
    f = np.zeros(len(a))
    g = np.zeros(len(b))
    f[a > 0], g[b > 0] = found.potentials

    def transform(reduced: Floats, masses: Floats) -> Floats:
        least = reduced.min(axis=1) if reg is None else soft_c_transform(reduced, masses, reg)
        return np.where(least < np.inf, least, 0)

    f[a == 0] = transform(costs[np.ix_(a == 0, b > 0)] - g[b > 0], b[b > 0])
    g[b == 0] = transform(costs.T[b == 0] - f, a)
    plan = np.zeros(costs.shape)
    plan[block] = found.plan.toarray() if reg is None else found.plan  # type: ignore[union-attr]
    return replace(found, plan=sparse.csr_array(plan) if reg is None else plan, potentials=(f, g))


def _from_solution(
    found: Solution, a: Floats, b: Floats, x: Floats | None, y: Floats | None
) -> Plan:
    rows = found.rows
    columns = found.columns
    masses = found.masses
    for own, ends, other in ((a, rows, b[columns]), (b, columns, a[rows])):
        if own.min() < LIGHT:
            # Give a light point its own mass back, at the expense of the heavier ends of its pairs.
            light = (own[ends] < LIGHT) & (own[ends] <= other) & (masses > 0)
            masses = masses.copy()
            masses[light] *= own[ends[light]] / group_sums(ends, masses)[ends[light]]
    plan = sparse.csr_array((masses, (rows, columns)), shape=(len(a), len(b)))
    if not masses.all():
        plan.eliminate_zeros()
    cost = inner(masses, found.costs)
    return Plan(
        cost=cost,
        gap=found.gap,
        dual_value=cost - found.gap,
        plan=plan,
        potentials=(found.f, found.g),
        x=x,
        y=y,
        converged=found.is_optimal(),
    )
