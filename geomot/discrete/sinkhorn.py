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
STAGE_RATIO = 4
WIDE_RANGE = 1e6  # Where costs span more multiples of reg, the exact potentials are a better start.
LEAST_EXPONENT = -300  # Products of smaller terms would be denormal, and slow.
LEAST_MASS = 1e-100


def soft_minimum(costs: Floats, masses: Floats, reg: float) -> tuple[Floats, Floats]:
    """Return ``-reg * log(exp(-costs / reg) @ masses)``, and the share of each term in its sum."""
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
    if len(costs) and all(abs(part).max() < reg / 10 for part in (costs[0], costs)):
        return -reg * np.log1p(np.expm1(costs / -reg) @ masses)
    return soft_minimum(costs, masses, reg)[0]


def entropic_plan(
    costs: Floats, a: Floats, b: Floats, reg: float, tol: float
) -> tuple[Floats, Floats, Floats]:
    """Return the plan, f and g for positive masses. Rows sum to `a`, and columns to about `b`."""
    reduced, f, g, stage = _start(costs, a, b, reg)
    spread = stage
    while True:
        stage = max(stage / STAGE_RATIO, reg)
        # An imbalance that is left takes ever more steps to mend as `stage` falls.
        allowed = tol / 2 if stage == reg else max(tol / 2, (stage / spread) ** 3)
        if len(b) <= len(a):
            df, dg = _solve_stage(reduced, a, b, stage, allowed)
        else:
            dg, df = _solve_stage(reduced.T, b, a, stage, allowed)
        reduced -= df[:, None]
        f += df
        if stage == reg:
            break
        reduced -= dg
        g += dg
    # A last Sinkhorn iteration also fits the masses that are too small for `tol` to notice.
    dg = soft_c_transform(reduced.T, a, reg)
    reduced -= dg
    df, plan = soft_minimum(reduced, b, reg)
    if spread < reg:
        df = soft_c_transform(reduced, b, reg)
    plan[plan < np.exp(LEAST_EXPONENT + 1)] = 0
    plan *= a[:, None]
    return plan, f + df, g + dg


def _start(costs: Floats, a: Floats, b: Floats, reg: float) -> tuple[Floats, Floats, Floats, float]:
    """Return reduced costs, the f and g that were taken off, and the ε to scale down from."""
    f = costs.min(axis=1)
    if (highest := float(costs.max())) < np.inf and (
        spread := highest - f.min()
    ) <= WIDE_RANGE * reg:
        return costs - f[:, None], f, np.zeros(len(b)), spread
    exact = dense_plan(costs, a, b)
    reduced = costs - (exact.f[:, None] + exact.g)
    rounding = abs(reduced[exact.rows, exact.columns][exact.masses > 0]).max()
    return reduced, exact.f, exact.g, STAGE_RATIO**3 * max(reg, rounding, -reduced.min())


def _solve_stage(
    costs: Floats, a: Floats, b: Floats, reg: float, tol: float
) -> tuple[Floats, Floats]:
    """Return f and g for one `reg`, starting from zero."""
    g = np.zeros(len(b))
    f, shares = soft_minimum(costs, b, reg)
    if np.ptp(f) < reg / 10:
        f = soft_c_transform(costs, b, reg)
    radius = 10.0
    use_cg = True
    for _ in range(MAX_STEPS):
        totals = a @ shares
        if abs(b - totals).sum() <= tol:
            break
        # Sinkhorn's step mends the targets whose mass is off by a large factor.
        ratios = np.log(np.maximum(b, LEAST_MASS) / np.maximum(totals, LEAST_MASS))
        if abs(ratios).max() > 1:
            g += reg * ratios
            f, shares = soft_minimum(costs - g, b, reg)
            totals = a @ shares
        excess = b - totals
        # By the maximum principle, this damping keeps every entry of the step within `radius`.
        damping = abs(excess) / radius + 1e-13 * np.maximum(b, totals) + LEAST_MASS
        step = _cg_step(shares, a, totals + damping, excess) if use_cg else None
        if step is None:
            use_cg = False
            step = _cholesky_step(shares, a, damping, excess)
        change = reg * step.clip(-radius, radius)
        value = a @ f + b @ g
        rounding = 1e-14 * (a @ abs(f) + b @ abs(g) + reg)
        for length in 0.5 ** np.arange(30):  # Armijo's rule.
            f, shares = soft_minimum(costs - (g + length * change), b, reg)
            if (
                a @ f + b @ (g + length * change) - value
                >= 0.1 * length * excess @ change - rounding
            ):
                break
        g += length * change
        radius = min(max(2 * radius if length == 1 else length * radius, 1), 1e6)
    return f, g


def _cg_step(shares: Floats, a: Floats, diagonal: Floats, excess: Floats) -> Floats | None:
    """Return Newton's step by conjugate gradients, or None if they miss their bound."""
    shape = (len(excess), len(excess))
    jacobi = np.maximum(diagonal - np.einsum("i,ij,ij->j", a, shares, shares), 1e-13 * diagonal)
    hessian = LinearOperator(
        shape, lambda v: diagonal * v - (a * (shares @ v)) @ shares, dtype=float
    )
    scaling = LinearOperator(shape, lambda v: v / jacobi, dtype=float)
    step, missed = cg(hessian, excess, rtol=0.03, maxiter=MAX_CG_STEPS, M=scaling)
    return None if missed else step


def _cholesky_step(shares: Floats, a: Floats, damping: Floats, excess: Floats) -> Floats:
    """Return Newton's step from the Laplacian itself, whose diagonal is free of cancellation."""
    factor = shares * np.sqrt(np.maximum(a, 1e-40))[:, None]
    edges = factor.T @ factor
    np.fill_diagonal(edges, 0)
    scale = (edges.sum(axis=1) + damping) ** -0.5
    edges *= -scale
    edges *= scale[:, None]
    edges[edges > -1e-20] = 0
    np.fill_diagonal(edges, 1 + 1e-15 * len(scale))
    return scale * cho_solve(cho_factor(edges, overwrite_a=True), scale * excess)
