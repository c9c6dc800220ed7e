"""Convex programs, through CVXPY and Clarabel."""

import warnings
from typing import Any

import numpy as np

from geomot._base.arrays import TINY, Floats
from geomot._base.extras import needs_extra
from geomot._base.resources import thread_count
from geomot.errors import ConvergenceError

with needs_extra("variants", "geomot.variants"):
    import cvxpy

cp: Any = cvxpy

ACCEPTED_GAP = 1e-6  # The largest relative duality gap of an answer that is returned.


def minimize(objective: Any, constraints: list[Any], *, tol: float = 1e-8) -> float:
    """Solve a program, which leaves the solution in its variables, and return the least value.

    The solver may stop well short of `tol`, so the caller must check the solution.
    """
    problem = cp.Problem(cp.Minimize(objective), constraints)
    if not problem.is_dcp():
        raise ValueError("the problem is not convex by CVXPY's rules; production must be concave")
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(
                solver="CLARABEL",
                tol_gap_abs=tol,
                tol_gap_rel=tol,
                tol_feas=tol,
                max_threads=thread_count(),
            )
    except cp.SolverError:
        raise ConvergenceError("the convex solver failed; rescale the input", None) from None
    if problem.status not in ("optimal", "optimal_inaccurate"):
        raise ConvergenceError(f"the convex solver ended as {problem.status}", None)
    return float(problem.solution.opt_val)


def with_marginals(plan: Floats, a: Floats, b: Floats) -> Floats:
    """Round a plan to one with exact marginals, as Altschuler, Weed and Rigollet (2017) do."""
    plan = plan.clip(0)
    plan *= (a / np.maximum(plan.sum(axis=1), a + TINY))[:, None]
    plan *= b / np.maximum(plan.sum(axis=0), b + TINY)
    unsent = (a - plan.sum(axis=1)).clip(0)
    unfilled = (b - plan.sum(axis=0)).clip(0)
    return plan + np.outer(unsent, unfilled / (unfilled.sum() or 1))
