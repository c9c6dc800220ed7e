"""Finds weights from which Newton's method can start: near the solution, and with no empty cell."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from geomot.semidiscrete.insertion import fitted_levels, revive
from geomot.semidiscrete.merging import InseparableSites
from geomot.semidiscrete.newton import newton_steps
from geomot.semidiscrete.problem import Problem, State
from geomot.validation import Floats

# A cell with less of its target than this holds back the first steps, and is refitted.
STARVED = 0.05
# The roughness that is good enough on a coarse level, and the steps that it may take.
COARSE_TOL = 0.1
COARSE_STEPS = 40
# Up to this size a problem is its own sample.
SMALL = 2048


def cold_start(problem: Problem) -> State:
    """Stretch the sites over a box if that is about right, or else solve from coarse to fine."""
    if problem.domain.is_uniform:
        if len(problem) <= SMALL:
            state = _stretched(problem)
            if state.roughness < 1.5:
                return state
        elif _stretched(_coarsened(problem, 64)).roughness < 1.0:
            return revive(problem, _stretched(problem), 1e-9)
    return _refined(problem)


def warm_start(problem: Problem, levels: Floats) -> State:
    """Start from the given levels, unless they are further off than a cold start would be."""
    state = problem.evaluate(levels, None, moments=True)
    if np.count_nonzero(state.ratios < STARVED) < 0.25 * len(problem) or state.roughness < 1.5:
        state = revive(problem, state, STARVED if state.least_ratio == 0 else 1e-4)
        if state.roughness < 1.5:
            return state
    del state
    return cold_start(problem)


def _stretched(problem: Problem) -> State:
    """Give each site a cell around its place in a copy of the cloud that just fills the box."""
    frame = problem.domain.frame
    anchors = frame.anchors(problem.points)
    levels = np.zeros(len(problem))
    for axis in np.flatnonzero(~frame.periodic):
        x, anchor = problem.points[:, axis], anchors[:, axis]
        low, high = x.min(), x.max()
        if high == low:
            continue
        side = frame.edges[axis, axis]
        scale = side * (1 - 1 / len(problem)) / (high - low)
        centred = (x - low) - 0.5 * (high - low)
        inside = (anchor - frame.origin[axis]) - 0.5 * side
        middle = (low - frame.origin[axis]) + 0.5 * (high - low - side)
        # The power of a site is x² - 2 x p + scale * centred², and its level is minus that at the
        # anchor. Terms that are the same for all sites are left out, since they may be huge.
        levels -= inside * (inside - 2 * centred) + scale * centred**2
        levels += 2 * middle * (anchor - anchor[len(anchor) // 2])
    return problem.evaluate(levels, None)


def _coarsened(problem: Problem, factor: int) -> Problem:
    """Merge runs of sites, which are nodes of their k-d tree, into their centres of mass."""
    starts = np.arange(0, len(problem), factor)
    targets = np.add.reduceat(problem.targets, starts)
    firsts = problem.points[starts]
    offsets = problem.points - np.repeat(firsts, factor, axis=0)[: len(problem)]
    points = firsts + np.add.reduceat(offsets * problem.targets[:, None], starts) / targets[:, None]
    return replace(problem, points=points, targets=targets)


def _refined(problem: Problem) -> State:
    """Solve a coarser problem roughly, and fit the sites into its cells."""
    if len(problem) == 1:
        return problem.evaluate(np.zeros(1), None, moments=True)
    coarse = _coarsened(problem, 2**problem.domain.dim)
    state = _refined(coarse)
    if state.least_ratio > 0 and len(coarse) > 1:
        with suppress(InseparableSites):
            for state in islice(newton_steps(coarse, state, COARSE_TOL), COARSE_STEPS):  # noqa: B020
                if state.roughness < COARSE_TOL and state.residual < 1:
                    break
    levels = fitted_levels(coarse, state, problem.points)
    del state
    return revive(problem, problem.evaluate(levels, None, moments=True), STARVED)
