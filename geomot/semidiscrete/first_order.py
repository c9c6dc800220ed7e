"""Gradient ascent and L-BFGS on the dual, which need no linear solves and many more steps."""

from collections.abc import Iterator

import numpy as np

from geomot._linalg.lbfgs import Memory
from geomot.semidiscrete.line_search import line_search
from geomot.semidiscrete.merging import check_separable
from geomot.semidiscrete.problem import Problem, State


def first_order_steps(
    problem: Problem, state: State, tol: float, memory_size: int
) -> Iterator[State]:
    """As `newton_steps`, with the Hessian's diagonal as a preconditioner."""
    memory = Memory(memory_size)
    # A cell whose facets all lie in zero density moves as if they had a little mass.
    least_diagonal = problem.targets / problem.weight_scale
    while state.min_ratio > 0 and state.residual > tol:
        hessian = problem.hessian(state)
        check_separable(problem, state, hessian, tol)
        diagonal = np.maximum(hessian.diagonal() * problem.hessian_unit, least_diagonal)
        direction = memory.direction(-state.gradient, 0.5 / diagonal)
        found = line_search(problem, state, problem.fix_gauge(direction), 1.0, tol)
        if found is None:
            if not memory:
                return
            memory.clear()
            continue
        previous = state
        state, _ = found
        memory.add(state.potentials - previous.potentials, state.masses - previous.masses)
        yield state
