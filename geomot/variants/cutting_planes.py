"""The best plan for CES production, by Kelley's cutting planes (1960).

Near Leontief's production, a firm's output has kinks at which Newton's method can jam. A few
tangent planes describe those well, and the best plan for the tangents is a linear program.
"""

from itertools import product
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, minimize_scalar

from geomot._base.arrays import Floats, group_sums
from geomot.discrete import solve
from geomot.variants.convex import ACCEPTED_GAP
from geomot.variants.market import LEAST_AMOUNT, Market, Matching

TOL = ACCEPTED_GAP / 10
MAX_ROUNDS = 300  # About 30 suffice for four skills, and 70 for ten.
IDLE_ROUNDS = 15  # A cut that is inactive for so long is dropped. At 5, the method can cycle.
INTERIOR = 1e-12  # The part of the independent plan that is mixed in, so that tangents exist.
# Nearly parallel cuts can defeat either of HiGHS's methods, and its presolve, which is left off.
# Its tightest tolerance comes first, and looser ones if both methods fail there.
LP_TOLERANCES = (1e-10, 1e-9, 1e-8, 1e-7)
LP_METHODS: tuple[Literal["highs-ds", "highs-ipm"], ...] = ("highs-ds", "highs-ipm")


def close_gap(market: Market, best: Matching) -> Matching:
    """Improve a plan and its bound, which holds however accurate the linear programs are."""
    independent = np.outer(market.firm_masses, market.worker_masses)
    relaxation = _Relaxation(market, unit=best.output)
    relaxation.add_cuts(market.tangents(best.plan))
    relaxation.add_cuts(market.tangents(independent))
    bound = best.output * (1 + best.gap)
    for _ in range(MAX_ROUNDS):
        if (solution := relaxation.solve()) is None:
            break
        plan, prices = solution
        plan = market.balanced((1 - INTERIOR) * plan + INTERIOR * independent)
        bound = min(bound, _bound(market, prices))
        # A second cut, halfway to the best plan, damps the method's zigzag.
        relaxation.add_cuts(market.tangents(plan))
        relaxation.add_cuts(market.tangents((plan + best.plan) / 2))
        best = _best_between(market, best, plan)
        best = best._replace(gap=bound / best.output - 1)
        if best.gap <= TOL:
            break
    return best


def _best_between(market: Market, best: Matching, other: Floats) -> Matching:
    """Return the best mixture with another plan. The output is concave along that segment."""

    def mixture(part: float) -> Floats:
        return (1 - part) * best.plan + part * other

    found = minimize_scalar(lambda part: -market.output(mixture(part)), bounds=(0, 1))
    plan = max(best.plan, mixture(found.x), other, key=market.output)
    return best._replace(plan=plan, output=market.output(plan))


def _bound(market: Market, prices: Floats) -> float:
    """Return the most that any plan earns if each firm values its skills at these prices."""
    weights = np.where(market.weights > 0, market.weights, 1)
    margins = market.margins(np.log(np.maximum(prices, LEAST_AMOUNT) / weights))
    if not market.has_fixed_sizes:
        return float(market.worker_masses @ margins.max(axis=0))
    return -solve(a=market.firm_masses, b=market.worker_masses, cost_matrix=-margins).dual_value


class _Relaxation:
    """The linear program in which each firm's power mean is at most each of its tangents.

    The unknowns are the plan as fractions of `capacities`, then each firm's total skills, and then
    its power mean. The last two are in the given `unit`, since HiGHS's tolerances are absolute.
    """

    def __init__(self, market: Market, unit: float) -> None:
        a = market.firm_masses
        b = market.worker_masses
        n_totals = market.weights.size
        self.capacities = np.minimum.outer(a if market.has_fixed_sizes else np.ones(len(a)), b)
        marginals = sparse.kron(np.ones((1, len(a))), sparse.diags_array(1 / b))
        if market.has_fixed_sizes:
            by_firm = sparse.kron(sparse.diags_array(1 / a), np.ones((1, len(b))))
            marginals = sparse.vstack([marginals, by_firm])
        totals = sparse.kron(sparse.eye_array(len(a)), market.skills.T / unit)
        to_plan = sparse.diags_array(self.capacities.ravel())
        self.equations = sparse.block_array(
            [
                [totals @ to_plan, -sparse.eye_array(n_totals, n_totals + len(a))],
                [marginals @ to_plan, None],
            ]
        )
        self.right_side = np.r_[np.zeros(n_totals), np.ones(marginals.shape[0])]
        self.costs = np.r_[np.zeros(self.capacities.size + n_totals), -market.gains]
        self.n_firms = len(a)
        # Each cut has a firm, a tangent, and the number of rounds since it was last active.
        self.firms = np.zeros(0, dtype=np.int64)
        self.tangents = np.zeros((0, market.weights.shape[1]))
        self.ages = np.zeros(0)

    def add_cuts(self, tangents: Floats) -> None:
        """Add a tangent for each firm, and drop the cuts that are idle."""
        kept = self.ages < IDLE_ROUNDS
        self.firms = np.concatenate([self.firms[kept], np.arange(self.n_firms)])
        self.tangents = np.concatenate([self.tangents[kept], tangents])
        self.ages = np.concatenate([self.ages[kept], np.zeros(self.n_firms)])

    def solve(self) -> tuple[Floats, Floats] | None:
        """Return the best plan and each firm's prices for the skills, or None if HiGHS fails."""
        n_cuts, n_skills = self.tangents.shape
        n_pairs = self.capacities.size
        totals = n_pairs + n_skills * self.firms[:, None] + np.arange(n_skills)
        means = n_pairs + n_skills * self.n_firms + self.firms
        entries = np.c_[-self.tangents, np.ones(n_cuts)].ravel()
        places = np.arange(n_cuts).repeat(n_skills + 1), np.c_[totals, means].ravel()
        inequalities = sparse.coo_array((entries, places), shape=(n_cuts, len(self.costs)))
        for tol, method in product(LP_TOLERANCES, LP_METHODS):
            found = linprog(
                self.costs,
                A_ub=inequalities,
                b_ub=np.zeros(n_cuts),
                A_eq=self.equations,
                b_eq=self.right_side,
                method=method,
                options={
                    "presolve": False,
                    "primal_feasibility_tolerance": tol,
                    "dual_feasibility_tolerance": tol,
                },
            )
            if found.success:
                plan = self.capacities * found.x[:n_pairs].reshape(self.n_firms, -1).clip(0)
                multipliers = -found.ineqlin.marginals
                self.ages = np.where(multipliers > 0, 0, self.ages + 1)
                return plan, group_sums(self.firms, multipliers[:, None] * self.tangents)
        return None
