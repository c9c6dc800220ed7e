"""Minimises an action over positive masses, by a primal-dual barrier method."""

from typing import NamedTuple

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot._base.monitoring import Record
from geomot.dynamic.action import Action, Motion

MAX_STEPS = 300


class Minimum(NamedTuple):
    """All rows of masses, and the action there."""

    masses: Floats
    motion: Motion
    converged: bool


def free_energy(masses: Floats, volumes: Floats, potential: Floats) -> float:
    """Return the entropy against the volumes, plus the potential energy."""
    held = masses > 0
    return inner(masses[held], np.log(masses[held] / volumes[held]) + potential[held])


def minimize(
    action: Action,
    start: Floats,
    blur: Floats,
    tol: float,
    record: Record,
    potential: Floats | None = None,
) -> Minimum:
    """Start from rows of masses, each free one mixed with the fraction `blur` of an even measure.

    With a `potential`, the free energy of the last row is added, and `tol` is absolute.
    """
    fixed = action.rescaled(start[: action.n_fixed])
    even = action.rescaled(action.volumes[None])
    free = action.rescaled(start[action.n_fixed :] * (1 - blur[:, None]) + blur[:, None] * even)
    weights = np.broadcast_to(even / (len(free) * even.sum()), free.shape)

    def evaluate(rows: Floats) -> tuple[Motion, float]:
        motion = action.at(np.r_[fixed, rows])
        extra = 0 if potential is None else free_energy(rows[-1], action.volumes, potential)
        return motion, motion.value + extra

    motion, value = evaluate(free)
    gap = 0.1 * motion.value + (0 if potential is None else 0.01)  # That the barrier leaves.
    grain = action.of_rounding(np.r_[fixed, free])
    gap = max(gap, grain)
    duals = gap * weights / free
    converged, decrement = False, np.inf
    for _ in range(MAX_STEPS):
        scale = motion.value if potential is None else 1.0
        noise = grain + np.sqrt(grain * abs(motion.value)) + 1e-13 * max(scale, abs(value))
        wanted = tol * scale + noise
        if decrement < 2 * gap:
            gap = max(gap * (0.03 if decrement < 0.1 * gap else 0.2), min(0.5 * wanted, gap))
        gradient = motion.gradient[action.n_fixed :] - gap * weights / free
        curvature = duals / free
        if potential is not None:
            gradient[-1] += np.log(free[-1] / action.volumes) + potential
            curvature[-1] += 1 / free[-1]
        gradient -= action.sums(gradient * free) / action.totals[action.labels]
        step = action.newton_step(motion, curvature, gradient)
        decrement = -inner(gradient, step)
        converged = bool(gap <= wanted and abs(decrement) <= wanted)

        record(max(gap, abs(decrement)) * tol / wanted)
        length = _reach(free, step)
        while length > 1e-8:
            trial = action.rescaled(free + length * step)
            tried, new = evaluate(trial)
            change = new - value - gap * inner(weights, np.log(trial / free))
            if change <= -0.01 * length * decrement + noise:
                break
            length /= 2
        else:
            break
        dual_step = gap * weights / free - duals * (1 + step / free)
        free, motion, value = trial, tried, new
        central = gap * weights / free
        duals = np.clip(duals + _reach(duals, dual_step) * dual_step, central / 1e3, central * 1e3)
        if converged:
            break
    return Minimum(np.r_[fixed, free], motion, converged)


def _reach(values: Floats, step: Floats) -> float:
    """Return the longest step, up to 1, that keeps a little of each value."""
    return 0.99 / max(float((-step / values).max()), 0.99)
