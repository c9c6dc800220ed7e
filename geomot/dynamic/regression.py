"""The weights whose entropic barycenter is nearest to a target, in least squares."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, linprog, minimize

from geomot._base.arrays import Floats
from geomot._linalg.hull import nearest_in_hull
from geomot.dynamic import bregman
from geomot.dynamic.results import Coordinates
from geomot.errors import ConvergenceError

NOISE_MARGIN = 10
NOISE = NOISE_MARGIN * bregman.TOL  # In a residual, from the barycenter's own error.
LEAST_GAIN = 1e-7  # The search ends when the squared residual falls by a smaller part.
MAX_STEPS = 300
CUTS_PER_REFERENCE = 10
SAME_WEIGHTS = 1e-15  # Weights that differ by less are equal to rounding.
NUDGE = 0.1  # The part of equal weights that is mixed into those whose barycenter cannot be found.


class Fit(NamedTuple):
    """Some weights, their barycenter, and its distance from the target."""

    weights: Floats
    barycenter: bregman.Coupling
    residual: float


class Regression:
    """Keeps the `last` weights that were tried, as a warm start, and the `best`."""

    def __init__(self, costs: Floats, references: Floats, target: Floats) -> None:
        self.costs = costs
        self.references = references
        self.target = target
        # The target is the barycenter at weights for which the potentials on it cancel.
        self.to_target = bregman.couple(costs, references, np.zeros(len(references)), target=target)
        potentials = self.to_target.potentials
        centred = potentials - (potentials @ target)[:, None]
        weights, _ = nearest_in_hull(centred * np.sqrt(target))
        self.best = self.last = self._evaluate(weights, self.to_target)

    def solve(self) -> Coordinates:
        """Search until the residual is noise, or stops falling."""
        if self.costs.max() > bregman.LARGEST_EXPONENT:
            self._cut()
        converged = self.best.residual <= NOISE or self._descend()
        return Coordinates(
            coordinates=self.best.weights, residual=self.best.residual, converged=converged
        )

    def _evaluate(self, weights: Floats, near: bregman.Coupling) -> Fit:
        """Find the barycenter at these weights, or else at nearby ones.

        It jumps where heavy references tie, and the plan of a light one may fail to follow.
        """
        try:
            found = bregman.barycenter_of(self.costs, self.references, weights, near)
        except ConvergenceError:
            weights = (1 - NUDGE) * weights + NUDGE / len(weights)
            found = bregman.barycenter_of(self.costs, self.references, weights)
        return Fit(weights, found, float(np.linalg.norm(found.masses - self.target)))

    def _try(self, weights: Floats) -> Fit:
        weights = weights.clip(0) / weights.clip(0).sum()
        if abs(weights - self.last.weights).max() > SAME_WEIGHTS:
            self.last = self._evaluate(weights, self.last.barycenter)
            self.best = min(self.best, self.last, key=lambda fit: fit.residual)
        return self.last

    def _jacobian(self, fit: Fit) -> Floats:
        """Return the derivative of the barycenter towards each corner of the simplex."""
        jacobian = bregman.derivative(self.costs, self.references, fit.weights, fit.barycenter)
        return jacobian - fit.weights @ jacobian

    def _cut(self) -> None:
        """Narrow the weights down by cutting planes, until none can make the target a barycenter.

        At a small `reg` the potentials are loosely determined, and the barycenter is nearly
        piecewise constant in the weights, so its derivative is no guide. But at the right weights,
        no other measure has a lower objective than the target.
        """
        count = len(self.references)
        at_target = bregman.objectives(self.costs, self.references, self.to_target)
        cuts = []
        for _ in range(CUTS_PER_REFERENCE * count):
            if self.best.residual <= NOISE:
                return
            cut = at_target - bregman.objectives(self.costs, self.references, self.last.barycenter)
            cuts.append(np.r_[cut / (np.ptp(cut) or 1), -1])
            # The unknowns are the weights and the largest value of a cut, which is minimised.
            deepest = linprog(
                np.r_[np.zeros(count), 1],
                A_ub=cuts,
                b_ub=np.zeros(len(cuts)),
                A_eq=[np.r_[np.ones(count), 0]],
                b_eq=[1],
                bounds=[(0, 1)] * count + [(None, None)],
            )
            if not deepest.success or deepest.fun >= 0:
                return
            self._try(deepest.x[:-1])

    def _descend(self) -> bool:
        """Run SLSQP, in variables for which its first step is that of the Gauss-Newton method."""
        count = len(self.references)
        self._try(np.full(count, 1 / count))
        start = self.last = self.best
        first_jacobian = self._jacobian(start)
        # The identity keeps steps within the simplex's size, where the barycenter hardly moves.
        hessian = first_jacobian @ first_jacobian.T / start.residual**2 + np.eye(count)
        curvatures, axes = np.linalg.eigh(hessian)
        basis = axes / np.sqrt(np.maximum(curvatures, 1))

        def loss(point: Floats) -> float:
            return (self._try(start.weights + basis @ point).residual / start.residual) ** 2 / 2

        def gradient(point: Floats) -> Floats:
            fit = self._try(start.weights + basis @ point)
            jacobian = first_jacobian if fit is start else self._jacobian(fit)
            return jacobian @ (fit.barycenter.masses - self.target) @ basis / start.residual**2

        relative_noise = NOISE / start.residual / NOISE_MARGIN
        found = minimize(
            loss,
            np.zeros(count),
            jac=gradient,
            method="SLSQP",
            constraints=[
                LinearConstraint(basis, lb=-start.weights),
                LinearConstraint(basis.sum(axis=0), lb=0, ub=0),
            ],
            options={"ftol": LEAST_GAIN + relative_noise, "maxiter": MAX_STEPS},
        )
        return bool(found.success)
