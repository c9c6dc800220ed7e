"""Regularised transport as exact transport against an adversary's cost (Paty and Cuturi, 2020)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import as_choice, as_number, as_shares
from geomot.discrete import solve
from geomot.discrete.plans import as_costs
from geomot.variants.convex import cp, minimize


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


def adversarial_cost(
    cost_matrix: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    reg: float,
    kind: str = "entropic",
) -> Adversary:
    """Find the ground cost for which the regularised plan is an exact one.

    The regulariser is `reg` times the relative entropy to ``outer(a, b)`` if `kind` is "entropic",
    or half the sum of squares if it is "quadratic". See `geomot.discrete.solve` for the rest.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.variants.adversarial_cost([[0, 9], [9, 0]], reg=2, kind="quadratic").cost_matrix.round(3)
    array([[1., 9.],
           [9., 1.]])
    """
    costs, reg = as_costs(cost_matrix), as_number("reg", reg)
    first, second = as_shares(a, len(costs), "a"), as_shares(b, costs.shape[1], "b")
    if as_choice("kind", kind, ("entropic", "quadratic")) == "entropic":
        found = solve(a=first, b=second, cost_matrix=costs, reg=reg)
        plan, worst = found.plan, np.add.outer(*found.potentials)
        value = inner(plan, worst)
        penalty = reg * inner(first, np.expm1(np.minimum((worst - costs) / reg, 700)) @ second)
    else:
        check_size("cost_matrix", costs.size, 2000)
        size, scale = max(costs.shape), np.ptp(costs) + reg / max(costs.shape)
        scaled = cp.Variable(costs.shape, nonneg=True)
        objective = cp.sum(
            cp.multiply(costs - costs.min(), scaled)
        ) + reg / size / 2 * cp.sum_squares(scaled)
        minimize(
            objective / scale,
            [scaled.sum(axis=1) == size * first, scaled.sum(axis=0) == size * second],
        )
        plan = scaled.value / size
        worst, penalty = costs + reg * plan, reg * inner(plan, plan) / 2
        value = inner(plan, costs) + penalty
    return Adversary(
        value, float(solve(a=first, b=second, cost_matrix=worst).cost - penalty), worst, plan
    )
