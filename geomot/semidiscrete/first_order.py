"""Gradient ascent and L-BFGS on the dual, which need no linear solves and many more steps."""

from collections.abc import Iterator

import numpy as np

from geomot.lbfgs import Memory
from geomot.semidiscrete.line_search import line_search
from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State


def first_order_steps(
    problem: Problem, state: State, tol: float, memory_size: int
) -> Iterator[State]:
    """As `newton_steps`. The gradient of the dual is the targets less the masses."""
    memory = Memory(memory_size)
    # A cell whose facets all lie in blanks moves as if they had a little mass.
    softest = problem.targets / (problem.domain.frame.diameter * problem.spread)
    while state.least_ratio > 0:
        hessian = problem.hessian(state)
        check_separable(problem, state, hessian, tol)
        stiffness = np.maximum(hessian.diagonal() * problem.hessian_unit, softest)
        masses = state.cells.integrals.masses
        direction = memory.direction(masses - problem.targets, 0.5 / stiffness)
        found = line_search(problem, state, problem.gauged(direction), 1.0, tol)
        if found is None:
            if not memory:
                return
            memory.clear()
            continue
        memory.add(found[0].levels - state.levels, found[0].cells.integrals.masses - masses)
        state = found[0]
        yield state
