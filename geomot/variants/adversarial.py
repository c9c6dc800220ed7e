"""Regularised transport as exact transport against an adversary's cost (Paty and Cuturi, 2020)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import xlogy

from geomot._base.arrays import Floats, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_choice, as_number, as_shares
from geomot.discrete import solve
from geomot.discrete.plans import as_costs
from geomot.errors import ConvergenceError
from geomot.variants.convex import ACCEPTED_GAP, cp, minimize

LEAST_SCALE = 1e-8  # Of the identity's terms, in units of `reg`. Below it they are rounding.
LARGEST_EXPONENT = 700  # exp overflows just above 709.
BYTES_PER_PAIR = 2000  # In the quadratic program.
QUADRATIC_TOL = 1e-12  # Far below the gap that is accepted, since the solver often stops short.


@dataclass(frozen=True, eq=False)
class Adversary(Immutable):
    """The two sides of the identity, which agree, and the arguments that attain them.

    Attributes
    ----------
    value : float
        The cost of `plan`, with its regulariser.
    adversarial_value : float
        The exact transport cost for `cost_matrix`, less the adversary's penalty.
    cost_matrix, plan : ndarray, shape (n, m)
    """

    value: float
    adversarial_value: float
    cost_matrix: Floats = field(repr=False)
    plan: Floats = field(repr=False)


@honours_workers
def adversarial_cost(
    cost_matrix: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    reg: float,
    kind: str = "entropic",
    workers: int | None = None,
) -> Adversary:
    """Find the ground cost for which the regularised plan is an exact one.

    Parameters
    ----------
    cost_matrix, a, b : array_like
        As for `geomot.discrete.solve`.
    reg : float
        The weight of the regulariser.
    kind : {"entropic", "quadratic"}
        The plan's relative entropy to ``outer(a, b)``, or half its sum of squares.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Adversary

    References
    ----------
    Paty and Cuturi (2020), Regularized optimal transport is ground cost adversarial.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.variants.adversarial_cost([[0, 9], [9, 0]], reg=2, kind="quadratic").cost_matrix.round(3)
    array([[1., 9.],
           [9., 1.]])
    """
    costs = as_costs(cost_matrix)
    reg = as_number("reg", reg)
    first = as_shares(a, len(costs), "a")
    second = as_shares(b, costs.shape[1], "b")
    if as_choice("kind", kind, ("entropic", "quadratic")) == "entropic":
        found = solve(a=first, b=second, cost_matrix=costs, reg=reg)
        plan = np.asarray(found.plan)
        worst = np.add.outer(*found.potentials)
        independent = np.outer(first, second)
        ratios = np.divide(plan, independent, out=np.ones_like(plan), where=independent > 0)
        regulariser = reg * inner(independent, _relative_entropies(ratios))
        exponents = np.minimum((worst - costs) / reg, LARGEST_EXPONENT)
        penalty = reg * inner(independent, np.expm1(exponents))
        # Against a cost that is a sum of two potentials, every plan is exact.
        exact_cost = inner(independent, worst)
    else:
        plan = _quadratic_plan(costs, first, second, reg)
        worst = costs + reg * plan
        regulariser = reg * inner(plan, plan) / 2
        penalty = regulariser
        exact_cost = solve(a=first, b=second, cost_matrix=worst).cost
    used = plan > 0
    result = Adversary(
        value=inner(plan[used], costs[used]) + regulariser,
        adversarial_value=float(exact_cost - penalty),
        cost_matrix=worst,
        plan=plan,
    )
    # The two sides are the primal and dual values, so their agreement proves the plan.
    gap = abs(result.value - result.adversarial_value)
    scale = inner(plan[used], abs(worst[used])) + regulariser + LEAST_SCALE * reg
    if not gap <= ACCEPTED_GAP * scale:
        raise ConvergenceError(f"the two sides of the identity differ by {gap:.2g}", result)
    return result


def _relative_entropies(ratios: Floats) -> Floats:
    """Return ``r log r - r + 1``, in a form that keeps its digits near 1."""
    return xlogy(ratios, ratios) - (ratios - 1)


def _quadratic_plan(costs: Floats, a: Floats, b: Floats, reg: float) -> Floats:
    """Solve on the pairs that can carry mass, with costs reduced by the exact plan's potentials.

    Mass on a pair whose reduced cost is above `reg` could be sent back round a cycle to the exact
    plan, which would save more cost than it could add to the regulariser.
    """
    check_size("cost_matrix", costs.size, BYTES_PER_PAIR)
    exact = solve(a=a, b=b, cost_matrix=costs)
    in_exact = sparse.csr_array(exact.plan).toarray() > 0
    reduced = np.where(in_exact, 0, costs - np.add.outer(*exact.potentials)).clip(0)
    rows, columns = np.nonzero((reduced <= reg) & (np.outer(a, b) > 0))
    size = max(costs.shape)  # Brings the masses near 1.
    amounts = cp.Variable(len(rows), nonneg=True)
    pairs = np.arange(len(rows))
    by_row = sparse.csr_array((np.ones(len(rows)), (rows, pairs)), (len(a), len(rows)))
    by_column = sparse.csr_array((np.ones(len(rows)), (columns, pairs)), (len(b), len(rows)))
    minimize(
        size * (reduced[rows, columns] / reg) @ amounts + cp.sum_squares(amounts) / 2,
        [by_row @ amounts == size * a, by_column @ amounts == size * b],
        tol=QUADRATIC_TOL,
    )
    plan = np.zeros(costs.shape)
    plan[rows, columns] = amounts.value.clip(0) / size
    return plan
