"""Minimises an action over positive masses, by a primal-dual barrier method."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot._base.monitoring import Record
from geomot.dynamic.action import Action, Motion, Step

MAX_STEPS = 300
MAX_MISSED_SOLVES = 10  # In a row. The system is then too ill-conditioned for double precision.
ARMIJO = 0.01
SHORTEST_STEP = 1e-8
TO_BOUNDARY = 0.99  # The largest part of a mass or dual that a step may take away.
DUAL_SPREAD = 1e3  # How far a dual may be from its value on the central path.
ROUNDING = 1e-13  # Of the objective, relative to it.

# The barrier parameter is kept as `gap`: the duality gap at its point of the central path.
FIRST_GAP = 0.1  # Relative to the action at the start.
FIRST_ENERGY_GAP = 0.01  # Added with a free energy, since the action may then start at zero.
FINAL_GAP = 0.5  # Relative to the error that is allowed. The gap falls no lower.
# Once the squared Newton decrement is under CENTRED times the gap, that is multiplied by SHRINK.
CENTRED = 2
SHRINK = 0.2
WELL_CENTRED = 0.1
FAST_SHRINK = 0.03


class Minimum(NamedTuple):
    """All rows of masses, and the action there."""

    masses: Floats
    motion: Motion
    converged: bool


def free_energy(masses: Floats, volumes: Floats, potential: Floats) -> float:
    """Return the entropy against the volumes, plus the potential energy."""
    held = masses > 0
    return inner(masses[held], np.log(masses[held] / volumes[held]) + potential[held])


class Barrier:
    """Follows the central path, on which the objective is within `gap` of its minimum.

    It starts from rows of masses, each free one mixed with its entry of `uniform_parts` times the
    uniform measure. With a `potential`, the free energy of the last row is added, and tolerances
    are absolute.
    """

    def __init__(
        self, action: Action, start: Floats, uniform_parts: Floats, potential: Floats | None = None
    ) -> None:
        self.action = action
        self.potential = potential
        uniform = action.rescaled(action.volumes[None])
        self.fixed = action.rescaled(start[: action.n_fixed])
        parts = uniform_parts[:, None]
        self.free = action.rescaled(start[action.n_fixed :] * (1 - parts) + parts * uniform)
        self.weights = np.broadcast_to(uniform / (len(self.free) * uniform.sum()), self.free.shape)
        self.motion, self.value = self._evaluate(self.free)
        self.rounding_action = action.of_rounding(np.r_[self.fixed, self.free])
        energy_gap = 0 if potential is None else FIRST_ENERGY_GAP
        self.gap = max(FIRST_GAP * self.motion.value + energy_gap, self.rounding_action)
        self.duals = self._central_duals()

    def minimize(self, tol: float, record: Record) -> Minimum:
        """Take Newton steps, and lower the gap whenever they have come near the central path."""
        if not self.motion.is_solved:
            return Minimum(np.r_[self.fixed, self.free], self.motion, converged=False)
        decrement = np.inf
        missed_solves = 0
        converged = False
        for _ in range(MAX_STEPS):
            allowed = tol * self._scale() + self._noise()
            if decrement < CENTRED * self.gap:
                shrink = FAST_SHRINK if decrement < WELL_CENTRED * self.gap else SHRINK
                self.gap = max(shrink * self.gap, min(FINAL_GAP * allowed, self.gap))
            (step, is_solved), decrement = self._newton_step()
            error = max(self.gap, abs(decrement))
            record(error * tol / allowed)
            # A step whose solve missed its bound may pass the line search, but proves nothing.
            missed_solves = 0 if is_solved else missed_solves + 1
            converged = bool(is_solved and error <= allowed)
            has_moved = self._line_search(step, decrement)
            if converged or not has_moved or missed_solves == MAX_MISSED_SOLVES:
                break
        return Minimum(np.r_[self.fixed, self.free], self.motion, converged)

    def _scale(self) -> float:
        return self.motion.value if self.potential is None else 1.0

    def _noise(self) -> float:
        """Return the error in the objective that the rounding of the masses may cause."""
        of_masses = self.rounding_action + np.sqrt(self.rounding_action * self.motion.value)
        return of_masses + ROUNDING * max(self._scale(), abs(self.value))

    def _central_duals(self) -> Floats:
        return self.gap * self.weights / self.free

    def _evaluate(self, free: Floats) -> tuple[Motion, float]:
        motion = self.action.at(np.r_[self.fixed, free])
        if self.potential is None:
            return motion, motion.value
        return motion, motion.value + free_energy(free[-1], self.action.volumes, self.potential)

    def _newton_step(self) -> tuple[Step, float]:
        """Return the step for the objective with its barrier, and the squared Newton decrement."""
        action = self.action
        gradient = self.motion.gradient[action.n_fixed :] - self._central_duals()
        curvature = self.duals / self.free
        if self.potential is not None:
            gradient[-1] += np.log(self.free[-1] / action.volumes) + self.potential
            curvature[-1] += 1 / self.free[-1]
        gradient -= action.sums(gradient * self.free) / action.totals[action.labels]
        step = action.newton_step(self.motion, curvature, gradient)
        return step, -inner(gradient, step.change)

    def _line_search(self, step: Floats, decrement: float) -> bool:
        """Backtrack until the Armijo condition holds, and say whether it did."""
        length = fraction_to_boundary(self.free, step)
        while length > SHORTEST_STEP:
            trial = self.action.rescaled(self.free + length * step)
            motion, value = self._evaluate(trial)
            change = value - self.value - self.gap * inner(self.weights, np.log(trial / self.free))
            if motion.is_solved and change <= self._noise() - ARMIJO * length * decrement:
                dual_step = self._central_duals() - self.duals * (1 + step / self.free)
                self.free = trial
                self.motion = motion
                self.value = value
                self._move_duals(dual_step)
                return True
            length /= 2
        return False

    def _move_duals(self, step: Floats) -> None:
        central = self._central_duals()
        moved = self.duals + fraction_to_boundary(self.duals, step) * step
        self.duals = np.clip(moved, central / DUAL_SPREAD, central * DUAL_SPREAD)


def fraction_to_boundary(values: Floats, step: Floats) -> float:
    """Return the longest step, up to 1, that keeps a little of each value."""
    return TO_BOUNDARY / max(float((-step / values).max()), TO_BOUNDARY)
