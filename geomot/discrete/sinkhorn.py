"""Entropic plans, by log-domain Sinkhorn-Newton with ε-scaling.

After each stage the potentials are absorbed into the costs, so that they keep their digits however
small `reg` is (Schmitzer, 2019). Newton's method works on the semi-dual, whose Hessian is the
Laplacian of a graph on the targets.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from geomot._base.arrays import Floats
from geomot.discrete.dense import dense_plan

MAX_STEPS = 200
MAX_CG_STEPS = 200  # About the price of one factorisation.
LEAST_EXPONENT = -300  # Products of smaller terms would be subnormal, and slow.
LEAST_MASS = 1e-100  # Stands for zero in divisions and logarithms.
EXPM1_RATIO = 10  # Where reg is this many times the costs, expm1 keeps digits that exp would lose.

# ε-scaling.
STAGE_RATIO = 4  # The factor by which ε falls in each stage.
STAGE_TOL_POWER = 3  # An early stage may leave an imbalance of this power of ε over the first ε.
WIDE_RANGE = 1e6  # Where costs span more multiples of reg, the exact potentials are a better start.
STAGES_FROM_EXACT = 3  # How many stages then lead down to reg, or to the potentials' rounding.

# Newton's step. The trust radius bounds the change of each potential, in units of ε.
FIRST_RADIUS = 10.0
RADIUS_RANGE = (1, 1e6)
LARGEST_LOG_RATIO = 1  # A target whose log mass is further off first gets a Sinkhorn step.
ARMIJO = 0.1
MAX_HALVINGS = 30
ROUNDING = 1e-14  # Of the dual objective, relative to the sizes of its terms.
CG_RTOL = 0.03  # The forcing term of the inexact Newton method.
RIDGE = 1e-13  # Relative to a mass. It lifts the Laplacian's null vector above rounding.
CHOLESKY_RIDGE = 1e-15  # For each target, on a unit diagonal: a bound on the factor's rounding.
# Smaller masses are raised and weaker edges are dropped, since their products would be subnormal.
LEAST_FACTORED_MASS = 1e-40
WEAKEST_EDGE = 1e-20


def soft_minimum(costs: Floats, masses: Floats, reg: float) -> tuple[Floats, Floats]:
    """Return ``-reg * log(exp(-costs / reg) @ masses)``, and the softmax of its terms.

    Row i of the second is the plan's conditional law, given the source i.
    """
    with np.errstate(divide="ignore", over="ignore"):
        terms = costs - reg * np.log(masses)
        least = terms.min(axis=1, keepdims=True)
        terms -= np.where(least < np.inf, least, 0)
        terms /= -reg
    np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
    sums = terms.sum(axis=1, keepdims=True)
    terms /= sums
    return (least - reg * np.log(sums))[:, 0], terms


def soft_c_transform(costs: Floats, masses: Floats, reg: float) -> Floats:
    """Return the value of `soft_minimum`, to full precision also where `reg` dwarfs the costs."""
    if len(costs) and all(abs(part).max() < reg / EXPM1_RATIO for part in (costs[0], costs)):
        return -reg * np.log1p(np.expm1(costs / -reg) @ masses)
    return soft_minimum(costs, masses, reg)[0]


def entropic_plan(
    costs: Floats, a: Floats, b: Floats, reg: float, tol: float
) -> tuple[Floats, Floats, Floats]:
    """Return the plan, f and g for positive masses. Rows sum to `a`, and columns to about `b`."""
    reduced, f, g, epsilon = _start(costs, a, b, reg)
    first_epsilon = epsilon
    while True:
        epsilon = max(epsilon / STAGE_RATIO, reg)
        # An imbalance that is left takes ever more steps to remove as ε falls.
        allowed = (
            tol / 2
            if epsilon == reg
            else max(tol / 2, (epsilon / first_epsilon) ** STAGE_TOL_POWER)
        )
        if len(b) <= len(a):
            df, dg = _solve_stage(reduced, a, b, epsilon, allowed)
        else:
            dg, df = _solve_stage(reduced.T, b, a, epsilon, allowed)
        reduced -= df[:, None]
        f += df
        if epsilon == reg:
            break
        reduced -= dg
        g += dg
    # A last Sinkhorn iteration also fits the masses that are too small for `tol` to notice.
    dg = soft_c_transform(reduced.T, a, reg)
    reduced -= dg
    df, plan = soft_minimum(reduced, b, reg)
    if first_epsilon < reg:
        df = soft_c_transform(reduced, b, reg)
    plan[plan < np.exp(LEAST_EXPONENT + 1)] = 0
    plan *= a[:, None]
    return plan, f + df, g + dg


def _start(costs: Floats, a: Floats, b: Floats, reg: float) -> tuple[Floats, Floats, Floats, float]:
    """Return reduced costs, the f and g that were taken off, and the ε to scale down from."""
    f = costs.min(axis=1)
    highest = float(costs.max())
    if highest < np.inf and highest - f.min() <= WIDE_RANGE * reg:
        return costs - f[:, None], f, np.zeros(len(b)), highest - f.min()
    exact = dense_plan(costs, a, b)
    reduced = costs - (exact.f[:, None] + exact.g)
    rounding = abs(reduced[exact.rows, exact.columns][exact.masses > 0]).max()
    epsilon = STAGE_RATIO**STAGES_FROM_EXACT * max(reg, rounding, -reduced.min())
    return reduced, exact.f, exact.g, epsilon


def _solve_stage(
    costs: Floats, a: Floats, b: Floats, reg: float, tol: float
) -> tuple[Floats, Floats]:
    """Return f and g for one `reg`, starting from zero."""
    g = np.zeros(len(b))
    f, conditional = soft_minimum(costs, b, reg)
    if np.ptp(f) < reg / EXPM1_RATIO:
        f = soft_c_transform(costs, b, reg)
    radius = FIRST_RADIUS
    use_cg = True
    for _ in range(MAX_STEPS):
        totals = a @ conditional
        if abs(b - totals).sum() <= tol:
            break
        # Sinkhorn's step corrects the targets whose mass is off by a large factor.
        ratios = np.log(np.maximum(b, LEAST_MASS) / np.maximum(totals, LEAST_MASS))
        if abs(ratios).max() > LARGEST_LOG_RATIO:
            g += reg * ratios
            f, conditional = soft_minimum(costs - g, b, reg)
            totals = a @ conditional
        excess = b - totals
        # By the maximum principle, this damping keeps every entry of the step within `radius`.
        damping = abs(excess) / radius + RIDGE * np.maximum(b, totals) + LEAST_MASS
        step = _cg_step(conditional, a, totals + damping, excess) if use_cg else None
        if step is None:
            use_cg = False
            step = _cholesky_step(conditional, a, damping, excess)
        change = reg * step.clip(-radius, radius)
        value = a @ f + b @ g
        rounding = ROUNDING * (a @ abs(f) + b @ abs(g) + reg)
        for length in 0.5 ** np.arange(MAX_HALVINGS):
            trial = g + length * change
            f, conditional = soft_minimum(costs - trial, b, reg)
            if a @ f + b @ trial - value >= ARMIJO * length * excess @ change - rounding:
                break
        g = trial
        radius = 2 * radius if length == 1 else length * radius
        radius = min(max(radius, RADIUS_RANGE[0]), RADIUS_RANGE[1])
    return f, g


def _cg_step(conditional: Floats, a: Floats, diagonal: Floats, excess: Floats) -> Floats | None:
    """Return Newton's step by conjugate gradients, or None if they miss their bound."""
    shape = (len(excess), len(excess))
    self_loops = np.einsum("i,ij,ij->j", a, conditional, conditional)
    jacobi = np.maximum(diagonal - self_loops, RIDGE * diagonal)
    hessian = LinearOperator(
        shape, lambda v: diagonal * v - (a * (conditional @ v)) @ conditional, dtype=float
    )
    preconditioner = LinearOperator(shape, lambda v: v / jacobi, dtype=float)
    step, missed = cg(hessian, excess, rtol=CG_RTOL, maxiter=MAX_CG_STEPS, M=preconditioner)
    return None if missed else step


def _cholesky_step(conditional: Floats, a: Floats, damping: Floats, excess: Floats) -> Floats:
    """Return Newton's step from the Laplacian itself, whose diagonal is free of cancellation."""
    factor = conditional * np.sqrt(np.maximum(a, LEAST_FACTORED_MASS))[:, None]
    edges = factor.T @ factor
    np.fill_diagonal(edges, 0)
    scale = (edges.sum(axis=1) + damping) ** -0.5
    edges *= -scale
    edges *= scale[:, None]
    edges[edges > -WEAKEST_EDGE] = 0
    np.fill_diagonal(edges, 1 + CHOLESKY_RIDGE * len(scale))
    return scale * cho_solve(cho_factor(edges, overwrite_a=True), scale * excess)
