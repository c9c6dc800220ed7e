"""Entropic plans from several references to one measure.

The plan of reference k is ``exp(f[k, i] + g[k, j] - costs[i, j] / reg)``. The measure is the
barycenter if the weighted sum of the potentials `g` is constant. Iterated Bregman projections
(Benamou and others, 2015) serve while the Gibbs kernel does not underflow and they are quick. Then
log-domain Newton steps take over, with ε-scaling.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from geomot._base.arrays import Bools, Floats
from geomot._base.resources import check_size
from geomot.errors import ConvergenceError

TOL = 1e-10  # Of the total error in the masses that leave each reference.
LARGEST_EXPONENT = 200  # The largest costs / reg at which scalings stay far from overflow.
LEAST_MASS = 1e-200  # Stands for zero among logarithms.
LEAST_EXPONENT = -300  # Lower exponents would lead to subnormal numbers, which are slow.
STAGE_RATIO = 3  # The factor by which ε-scaling lowers `reg` in each stage.
MAX_NEWTON_STEPS = 200  # In one stage.
MAX_WARM_STEPS = 20
WARM_START_RANGE = 100  # How far potentials may be from cancelling, and still serve as a start.
BYTES_PER_ENTRY = 64  # For an entry of a plan, in a Newton step.
LONGEST_STEP = 4  # Of a potential in one Newton step, in units of `reg`.
RIDGE = 1e-11  # Relative to the diagonal. It exceeds the rounding in a Cholesky factor.
LARGEST_LOG_RATIO = 30  # Caps the logarithm of a row's wanted mass over its present one.
EXTRA_PROJECTIONS = 50  # Beyond one for each node. Together they cost about a few Newton steps.
MAX_FAILED_STAGES = 2  # In a row. The potentials then fall further behind with each stage.


class Coupling(NamedTuple):
    """The common measure, each plan's potential on it in units of `reg`, and the largest error."""

    masses: Floats
    potentials: Floats
    error: float


def barycenter_of(
    costs: Floats, references: Floats, weights: Floats, near: Coupling | None = None
) -> Coupling:
    """Return the barycenter and its potentials, or raise if the error is above `TOL`."""
    is_passive = weights * costs.max() < TOL
    if costs.max() > LARGEST_EXPONENT and is_passive.any():
        found = _couple_in_turn(costs, references, weights, is_passive, near=near)
    else:
        found = couple(costs, references, weights, near=near)
    if not found.error <= TOL:
        message = f"the plans miss the references by {found.error:.2g}; raise reg"
        raise ConvergenceError(message, found.masses)
    return found


def couple(
    costs: Floats,
    references: Floats,
    weights: Floats,
    *,
    target: Floats | None = None,
    near: Coupling | None = None,
) -> Coupling:
    """Couple references with their barycenter, or with a `target` if the weights are all zero.

    The `costs` are in units of `reg`, and the least of each row is zero. A coupling for `near`
    weights may save steps.
    """
    base = np.ones(len(costs)) if target is None else np.maximum(target, LEAST_MASS)
    # ε-scaling starts from a larger `reg`, which is the same as smaller costs.
    cost_scale = LARGEST_EXPONENT / max(costs.max(), LARGEST_EXPONENT)
    start = np.zeros_like(references)
    if near is not None and np.ptp(weights @ near.potentials) < WARM_START_RANGE:
        start = near.potentials - weights @ near.potentials
        if cost_scale < 1:
            found = _LogPlans(costs, references, weights, base, start).solve(MAX_WARM_STEPS)
            if found.error <= TOL:
                return found
    found = _project(cost_scale * costs, references, weights, base, cost_scale * start)
    if cost_scale == 1 and found.error <= TOL:
        return found
    plans = _LogPlans(cost_scale * costs, references, weights, base, found.potentials)
    failed_stages = 0
    while cost_scale < 1:
        # Each stage is solved in full, since an imbalance takes ever more steps to remove later.
        found = plans.solve()
        failed_stages = 0 if found.error <= TOL else failed_stages + 1
        if failed_stages == MAX_FAILED_STAGES:
            return found
        next_scale = min(STAGE_RATIO * cost_scale, 1.0)
        plans.scale_costs(next_scale / cost_scale)
        cost_scale = next_scale
    return plans.solve()


def objectives(costs: Floats, references: Floats, found: Coupling) -> Floats:
    """Return each plan's cost with its entropy, up to a constant for each reference."""
    soft_minima = [-_log_sums(potential - costs, axis=1) for potential in found.potentials]
    return (references * soft_minima).sum(axis=1) + found.potentials @ found.masses


def derivative(costs: Floats, references: Floats, weights: Floats, found: Coupling) -> Floats:
    """Return the derivative of a barycenter by each weight, by implicit differentiation."""
    check_size("references times costs", len(references) * costs.size, BYTES_PER_ENTRY)
    logs = found.potentials[weights > 0, None] - costs
    logs += (_log(references[weights > 0]) - _log_sums(logs, axis=2))[..., None]
    system = _NewtonSystem(logs, weights[weights > 0], damping=0)
    roots = np.sqrt(found.masses)
    centred = found.potentials - (found.potentials @ found.masses)[:, None]
    return -roots * cho_solve(system.schur, (roots * centred).T).T


