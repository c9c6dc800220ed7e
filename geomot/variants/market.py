"""The best plan for CES production, by a primal-dual barrier method with a certificate.

A firm's output is a gain times a power mean of its skills. That is concave and homogeneous, so each
tangent plane bounds it from above, and the best plan for the tangents bounds the total output.
"""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot.dynamic.barrier import fraction_to_boundary
from geomot.variants.convex import with_marginals
from geomot.variants.production import log_power_means

TOL = 1e-9  # The relative duality gap that is aimed at.
MAX_STEPS = 1000
ARMIJO = 0.01
MAX_HALVINGS = 30  # Of a step, in the line search.
ROUNDING = 1e-13  # Of the total output, relative to it.
LEAST_AMOUNT = 1e-200  # Stands for zero in divisions and logarithms.
LEAST_ELASTICITY_RATIO = 1e-3  # A dual elasticity stays above this part of the plan's own.
RIDGE = 1e-13  # Lifts the null vector that firms of fixed sizes give the Newton system.

# The barrier parameter is kept as `gap`: the duality gap at its point of the central path.
SHRINK = 0.2  # The factor on `gap` once a plan is centred.
LEAST_GAP = 1e-12  # Relative to the output. Below it the barrier is lost in rounding.
CENTRED = 0.1  # The squared Newton decrement, over `gap`, at which a plan counts as centred.
# Light firms hardly count in the decrement, but show in the bound if they lag behind. So while the
# measured gap is this many times `gap`, the plan is centred more tightly.
LAGGING = 3
TIGHTLY_CENTRED = 1e-4


class Matching(NamedTuple):
    """A plan, its total output, and its duality gap relative to that."""

    plan: Floats
    output: float
    gap: float


