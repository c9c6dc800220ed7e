"""Exact and entropic plans between two samples."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, inner, row_dots
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import as_floats, as_number, as_shares, as_vector
from geomot.discrete.candidates import exact_plan, line_plan
from geomot.discrete.clouds import as_pair, distances
from geomot.discrete.sinkhorn import entropic_potentials, soft_minimum
from geomot.errors import ConvergenceError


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
    x, y : ndarray, or None for a cost matrix
    converged : bool
    """

    cost: float
    gap: float
    dual_value: float = field(repr=False)
    plan: sparse.csr_array | Floats = field(repr=False)
    potentials: tuple[Floats, Floats] = field(repr=False)
    x: Floats | None = field(repr=False)
    y: Floats | None = field(repr=False)
    converged: bool

    def interpolate(self, t: float) -> tuple[Floats, Floats]:
        """Return the points and masses at the fraction `t` of the way from `x` to `y`."""
        if self.x is None or self.y is None:
            raise ValueError("the plan has only a cost matrix; interpolation needs points")
        time, pairs = as_number("t", t, or_zero=True, at_most=1), sparse.coo_array(self.plan)
        return (1 - time) * self.x[pairs.row] + time * self.y[pairs.col], pairs.data.copy()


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
        In place of `x` and `y`.
    tol : float
        With `reg`, the total error that the masses at the targets may have.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.solve([0, 1], [4, 3]).cost
    9.0
    """
    power, tol = as_number("p", p, at_most=6), as_number("tol", tol)
    if x is not None and y is not None and cost_matrix is None:
        sources, targets, first, second = as_pair(x, y, a, b)
        dim = sources.shape[1]
        if reg is None and (power >= 1 if dim == 1 else power == 2 and dim <= 3):
            return _without_matrix(sources, targets, first, second, power)
        return _on_matrix(
            distances(sources, targets, power), first, second, reg, tol, sources, targets
        )
    if x is not None or y is not None or cost_matrix is None:
        raise ValueError("give either x and y, or cost_matrix")
    costs = as_costs(cost_matrix)
    masses = as_shares(a, len(costs), "a"), as_shares(b, costs.shape[1], "b")
    return _on_matrix(costs, *masses, reg, tol, None, None)


def sinkhorn_divergence(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    reg: float,
    p: float = 2,
) -> float:
    """Return the entropic objective less half that of each sample with itself. See `solve`.

    Examples
    --------
    >>> import geomot as gm
    >>> round(gm.discrete.sinkhorn_divergence([0, 1], [3, 4], reg=5), 6)
    9.0
    """
    pairs = (x, y, a, b), (x, x, a, a), (y, y, b, b)
    across, first, second = (solve(*pair, reg=reg, p=p).dual_value for pair in pairs)
    return max(across - (first + second) / 2, 0.0)


def c_transform(
    potential: ArrayLike,
    cost_matrix: ArrayLike,
    b: ArrayLike | None = None,
    *,
    reg: float | None = None,
) -> Floats:
    """Return the best potential on the rows, for one on the columns, which have masses `b`.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.discrete.c_transform([0, 3], [[1, 2], [0, 5]])
    array([-1.,  0.])
    """
    costs = as_costs(cost_matrix)
    reduced = costs - as_vector("potential", potential, costs.shape[1])
    if reg is None:
        return reduced.min(axis=1)
    return soft_minimum(reduced, as_shares(b, costs.shape[1], "b"), as_number("reg", reg))[0]


def as_costs(cost_matrix: ArrayLike) -> Floats:
    """Return a checked matrix."""
    costs = as_floats("cost_matrix", cost_matrix)
    if costs.ndim != 2 or not costs.size:
        raise ValueError(f"cost_matrix has shape {costs.shape}; it must have shape (n, m)")
    check_size("cost_matrix", costs.size, 60)
    return costs


def _without_matrix(x: Floats, y: Floats, a: Floats, b: Floats, power: float) -> Plan:
    found = line_plan(x, y, a, b, power) if x.shape[1] == 1 else exact_plan(x, y, a, b)
    rows, columns, amounts, f, g = found
    masses, moves = amounts / amounts.sum(), x[rows] - y[columns]
    cost, dual = inner(masses, row_dots(moves, moves) ** (power / 2)), inner(a, f) + inner(b, g)
    plan = sparse.csr_array((masses, (rows, columns)), shape=(len(x), len(y)))
    return Plan(cost, max(cost - dual, 0.0), dual, plan, (f, g), x, y, True)


def _on_matrix(
    costs: Floats,
    a: Floats,
    b: Floats,
    reg: float | None,
    tol: float,
    x: Floats | None,
    y: Floats | None,
) -> Plan:
    if reg is None:
        from ot import emd

        # POT's tolerances are absolute.
        scale = np.ptp(costs) or 1.0
        dense, log = emd(a, b, (costs - costs.min()) / scale, numItermax=2**62, log=True)
        f = (costs - scale * log["v"]).min(axis=1)
        g, cost = (costs.T - f).min(axis=1), inner(dense, costs)
        dual = inner(a, f) + inner(b, g)
        return Plan(cost, max(cost - dual, 0.0), dual, sparse.csr_array(dense), (f, g), x, y, True)

    f, g, plan = entropic_potentials(costs, a, b, as_number("reg", reg), tol)
    excess = plan.sum(axis=0) - b
    error, dual = float(abs(excess).sum()), inner(a, f) + inner(b, g)
    result = Plan(inner(plan, costs), abs(inner(excess, g)), dual, plan, (f, g), x, y, error <= tol)
    if not result.converged:
        raise ConvergenceError(
            f"the masses are off by {error:.2g}; raise tol={tol:g} or reg", result
        )
    return result
