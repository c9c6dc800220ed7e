"""Finds weights from which Newton's method can start: near the solution, and with no empty cell."""

from dataclasses import replace

import numpy as np

from geomot.arrays import Floats, group_sums
from geomot.diagrams.sites import squared_gaps
from geomot.domains import line
from geomot.semidiscrete.insertion import fitted_levels, revive
from geomot.semidiscrete.merging import first_inseparable
from geomot.semidiscrete.methods import roughly_solved
from geomot.semidiscrete.problem import Problem, State

# A cell with less of its target than this holds back the first steps, and is refitted.
STARVED = 0.05
# The roughness that is good enough before the last stage.
ROUGH_TOL = 0.015
# At first, each target is raised by this much of the mean of the run of sites that it is in.
EVENNESS = 0.3
RUN = 16
# Up to this size a problem is its own sample.
SMALL = 16384


def cold_start(problem: Problem) -> State:
    """Start with shares that are evened out locally, and restore their contrast in stages.

    A cell far smaller than its neighbours is crushed by their least error, so it should get small
    only once they are nearly right.
    """
    if problem.domain.dim == 1:
        domain = problem.domain
        return problem.state(
            *line.solve(domain.frame, domain.profile, problem.points, problem.targets)
        )
    evenness = EVENNESS
    eased = _eased(problem, evenness)
    state = _first_state(eased)
    while eased is not problem:
        state = roughly_solved(eased, state, ROUGH_TOL)
        evenness *= 0.1
        eased = _eased(problem, evenness)
        state = eased.state(state.levels, state.cells)
    return state


def warm_start(problem: Problem, levels: Floats, guess: State | None = None) -> State:
    """Start from the given levels, unless they are further off than a cold start would be."""
    if problem.domain.dim == 1:
        return cold_start(problem)
    state = revive(problem, levels, 1e-4, most=0.25, guess=guess)
    if state.roughness < 1.5:
        return state
    del state
    return cold_start(problem)


def _first_state(problem: Problem) -> State:
    """Stretch the sites over a box if that is about right, or else solve from coarse to fine."""
    if problem.partial:
        state = revive(problem, _ball_levels(problem), STARVED, most=0.25)
        if state.roughness < 1.5:
            return state
        del state
    elif problem.domain.is_uniform:
        # A cloud's rim holds back Newton's steps in proportion to its size. A torus has no rim.
        rimless = problem.domain.frame.periodic.all()
        if len(problem) <= SMALL:
            state = _stretched(problem)
            if state.roughness < (3 if rimless else 1.5):
                return state
        elif _stretched(_coarsened(problem, 64)).roughness < (3.5 if rimless else 0.7):
            return revive(problem, _stretched_levels(problem), 1e-9)
    return _refined(problem)


def _eased(problem: Problem, evenness: float) -> Problem:
    """Raise small targets toward those near them, and keep the total of each run of sites.

    Returns `problem` itself if that would change little.
    """
    targets = problem.targets
    if evenness * targets.max() < 3 * targets.min():
        return problem
    runs = np.arange(len(targets)) // RUN

    def local_mean(values: Floats) -> Floats:
        return (group_sums(runs, values) / np.bincount(runs))[runs]

    # One giant among dwarfs must not lend them its mass, since they would have to pass it all back.
    mean = local_mean(targets)
    raised = targets + evenness * np.minimum(mean, 100 * np.exp(local_mean(np.log(targets))))
    if (raised < 4 * targets).all():
        return problem
    return replace(problem, targets=raised * mean / local_mean(raised))


def _ball_levels(problem: Problem) -> Floats:
    """Give each site the ball that would hold its target if it were alone."""
    return problem.ball_radii() ** 2 - squared_gaps(problem.domain.frame, problem.points)


def _stretched(problem: Problem) -> State:
    return problem.evaluate(_stretched_levels(problem), None)


def _stretched_levels(problem: Problem) -> Floats:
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
        # From the middle site's anchor, a site's power at x is x² - 2 x p + bowl, and its level is
        # minus that at its own anchor. No term is shared by all sites, since it might be huge.
        origin = anchor[len(anchor) // 2]
        offset = (x - low) - 0.5 * (high - low)
        bowl = offset * (scale * offset + side + 2 * (frame.origin[axis] - origin))
        step = anchor - origin
        levels -= step * (step - 2 * (x - origin)) + bowl
    return problem.gauged(levels)


def _coarsened(problem: Problem, factor: int) -> Problem:
    """Merge runs of sites, which are nodes of their k-d tree, into their centres of mass."""
    starts = np.arange(0, len(problem), factor)
    targets = np.add.reduceat(problem.targets, starts)
    firsts = problem.points[starts]
    offsets = problem.points - np.repeat(firsts, factor, axis=0)[: len(problem)]
    points = firsts + np.add.reduceat(offsets * problem.targets[:, None], starts) / targets[:, None]
    # On a lattice two runs can have the same centre.
    first = first_inseparable(problem.domain.frame, points)
    kept = np.flatnonzero(first == np.arange(len(first)))
    return replace(problem, points=points[kept], targets=group_sums(first, targets)[kept])


def _refined(problem: Problem) -> State:
    """Solve a coarser problem roughly, and fit the sites into its cells."""
    if len(problem) == 1:
        return revive(problem, _ball_levels(problem) if problem.partial else np.zeros(1), 1e-9)
    coarse = _eased(_coarsened(problem, 2**problem.domain.rank), EVENNESS)
    state = roughly_solved(coarse, _refined(coarse), ROUGH_TOL)
    levels = problem.gauged(fitted_levels(coarse, state, problem.points))
    del state
    return revive(problem, levels, STARVED)