def _couple_in_turn(
    costs: Floats, references: Floats, weights: Floats, is_passive: Bools, near: Coupling | None
) -> Coupling:
    """Find the barycenter without the references whose weights cannot move it, then their plans.

    Nothing ties their potentials to the others', so as ε-scaling moves the barycenter they can
    jump by as much as the costs, which is too far for Newton's method.
    """
    active = ~is_passive
    start = None if near is None else near._replace(potentials=near.potentials[active])
    found = couple(costs, references[active], weights[active] / weights[active].sum(), near=start)
    target = found.masses / found.masses.sum()
    passive = couple(costs, references[is_passive], np.zeros(is_passive.sum()), target=target)
    potentials = np.empty_like(references)
    potentials[active] = found.potentials
    potentials[is_passive] = passive.potentials
    return Coupling(found.masses, potentials, error=max(found.error, passive.error))


def _project(
    costs: Floats, references: Floats, weights: Floats, base: Floats, start: Floats
) -> Coupling:
    """Iterate Bregman's projections for about as long as a few Newton steps would take."""
    kernel = np.exp(-costs)
    sent = np.exp(start) @ kernel.T
    for _ in range(EXTRA_PROJECTIONS + len(costs)):
        scalings = references / sent
        received = np.log(scalings @ kernel)
        log_masses = np.log(base) + weights @ received
        potentials = log_masses - received
        sent = np.exp(potentials) @ kernel.T
        error = abs(scalings * sent - references).sum(axis=1).max()
        if error <= TOL:
            break
    return Coupling(np.exp(log_masses), potentials, float(error))


class _LogPlans:
    """The logarithms of the plans, which absorb each change of potential and so lose no digits."""

    def __init__(
        self, costs: Floats, references: Floats, weights: Floats, base: Floats, start: Floats
    ) -> None:
        check_size("references times costs", len(references) * costs.size, BYTES_PER_ENTRY)
        self.log_references = _log(references)
        self.weights = weights
        self.log_base = np.log(base)
        self.potentials = start
        self.logs = start[:, None] - costs

    def scale_costs(self, factor: float) -> None:
        """Multiply the costs by a factor, which is to divide `reg` by it."""
        self.logs *= factor
        self.potentials = factor * self.potentials

    def solve(self, max_steps: int = MAX_NEWTON_STEPS) -> Coupling:
        """Alternate projections and Newton steps, until the rows have their masses."""
        for _ in range(max_steps):
            self._shift_rows(self.log_references - _log_sums(self.logs, axis=2))
            log_sent = _log_sums(self.logs, axis=2)
            error = abs(np.exp(log_sent) - np.exp(self.log_references)).sum(axis=1).max()
            if error <= TOL:
                break
            shortfall = np.expm1(np.minimum(self.log_references - log_sent, LARGEST_LOG_RATIO))
            system = _NewtonSystem(self.logs, self.weights, abs(shortfall) / LONGEST_STEP)
            self._shift_rows(system.step(shortfall))
        return Coupling(np.exp(self.log_masses), self.potentials, float(error))

    def _shift_rows(self, shifts: Floats) -> None:
        """Add to the potentials of the rows, and then project onto plans with equal columns."""
        self.logs += shifts[..., None]
        received = _log_sums(self.logs, axis=1)
        self.log_masses = self.weights @ received + (1 - self.weights.sum()) * self.log_base
        self.logs += (self.log_masses - received)[:, None]
        self.potentials = self.potentials + self.log_masses - received


class _NewtonSystem:
    """The Hessian of the dual, scaled by its diagonal.

    It is a Laplacian on the rows of each plan, plus a term for the barycenter that they share,
    whose Schur complement is `schur`. By the maximum principle, a Levenberg-Marquardt `damping` in
    proportion to each row's error bounds the step, where weak edges would make it enormous.
    """

    def __init__(self, logs: Floats, weights: Floats, damping: Floats | float) -> None:
        log_rows = _log_sums(logs, axis=2)
        log_columns = _log_sums(logs, axis=1)
        scaled_plans = _exp(logs - (log_rows[..., None] + log_columns[:, None]) / 2)
        diagonal = np.arange(logs.shape[1])
        laplacians = -scaled_plans @ scaled_plans.transpose(0, 2, 1)
        laplacians[:, diagonal, diagonal] += 1 + RIDGE + damping
        self.weights = weights
        self.roots = _exp(log_rows / 2)
        self.factors = np.linalg.cholesky(laplacians)
        self.mixed_blocks = self._forward(scaled_plans)
        stacked = (np.sqrt(weights)[:, None, None] * self.mixed_blocks).reshape(-1, len(diagonal))
        self.schur = cho_factor(np.eye(len(diagonal)) + stacked.T @ stacked)

    def step(self, shortfall: Floats) -> Floats:
        """Return the change of the rows' potentials that makes up their relative shortfalls."""
        right_sides = self._forward(self.roots * shortfall)
        joint = cho_solve(
            self.schur, np.einsum("k,kij,ki->j", self.weights, self.mixed_blocks, right_sides)
        )
        scaled = [
            solve_triangular(factor, right_side, lower=True, trans="T", check_finite=False)
            for factor, right_side in zip(
                self.factors, right_sides - self.mixed_blocks @ joint, strict=True
            )
        ]
        return np.clip(scaled / self.roots, -2 * LONGEST_STEP, 2 * LONGEST_STEP)

    def _forward(self, right_sides: Floats) -> Floats:
        return np.array(
            [
                solve_triangular(factor, right_side, lower=True, check_finite=False)
                for factor, right_side in zip(self.factors, right_sides, strict=True)
            ]
        )


def _log(masses: Floats) -> Floats:
    return np.log(np.maximum(masses, LEAST_MASS))


def _exp(logs: Floats) -> Floats:
    return np.exp(np.maximum(logs, LEAST_EXPONENT))


def _log_sums(logs: Floats, axis: int) -> Floats:
    peaks = logs.max(axis=axis, keepdims=True)
    return peaks.squeeze(axis) + np.log(_exp(logs - peaks).sum(axis=axis))
