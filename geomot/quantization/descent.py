"""Lloyd's iteration and L-BFGS on the places of points."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from geomot.arrays import Bools, Floats, inner, row_dots
from geomot.domains import Frame
from geomot.lbfgs import Memory
from geomot.quantization.confinement import Confinement
from geomot.quantization.energies import Energy, FixedMasses, Placement
from geomot.quantization.seeding import helpful_places

MEMORY = 5
# A cell's variance over the squared distance to its nearest neighbour is 1/6 for a square, 1/4 for
# a cube and 5/12 for a rectangle of sides 2 and 1.
ELONGATED = 0.35
PERTURBATION = 0.2  # In radii of the cells.
MAX_ESCAPE_STEPS = 40
CLEAR_GAIN = 0.01  # Of the cost.


class Position:
    """A placement, with the Lloyd step that its points are allowed."""

    def __init__(self, placement: Placement, confinement: Confinement) -> None:
        self.placement = placement
        self._confinement = confinement

    @cached_property
    def steps(self) -> Floats:
        """From each point to the allowed place that is nearest its centroid."""
        return self._confinement.allowed_pulls(self.placement.points, self.placement.pulls)

    @cached_property
    def stiffness(self) -> Floats:
        """The second derivative by each coordinate if the cells stayed as they are."""
        return np.repeat(2 * self.placement.fractions, self.steps.shape[1]).reshape(
            self.steps.shape
        )

    @cached_property
    def gradient(self) -> Floats:
        """The derivative of the cost by the points, along the allowed directions."""
        return -self.stiffness * self.steps

    @cached_property
    def residual(self) -> float:
        """The root mean square of the Lloyd steps, each in units of its cell's radius."""
        relative = row_dots(self.steps, self.steps) / (self.placement.spreads + 1e-300)
        return float(np.sqrt(inner(self.placement.fractions, relative)))


class Descent:
    """Lowers an energy step by step. No step raises it."""

    def __init__(self, energy: Energy, confinement: Confinement, points: Floats) -> None:
        self._energy, self._confinement = energy, confinement
        self.n_evaluations = 1
        self._accuracy = 0.01  # The loosest that masses may be.
        placement = energy(confinement.parted(points), None, self._accuracy)
        # Points that contest a flat face have no transport, and so no energy, until they move.
        for scale in (1e-4, 1e-3, 1e-2):
            if placement.cost < np.inf:
                break
            placement = energy(confinement.shaken(points, scale), None, self._accuracy)
            self.n_evaluations += 1
        self.position = Position(placement, confinement)

    def run(self, method: str, relaxation: float, tol: float) -> Iterator[Position]:
        """Yield each new position, until one is within `tol` and no saddle, or no step helps."""
        yield from self._descend(method, relaxation, tol)
        while self.has_converged(tol) and (lower := self._escape_saddle(tol)):
            self.position = lower
            yield lower
            yield from self._descend(method, relaxation, tol)

    def _descend(self, method: str, relaxation: float, tol: float) -> Iterator[Position]:
        memory = Memory(MEMORY)
        step: Callable[[], Position | None] = (
            (lambda: self._lbfgs_step(memory))
            if method == "lbfgs"
            else (lambda: self._lloyd_step(relaxation))
        )
        while not self.has_converged(tol):
            found = self._reseeding_step() if self._idle().any() else step()
            if found is not None:
                self.position = found
                yield found
            elif not self._sharpen():
                return

    def has_converged(self, tol: float) -> bool:
        """Whether every point that may move has mass, and is within `tol` of its centroid."""
        return self.position.residual <= tol and not self._idle().any()

    def _escape_saddle(self, tol: float) -> Position | None:
        """Return a clearly lower position that descent reaches from a perturbed copy of this one.

        Descent keeps the symmetry of its start, so points on a line or circle end at a saddle, in
        strips or wedges. Only such elongated cells are worth the trial.
        """
        here, confinement = self.position.placement, self._confinement
        if confinement.fixed.all() or _elongation(confinement.domain.frame, here) < ELONGATED:
            return None
        radii = np.sqrt(here.spreads)[:, None]
        noise = PERTURBATION * radii * confinement.rng.standard_normal(here.points.shape)
        trial = Descent(self._energy, confinement, confinement.moved(here.points, noise))
        steps = islice(trial._descend("lbfgs", 1.0, tol / 10), MAX_ESCAPE_STEPS)
        goal = (1 - CLEAR_GAIN) * here.cost
        lower = next((each for each in steps if each.placement.cost < goal), None)
        self.n_evaluations += trial.n_evaluations
        return lower

    def _sharpen(self) -> bool:
        """Evaluate again more accurately, since loose masses may hide a gain. False if in vain."""
        here = self.position.placement
        if not isinstance(self._energy, FixedMasses) or self._accuracy < 1e-5:
            return False
        self._accuracy /= 30
        self.n_evaluations += 1
        self.position = Position(self._energy(here.points, here, self._accuracy), self._confinement)
        return True

    def _lloyd_step(self, relaxation: float) -> Position | None:
        """Any relaxation up to 2 lowers the energy, unless confinement or rounding interferes."""
        found = self._try(relaxation * self.position.steps)
        return found or (self._try(self.position.steps) if relaxation != 1 else None)

    def _lbfgs_step(self, memory: Memory) -> Position | None:
        """Preconditioned by the masses, so that without a memory it is a Lloyd step."""
        here = self.position
        found = None
        if memory:
            direction = memory.direction(here.gradient, 1 / np.maximum(here.stiffness, 1e-300))
            found = self._try(direction) or self._try(0.3 * direction)
        if found is None:
            memory.clear()
            found = self._try(here.steps)
        if found is not None:
            memory.add(
                found.placement.points - here.placement.points, found.gradient - here.gradient
            )
        return found

    def _reseeding_step(self) -> Position | None:
        """Move the points without mass, which can only lower the energy."""
        here, limits, idle = self.position.placement, self._confinement, self._idle()
        steps = np.zeros(here.points.shape)
        places = helpful_places(limits.domain, here, idle.sum(), limits.rng, limits.workers)
        steps[idle] = places - here.points[idle]
        return self._try(steps)

    def _idle(self) -> Bools:
        return (self.position.placement.fractions == 0) & ~self._confinement.fixed

    def _try(self, steps: Floats) -> Position | None:
        """Return the position after some steps, if its energy is lower."""
        here = self.position
        points = self._confinement.moved(here.placement.points, steps)
        accuracy = float(np.clip(0.2 * here.residual, 1e-7, self._accuracy))
        placement = self._energy(points, here.placement, accuracy)
        self.n_evaluations += 1
        return (
            Position(placement, self._confinement) if placement.cost < here.placement.cost else None
        )


def _elongation(frame: Frame, placement: Placement) -> float:
    """Return the upper quartile, over a few cells, of the ratio that `ELONGATED` bounds."""
    points = placement.points
    ratios = []
    for row in range(0, len(points), len(points) // 16 + 1):
        arms = frame.shortest(points - points[row])
        squared_distances = row_dots(arms, arms)
        nearest = squared_distances.min(initial=np.inf, where=squared_distances > 0)
        ratios.append(placement.spreads[row] / nearest)
    return float(sorted(ratios)[3 * len(ratios) // 4])
