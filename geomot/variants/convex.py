"""Convex programs, through CVXPY and Clarabel."""

import warnings
from typing import Any

from geomot.errors import ConvergenceError

try:
    import cvxpy
except ImportError:
    raise ImportError("geomot.variants needs CVXPY: pip install cvxpy") from None

cp: Any = cvxpy


def minimize(objective: Any, constraints: list[Any]) -> float:
    """Solve a program, which leaves the solution in its variables, and return the least value."""
    problem = cp.Problem(cp.Minimize(objective), constraints)
    if not problem.is_dcp():
        raise ValueError("the problem is not convex by CVXPY's rules; production must be concave")
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(solver="CLARABEL")
    except cp.SolverError:
        raise ConvergenceError("the convex solver failed; rescale the input", None) from None
    # Clarabel's "inaccurate" still means a gap under 5e-5.
    if problem.status not in ("optimal", "optimal_inaccurate"):
        raise ConvergenceError(f"the convex solver ended as {problem.status}", None)
    return float(problem.value)
