"""Beckmann's problem as a second-order cone program, with one cone for each element.

The primal minimises the sum of t over cones x = (t, m) whose inflow is the excess. The dual keeps
s = (1, -gradient(potential)) in the cones. Steps are Mehrotra's, with Nesterov-Todd scaling, and
both sides stay feasible throughout.
"""

import numpy as np

from geomot._base.arrays import Floats, inner
from geomot._base.monitoring import Record
from geomot.flows.elements import Elements, dots, norms
from geomot.flows.space import Solution

MAX_STEPS = 100
ROUNDING = 1e-9  # Relative to the cost.


def solve_cones(elements: Elements, excess: Floats, tol: float, record: Record) -> Solution:
    """Return the vectors m as the flow. They point up the potential."""
    potential = np.zeros(len(excess))
    total = abs(excess).sum()
    if total == 0:
        return Solution(elements.gradient(potential), 0.0, potential)
    excess = excess / total
    vectors = elements.made_feasible(elements.gradient(potential), excess)
    sizes = norms(vectors)
    x = np.vstack([1.5 * sizes + 2 * sizes.mean(), vectors])
    s = np.vstack([np.ones(len(sizes)), np.zeros_like(vectors)])
    best, least = (vectors, potential), np.inf
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            x, change = _step(elements, x, s, excess)
            potential = potential + change
            s[1:] = -elements.gradient(potential)
            # Mass that rounding has lost may have to cross the whole space.
            lost = abs(excess - elements.inflow(x[1:])).sum() * np.ptp(potential)
            cost = norms(x[1:]).sum()
            gap = 1 - (inner(potential, excess) - lost / 2) / cost
            if not (gap < 100 * least and min(_determinants(x).min(), _determinants(s).min()) > 0):
                break
            if gap < least:
                best, least = (x[1:], potential), gap
            record(least)
            if gap <= 0.95 * tol:
                break
    vectors = elements.made_feasible(best[0], excess)
    cost = norms(vectors).sum()
    # If the linear solves missed, the flow is not feasible, and the mass that it loses must count.
    lost = abs(excess - elements.inflow(vectors)).sum() * np.ptp(best[1]) / 2
    if not lost <= ROUNDING * cost:
        cost += lost
    return Solution(total * vectors, float(total * cost), best[1])


def _step(elements: Elements, x: Floats, s: Floats, excess: Floats) -> tuple[Floats, Floats]:
    """Return the next x, and the change of the potential."""
    x_size, s_size = np.sqrt(_determinants(x)), np.sqrt(_determinants(s))
    axis = x / x_size + _reflected(s) / s_size
    axis /= np.sqrt(2 + 2 * dots(x, s) / (x_size * s_size))
    scale, size = np.sqrt(x_size / s_size), np.sqrt(x_size * s_size)
    point = scale * _boost(axis, s)  # Both x and s, in the scaled space.
    inverse = _reflected(point) / size
    elements.factor(scale**2, np.sqrt(2) * axis[1:])

    def direction(sources: Floats) -> tuple[Floats, Floats]:
        change = elements.pattern.solve(sources)
        ds = np.vstack([np.zeros(len(size)), elements.gradient(-change)])
        return change, scale * _boost(axis, ds)

    def reach(step: Floats) -> float:
        seen = _boost(inverse, step)
        return 1 / max(((norms(seen[1:]) - seen[0]) / size).max(), 1e-9)

    _, ds = direction(excess)
    dx = -point - ds
    gap = inner(point, point)
    predicted = inner(point + min(reach(dx), 1) * dx, point + min(reach(ds), 1) * ds)
    target = np.vstack([-dots(dx, ds), -dx[0] * ds[1:] - ds[0] * dx[1:]])
    target[0] += (predicted / gap) ** 2 * gap / len(size)
    # Divide by the point in the cones' Jordan algebra.
    target[0] = dots(inverse, target) / size
    target[1:] = (target[1:] - target[0] * point[1:]) / point[0]

    change, ds = direction(excess - elements.inflow(scale * _boost(axis, target)[1:]))
    dx = target - point - ds
    moved = x + min(0.95 * reach(dx), 1) * scale * _boost(axis, dx)
    return moved, min(0.95 * reach(ds), 1) * change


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
