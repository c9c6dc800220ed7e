"""The best plan for CES production, by a primal-dual barrier method with a certificate.

A firm's output is a gain times a power mean of its skills. That is concave and homogeneous, so each
tangent plane bounds it from above, and the best plan for the tangents bounds the total output.
"""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot.dynamic.barrier import reach
from geomot.variants.convex import with_marginals
from geomot.variants.production import log_power_means

TOL = 1e-9  # The relative duality gap that is aimed at.
MAX_STEPS = 1000
ARMIJO = 0.01
SHRINK = 0.2  # Of the barrier's gap, at each point of the central path.
LEAST_GAP = 1e-12
LEAST_AMOUNT = 1e-200  # Stands for zero in divisions and logarithms.
RIDGE = 1e-13  # Lifts the null vector that firms of fixed sizes give the Newton system.


class Matching(NamedTuple):
    """A plan, its total output, and the part of that by which another plan may exceed it."""

    plan: Floats
    output: float
    gap: float


class _Duals(NamedTuple):
    """The dual variables. The elasticities are a Newton step's, as a plan's own jump at a kink."""

    slacks: Floats
    elasticities: Floats
    profits: Floats
    wages: Floats


class Market:
    """Firms with `gains` and rows of `weights` that sum to 1, and workers with rows of `skills`.

    Each skill must be held by some worker, and every mass must be positive. The masses of firms
    bind only if `has_fixed_sizes`.
    """

    def __init__(
        self,
        gains: Floats,
        weights: Floats,
        skills: Floats,
        masses: tuple[Floats, Floats],
        *,
        rho: float,
        has_fixed_sizes: bool,
    ) -> None:
        self.gains = gains
        self.weights = weights
        self.skills = skills
        self.firm_masses, self.worker_masses = masses
        self.rho = rho
        self.has_fixed_sizes = has_fixed_sizes

    def solve(self) -> Matching:
        """Follow the central path, and return the best plan and the best bound on the way."""
        even = np.outer(self.firm_masses, self.worker_masses)
        plan = even
        best = Matching(plan, self._outputs(plan, self.rho)[0].sum(), gap=np.inf)
        bound = np.inf
        gap = best.output  # That the barrier leaves.
        rho = self._smoothed(plan, gap)
        duals = _Duals(
            slacks=np.full_like(plan, gap),
            elasticities=self.weights,
            profits=np.zeros(len(plan)),
            wages=np.zeros(plan.shape[1]),
        )
        for _ in range(MAX_STEPS):
            step, decrement, duals = self._newton_step(plan, duals, gap * even, rho)
            bound = min(bound, self._bound(plan, duals))
            plan = self._line_search(plan, step, decrement, gap * even, rho)
            output = self._outputs(plan, self.rho)[0].sum()
            if output > best.output:
                best = best._replace(plan=plan, output=output)
            best = best._replace(gap=bound / best.output - 1)
            if best.gap <= TOL or gap < LEAST_GAP * best.output:
                break
            # Firms that hardly count in the decrement show in the bound if they lag behind.
            if decrement < (0.1 if bound - best.output < 3 * gap else 1e-4) * gap:
                gap *= SHRINK
                rho = self._smoothed(plan, gap)
        return best

    def _smoothed(self, plan: Floats, gap: float) -> Floats:
        """Return a rho for each firm. A very negative one is nearly a minimum, so it is raised.

        That overstates the firm's output by about its part of the barrier's own `gap`.
        """
        sharpness = self._outputs(plan, self.rho)[0] / (gap * self.firm_masses)
        return np.maximum(self.rho, -1 - sharpness)[:, None]

    def _outputs(self, plan: Floats, rho: Floats | float) -> tuple[Floats, Floats]:
        log_means, log_terms = log_power_means(self.weights, np.log(plan @ self.skills), rho)
        return self.gains * np.exp(log_means), log_terms

    def _bound(self, plan: Floats, duals: _Duals) -> float:
        """Bound the output of every plan by weak duality, which holds for any prices and wages."""
        is_used = self.weights > 0
        per_weight = np.divide(duals.elasticities, self.weights, where=is_used, out=1.0 * ~is_used)
        log_prices = np.log(per_weight) - np.log(plan @ self.skills)
        # By Hölder's inequality, the least cost of a unit of output is the conjugate power mean.
        log_costs, _ = log_power_means(self.weights, log_prices, self.rho / (self.rho - 1))
        prices = self.weights * np.exp(is_used * (log_prices - log_costs[:, None]))
        margins = self.gains[:, None] * prices @ self.skills.T
        if not self.has_fixed_sizes:
            return inner(self.worker_masses, margins.max(axis=0))
        profits = (margins - duals.wages).max(axis=1)
        return inner(self.firm_masses, profits) + inner(self.worker_masses, duals.wages)

    def _newton_step(
        self, plan: Floats, duals: _Duals, barrier: Floats, rho: Floats
    ) -> tuple[Floats, float, _Duals]:
        """Return the change of the plan, the squared Newton decrement, and the next duals."""
        outputs, log_terms = self._outputs(plan, rho)
        elasticities = self.weights * np.exp(log_terms)
        ratios = self.skills / (plan @ self.skills)[:, None]
        margins = np.einsum("i,id,ijd->ij", outputs, elasticities, ratios)
        gradient = margins + barrier / plan - duals.profits[:, None] - duals.wages
        # The output's Hessian is minus the covariance of the ratios, under the elasticities.
        roots = np.sqrt((1 - rho) * outputs[:, None] * elasticities)
        factors = (ratios - ratios @ elasticities[..., None]) * roots[:, None]
        step, multipliers, wage_step = self._solve(plan, plan / duals.slacks, factors, gradient)

        falls = multipliers[:, :-1] * roots / np.maximum(outputs, LEAST_AMOUNT)[:, None]
        predicted = elasticities - falls + elasticities * falls.sum(axis=1, keepdims=True)
        predicted = np.maximum(
            predicted, np.maximum(1e-3 * elasticities, LEAST_AMOUNT * self.weights)
        )
        slack_step = barrier / plan - duals.slacks * (1 + step / plan)
        moved = _Duals(
            slacks=duals.slacks + reach(duals.slacks, slack_step) * slack_step,
            elasticities=predicted / predicted.sum(axis=1, keepdims=True),
            profits=duals.profits + multipliers[:, -1],
            wages=duals.wages + wage_step,
        )
        return step, inner(gradient, step), moved

    def _solve(
        self, plan: Floats, compliances: Floats, factors: Floats, gradient: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the changes of the plan, the firms' unknowns, and the wages.

        The normal equations have a wage for each worker, and for each firm a multiplier for each
        of the `factors` of its Hessian and then a profit. An error in them cannot falsify a bound.
        """
        count, _, dim = factors.shape
        columns = np.dstack([factors, np.full(plan.shape, float(self.has_fixed_sizes))])
        couplings = columns.transpose(0, 2, 1) * compliances[:, None]
        blocks = couplings @ columns + np.diag(np.r_[np.ones(dim), not self.has_fixed_sizes])
        blocks *= 1 + RIDGE * np.eye(dim + 1)
        whiteners = np.linalg.inv(np.linalg.cholesky(blocks))
        roots = np.sqrt(compliances.sum(axis=0))
        cross = (whiteners @ couplings).reshape(-1, len(roots)) / roots

        by_firm = couplings @ gradient[..., None]
        by_firm[:, -1, 0] -= self.has_fixed_sizes * (self.firm_masses - plan.sum(axis=1))
        by_worker = (compliances * gradient + plan).sum(axis=0) - self.worker_masses
        first, second = _solve_coupled(cross, (whiteners @ by_firm).ravel(), by_worker / roots)
        multipliers = whiteners.transpose(0, 2, 1) @ first.reshape(count, -1, 1)
        wages = second / roots
        step = compliances * (gradient - wages - (columns @ multipliers)[..., 0])
        return step, multipliers[..., 0], wages

    def _line_search(
        self, plan: Floats, step: Floats, decrement: float, barrier: Floats, rho: Floats
    ) -> Floats:
        """Backtrack until the Armijo condition holds, to within rounding."""
        output = self._outputs(plan, rho)[0].sum()
        for length in reach(plan, step) * 0.5 ** np.arange(30):
            trial = self._balanced(plan + length * step)
            gain = self._outputs(trial, rho)[0].sum() - output
            if (
                gain + inner(barrier, np.log(trial / plan))
                >= ARMIJO * length * decrement - 1e-13 * output
            ):
                return trial
        return plan

    def _balanced(self, plan: Floats) -> Floats:
        """Restore the masses, which a step keeps only to the accuracy of its linear solve."""
        if not self.has_fixed_sizes:
            return plan * (self.worker_masses / plan.sum(axis=0))
        return with_marginals(plan, self.firm_masses, self.worker_masses)


def _solve_coupled(cross: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Solve ``u + cross @ v = first`` and ``cross.T @ u + v = second``, on the smaller side."""
    if len(first) < len(second):
        return _solve_coupled(cross.T, second, first)[::-1]
    schur = (1 + RIDGE) * np.eye(len(second)) - cross.T @ cross
    v = np.asarray(np.linalg.solve(schur, second - first @ cross), dtype=float)
    return first - cross @ v, v
