"""Beckmann's problem as a second-order cone program, with one cone for each element.

The primal minimises the sum of t over cones x = (t, m) whose inflow is the excess. The dual keeps
s = (1, -gradient(potential)) in the cones. Steps are Mehrotra's predictor-corrector, with
Nesterov-Todd scaling, and both sides stay feasible throughout.
"""

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot._base.monitoring import Record
from geomot._linalg.factoring import Pattern
from geomot.flows.elements import Elements, dots, norms
from geomot.flows.space import Solution

MAX_STEPS = 100
ROUNDING = 1e-9  # Relative to the cost.
# The first t is this many times the length of its own vector, plus this many mean lengths.
START_OWN = 1.5
START_MEAN = 2
STEP_FRACTION = 0.95  # Of the way to the boundary of the cones.
LONGEST_STEP = 1e9  # Stands for a direction that never leaves them.
DIVERGENCE = 100  # A gap this many times the least so far means that rounding has taken over.
TOL_MARGIN = 0.95  # Leaves room for the last projection to widen the gap.


def solve_cones(elements: Elements, excess: Floats, tol: float, record: Record) -> Solution:
    """Return the vectors m as the flow. They point up the potential."""
    potential = np.zeros(len(excess))
    total = abs(excess).sum()
    if total == 0:
        return Solution(flow=elements.gradient(potential), upper_bound=0.0, potential=potential)
    excess = excess / total
    vectors = elements.made_feasible(elements.gradient(potential), excess)
    lengths = norms(vectors)
    x = np.vstack([START_OWN * lengths + START_MEAN * lengths.mean(), vectors])
    s = np.vstack([np.ones(len(lengths)), np.zeros_like(vectors)])
    system = elements.new_system()
    best_potential = potential
    least_gap = np.inf
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            x, change = _step(elements, system, x, s, excess)
            potential = potential + change
            s[1:] = -elements.gradient(potential)
            lost = cost_of_lost_mass(elements, x[1:], excess, potential)
            gap = 1 - (inner(potential, excess) - lost) / norms(x[1:]).sum()
            is_interior = min(_determinants(x).min(), _determinants(s).min()) > 0
            if not (is_interior and gap < DIVERGENCE * least_gap):
                break
            if gap < least_gap:
                vectors = x[1:]
                best_potential = potential
                least_gap = gap
            record(least_gap)
            if gap <= TOL_MARGIN * tol:
                break
    vectors = elements.made_feasible(vectors, excess)
    cost = norms(vectors).sum()
    lost = cost_of_lost_mass(elements, vectors, excess, best_potential)
    if not lost <= ROUNDING * cost:
        cost += lost
    return Solution(flow=total * vectors, upper_bound=float(total * cost), potential=best_potential)


def cost_of_lost_mass(
    elements: Elements, vectors: Floats, excess: Floats, potential: Floats
) -> float:
    """Return what it costs if the mass that the linear solves missed must cross the whole space."""
    return float(abs(excess - elements.inflow(vectors)).sum() * np.ptp(potential) / 2)


def _step(
    elements: Elements, system: Pattern, x: Floats, s: Floats, excess: Floats
) -> tuple[Floats, Floats]:
    """Return the next x, and the change of the potential."""
    # The Nesterov-Todd scaling is `scale` times the Lorentz boost along `axis`.
    x_size = np.sqrt(_determinants(x))
    s_size = np.sqrt(_determinants(s))
    axis = x / x_size + _reflected(s) / s_size
    axis /= np.sqrt(2 + 2 * dots(x, s) / (x_size * s_size))
    scale = np.sqrt(x_size / s_size)
    size = np.sqrt(x_size * s_size)
    point = scale * _boost(axis, s)  # Both x and s, in the scaled space.
    inverse = _reflected(point) / size
    elements.factor(system, scale**2, np.sqrt(2) * axis[1:])

    def direction(sources: Floats) -> tuple[Floats, Floats]:
        change = system.solve(sources)
        ds = np.vstack([np.zeros(len(size)), elements.gradient(-change)])
        return change, scale * _boost(axis, ds)

    def step_length(step: Floats, fraction: float = 1) -> float:
        seen = _boost(inverse, step)
        to_boundary = 1 / max(((norms(seen[1:]) - seen[0]) / size).max(), 1 / LONGEST_STEP)
        return min(fraction * to_boundary, 1)

    # The predictor is the affine-scaling direction. Its progress sets the centring.
    _, ds = direction(excess)
    dx = -point - ds
    gap = inner(point, point)
    predicted = inner(point + step_length(dx) * dx, point + step_length(ds) * ds)
    target = np.vstack([-dots(dx, ds), -dx[0] * ds[1:] - ds[0] * dx[1:]])
    target[0] += (predicted / gap) ** 2 * gap / len(size)
    # Divide by the point in the cones' Jordan algebra.
    target[0] = dots(inverse, target) / size
    target[1:] = (target[1:] - target[0] * point[1:]) / point[0]

    change, ds = direction(excess - elements.inflow(scale * _boost(axis, target)[1:]))
    dx = target - point - ds
    moved = x + step_length(dx, STEP_FRACTION) * scale * _boost(axis, dx)
    return moved, step_length(ds, STEP_FRACTION) * change


def _determinants(cones: Floats) -> Floats:
    return cones[0] ** 2 - dots(cones[1:], cones[1:])


def _reflected(cones: Floats) -> Floats:
    return np.vstack([cones[0], -cones[1:]])


def _boost(axis: Floats, cones: Floats) -> Floats:
    """Apply the symmetric map of the cone onto itself that takes (1, 0) to `axis`."""
    result = np.empty_like(cones)
    result[0] = dots(axis, cones)
    result[1:] = cones[1:] + (cones[0] + result[0]) / (1 + axis[0]) * axis[1:]
    return result
