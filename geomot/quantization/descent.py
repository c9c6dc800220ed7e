"""Lloyd's method (1982), and L-BFGS on the same energy (Liu and others, 2009)."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from geomot._base.arrays import TINY, Floats, row_dots
from geomot._linalg.lbfgs import Memory
from geomot.quantization.constraints import Constraints
from geomot.quantization.energies import Energy, Placement
from geomot.quantization.iterate import Iterate
from geomot.quantization.seeding import reseeding_points

LBFGS_MEMORY = 5
BACKTRACK = 0.3  # An L-BFGS step that fails is tried once more, at this fraction.

# With fixed masses, transport is solved to a fraction of the residual, between two bounds. If no
# step helps, the upper bound is divided by `TIGHTENING`, while it is above `LAST_ACCURACY`.
ACCURACY_PER_RESIDUAL = 0.2
BEST_ACCURACY = 1e-7
FIRST_ACCURACY = 0.01
LAST_ACCURACY = 1e-5
TIGHTENING = 30

# In diameters of the domain: noise that is tried on a start for which there is no transport.
START_NOISES = (1e-4, 1e-3, 1e-2)
SADDLE_NOISE = 0.2  # In radii of the cells.
FEW_POINTS = 32
SAME_RADIUS = 1e-12  # Of the largest.
MAX_ESCAPE_STEPS = 40
CLEAR_GAIN = 0.01  # Of the cost.


class Descent:
    """Lowers an energy step by step. No step raises it."""

    def __init__(self, energy: Energy, constraints: Constraints, points: Floats) -> None:
        self._energy = energy
        self._constraints = constraints
        self._accuracy = FIRST_ACCURACY
        self._memory = Memory(LBFGS_MEMORY)
        self.n_evaluations = 0
        self.current = self._evaluate(constraints.separated(points), None, self._accuracy)
        # Points that contest a flat face have no transport, and so no energy, until they move.
        for noise in START_NOISES:
            if self.current.placement.cost < np.inf:
                break
            perturbed = constraints.perturbed(points, noise * constraints.engine.frame.diameter)
            self.current = self._evaluate(perturbed, None, self._accuracy)

    def run(
        self, step: Callable[[], Iterate | None], tol: float, *, is_start_given: bool
    ) -> Iterator[Iterate]:
        """Yield each new iterate, until one is within `tol` and no saddle, or no step helps."""
        start = self.current.placement.points
        yield from self._descend(step, tol)
        while is_start_given and (lower := self._escape_saddle(start, tol)):
            self.current = lower
            start = lower.placement.points
            self._memory.clear()
            yield lower
            yield from self._descend(step, tol)

    def _descend(self, step: Callable[[], Iterate | None], tol: float) -> Iterator[Iterate]:
        while not self.current.has_converged(tol):
            lower = self._reseeding_step() if self.current.is_empty.any() else step()
            if lower is not None:
                self.current = lower
                yield lower
            elif not self._tighten_accuracy():
                return

    def lloyd_step(self, relaxation: float = 1.0) -> Iterate | None:
        """Move each point toward its centroid, and compute the cells again.

        Any relaxation up to 2 lowers the energy, unless constraints or rounding interfere.
        """
        lower = self._try(relaxation * self.current.lloyd_steps)
        return lower or (self._try(self.current.lloyd_steps) if relaxation != 1 else None)

    def lbfgs_step(self) -> Iterate | None:
        """Take a quasi-Newton step. The masses precondition it, so the first is a Lloyd step."""
        current = self.current
        memory = self._memory
        lower = None
        if memory:
            direction = memory.direction(current.gradient, 1 / np.maximum(current.diagonal, TINY))
            lower = self._try(direction) or self._try(BACKTRACK * direction)
        if lower is None:
            memory.clear()
            lower = self._try(current.lloyd_steps)
        if lower is not None:
            moves = lower.placement.points - current.placement.points
            memory.add(moves, lower.gradient - current.gradient)
        return lower

    def _reseeding_step(self) -> Iterate | None:
        """Move the points without mass, which can only lower the energy."""
        placement = self.current.placement
        is_empty = self.current.is_empty
        constraints = self._constraints
        places = reseeding_points(constraints.engine, placement, is_empty.sum(), constraints.rng)
        steps = np.zeros(placement.points.shape)
        steps[is_empty] = places - placement.points[is_empty]
        return self._try(steps)

    def _try(self, steps: Floats) -> Iterate | None:
        """Return the iterate after some steps, if its energy is lower."""
        placement = self.current.placement
        points = self._constraints.moved(placement.points, steps)
        accuracy = ACCURACY_PER_RESIDUAL * self.current.residual
        trial = self._evaluate(points, placement, min(max(accuracy, BEST_ACCURACY), self._accuracy))
        return trial if trial.placement.cost < placement.cost else None

    def _evaluate(self, points: Floats, earlier: Placement | None, accuracy: float) -> Iterate:
        self.n_evaluations += 1
        return Iterate(self._energy(points, earlier, accuracy), self._constraints)

    def _tighten_accuracy(self) -> bool:
        """Evaluate again more accurately, since loose masses may hide a gain. False if in vain."""
        if self._energy.is_exact or self._accuracy < LAST_ACCURACY:
            return False
        self._accuracy /= TIGHTENING
        placement = self.current.placement
        self.current = self._evaluate(placement.points, placement, self._accuracy)
        return True

    def _escape_saddle(self, start: Floats, tol: float) -> Iterate | None:
        """Return a clearly lower iterate that descent reaches from a perturbed copy of this one.

        Descent keeps the symmetry of its start, so points on a line or circle end at a saddle, in
        strips or wedges. Among many points, the trial is made only if there is a sign of that.
        """
        placement = self.current.placement
        constraints = self._constraints
        if constraints.fixed.all() or not self.current.has_converged(tol):
            return None
        if not (
            len(start) <= FEW_POINTS
            or _looks_symmetric(start)
            or self.current.has_elongated_cells()
        ):
            return None
        deviations = SADDLE_NOISE * np.sqrt(placement.squared_radii)[:, None]
        trial = Descent(
            self._energy, constraints, constraints.perturbed(placement.points, deviations)
        )
        iterates = islice(trial._descend(trial.lbfgs_step, tol / 10), MAX_ESCAPE_STEPS)
        goal = (1 - CLEAR_GAIN) * placement.cost
        lower = next((each for each in iterates if each.placement.cost < goal), None)
        self.n_evaluations += trial.n_evaluations
        return lower


def _looks_symmetric(points: Floats) -> bool:
    """Say whether points come in twos or more at one distance from their mean, as images do."""
    arms = points - points.mean(axis=0)
    squared_radii = np.sort(row_dots(arms, arms))
    is_repeat = np.diff(squared_radii) <= SAME_RADIUS * squared_radii[-1]
    return bool(is_repeat.sum() >= len(points) // 3)