class _Duals(NamedTuple):
    """The dual variables.

    The `elasticities` are those that a Newton step predicts, since a plan's own jump at a kink.
    """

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
        independent = np.outer(self.firm_masses, self.worker_masses)
        plan = independent
        best = Matching(plan, self.output(plan), gap=np.inf)
        bound = np.inf
        gap = best.output
        rho = self._smoothed(plan, gap)
        duals = _Duals(
            slacks=np.full_like(plan, gap),
            elasticities=self.weights,
            profits=np.zeros(len(plan)),
            wages=np.zeros(plan.shape[1]),
        )
        for _ in range(MAX_STEPS):
            step, decrement, duals = self._newton_step(plan, duals, gap * independent, rho)
            bound = min(bound, self._bound(plan, duals))
            plan = self._line_search(plan, step, decrement, gap * independent, rho)
            output = self.output(plan)
            if output > best.output:
                best = best._replace(plan=plan, output=output)
            best = best._replace(gap=bound / best.output - 1)
            if best.gap <= TOL or gap < LEAST_GAP * best.output:
                break
            is_lagging = not bound - best.output < LAGGING * gap
            if decrement < (TIGHTLY_CENTRED if is_lagging else CENTRED) * gap:
                gap *= SHRINK
                rho = self._smoothed(plan, gap)
        return best

    def output(self, plan: Floats) -> float:
        """Return the total output of a positive plan."""
        return float(self._outputs(plan, self.rho)[0].sum())

    def tangents(self, plan: Floats) -> Floats:
        """Return the gradient of each firm's power mean by its total skills."""
        log_totals = np.log(plan @ self.skills)
        log_means, log_terms = log_power_means(self.weights, log_totals, self.rho)
        return self.weights * np.exp(log_terms + log_means[:, None] - log_totals)

    def margins(self, log_prices: Floats) -> Floats:
        """Return each worker's marginal product at each firm, on a tangent plane of its output.

        The firm's row of ``weights * exp(log_prices)`` is the plane's normal, of any length.
        """
        # By Hölder's inequality, the least cost of a unit of output is the conjugate power mean.
        log_costs, _ = log_power_means(self.weights, log_prices, self.rho / (self.rho - 1))
        prices = self.weights * np.exp((self.weights > 0) * (log_prices - log_costs[:, None]))
        return self.gains[:, None] * prices @ self.skills.T

    def balanced(self, plan: Floats) -> Floats:
        """Restore the masses, which a step keeps only to the accuracy of its linear solve."""
        if not self.has_fixed_sizes:
            return plan * (self.worker_masses / plan.sum(axis=0))
        return with_marginals(plan, self.firm_masses, self.worker_masses)

    def _smoothed(self, plan: Floats, gap: float) -> Floats:
        """Return a rho for each firm. A very negative one is nearly a minimum, so it is raised.

        That overstates the firm's output by about its part of the barrier's own `gap`.
        """
        output_over_gap = self._outputs(plan, self.rho)[0] / (gap * self.firm_masses)
        return np.maximum(self.rho, -1 - output_over_gap)[:, None]

    def _outputs(self, plan: Floats, rho: Floats | float) -> tuple[Floats, Floats]:
        log_means, log_terms = log_power_means(self.weights, np.log(plan @ self.skills), rho)
        return self.gains * np.exp(log_means), log_terms

    def _bound(self, plan: Floats, duals: _Duals) -> float:
        """Bound the output of every plan by weak duality, which holds for any prices and wages."""
        is_used = self.weights > 0
        per_weight = np.divide(duals.elasticities, self.weights, where=is_used, out=1.0 * ~is_used)
        log_prices = np.log(per_weight) - np.log(plan @ self.skills)
        margins = self.margins(log_prices)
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

        decreases = multipliers[:, :-1] * roots / np.maximum(outputs, LEAST_AMOUNT)[:, None]
        predicted = elasticities - decreases + elasticities * decreases.sum(axis=1, keepdims=True)
        floor = np.maximum(LEAST_ELASTICITY_RATIO * elasticities, LEAST_AMOUNT * self.weights)
        predicted = np.maximum(predicted, floor)
        slack_step = barrier / plan - duals.slacks * (1 + step / plan)
        moved = _Duals(
            slacks=duals.slacks + fraction_to_boundary(duals.slacks, slack_step) * slack_step,
            elasticities=predicted / predicted.sum(axis=1, keepdims=True),
            profits=duals.profits + multipliers[:, -1],
            wages=duals.wages + wage_step,
        )
        return step, inner(gradient, step), moved

    def _solve(
        self, plan: Floats, inverse_curvatures: Floats, factors: Floats, gradient: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the changes of the plan, the firms' unknowns, and the wages.

        The normal equations have a wage for each worker, and for each firm a multiplier for each
        of the `factors` of its Hessian and then a profit. An error in them cannot falsify a bound.
        """
        count, _, dim = factors.shape
        columns = np.dstack([factors, np.full(plan.shape, float(self.has_fixed_sizes))])
        couplings = columns.transpose(0, 2, 1) * inverse_curvatures[:, None]
        blocks = couplings @ columns + np.diag(np.r_[np.ones(dim), not self.has_fixed_sizes])
        blocks *= 1 + RIDGE * np.eye(dim + 1)
        inverse_factors = np.linalg.inv(np.linalg.cholesky(blocks))
        roots = np.sqrt(inverse_curvatures.sum(axis=0))
        cross = (inverse_factors @ couplings).reshape(-1, len(roots)) / roots

        by_firm = couplings @ gradient[..., None]
        by_firm[:, -1, 0] -= self.has_fixed_sizes * (self.firm_masses - plan.sum(axis=1))
        by_worker = (inverse_curvatures * gradient + plan).sum(axis=0) - self.worker_masses
        first, second = _solve_coupled(
            cross, (inverse_factors @ by_firm).ravel(), by_worker / roots
        )
        multipliers = inverse_factors.transpose(0, 2, 1) @ first.reshape(count, -1, 1)
        wages = second / roots
        step = inverse_curvatures * (gradient - wages - (columns @ multipliers)[..., 0])
        return step, multipliers[..., 0], wages

    def _line_search(
        self, plan: Floats, step: Floats, decrement: float, barrier: Floats, rho: Floats
    ) -> Floats:
        """Backtrack until the Armijo condition holds, to within rounding."""
        output = self._outputs(plan, rho)[0].sum()
        for length in fraction_to_boundary(plan, step) * 0.5 ** np.arange(MAX_HALVINGS):
            trial = self.balanced(plan + length * step)
            gain = self._outputs(trial, rho)[0].sum() - output
            gain += inner(barrier, np.log(trial / plan))
            if gain >= ARMIJO * length * decrement - ROUNDING * output:
                return trial
        return plan


def _solve_coupled(cross: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Solve ``u + cross @ v = first`` and ``cross.T @ u + v = second``, on the smaller side."""
    if len(first) < len(second):
        return _solve_coupled(cross.T, second, first)[::-1]
    schur = (1 + RIDGE) * np.eye(len(second)) - cross.T @ cross
    v = np.asarray(np.linalg.solve(schur, second - first @ cross), dtype=float)
    return first - cross @ v, v
