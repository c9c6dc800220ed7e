"""Entropic potentials: Sinkhorn's steps while far off, then Newton's, as `reg` is lowered."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from geomot._base.arrays import Floats

MAX_STEPS = 200


def soft_minimum(costs: Floats, masses: Floats, reg: float) -> tuple[Floats, Floats]:
    """Return ``-reg * log(exp(-costs / reg) @ masses)``, and the share of each term in its sum."""
    with np.errstate(divide="ignore"):
        terms = np.log(masses) - costs / reg
    peaks = terms.max(axis=1, keepdims=True)
    terms -= peaks
    np.exp(np.maximum(terms, -300, out=terms), out=terms)
    sums = terms.sum(axis=1, keepdims=True)
    terms /= sums
    return -reg * (peaks + np.log(sums))[:, 0], terms


def entropic_potentials(
    costs: Floats, a: Floats, b: Floats, reg: float, tol: float
) -> tuple[Floats, Floats, Floats]:
    """Return f, g and the plan, whose rows sum to `a`, and whose columns miss `b` by `tol`."""
    g = np.zeros(len(b))
    stage = spread = float(np.ptp(costs))
    while True:
        stage = max(stage / 4, reg)
        # An imbalance that is left now takes ever more steps to mend as `stage` falls.
        allowed = tol if stage == reg else max(tol, (stage / spread) ** 3)
        f, shares = soft_minimum(costs - g, b, stage)
        for step in range(MAX_STEPS):
            if step < 2:
                g = soft_minimum(costs.T - f, a, stage)[0]
                f, shares = soft_minimum(costs - g, b, stage)
            excess = b - a @ shares
            if abs(excess).sum() <= allowed:
                break
            change = stage * _newton_step(shares, a, b, excess)
            value, slope = a @ f + b @ g, excess @ change
            for length in 0.5 ** np.arange(30):
                f, shares = soft_minimum(costs - (g + length * change), b, stage)
                gain = a @ f + b @ (g + length * change) - value
                if gain >= 0.1 * length * slope - 1e-14 * (a @ abs(f) + b @ abs(g) + stage):
                    break
            g = g + length * change
        if stage == reg:
            return f, np.where(b > 0, g, soft_minimum(costs.T - f, a, reg)[0]), a[:, None] * shares


def _newton_step(shares: Floats, a: Floats, b: Floats, excess: Floats) -> Floats:
    """The damping keeps groups of points that exchange almost no mass from flying apart."""
    diagonal = (
        b
        - excess
        + (0.1 * abs(excess / np.maximum(b, 1e-100)).clip(0, 10).max() + 1e-12) * (b + 1e-100)
    )
    shape, own = (len(b), len(b)), diagonal - np.einsum("i,ij,ij->j", a, shares, shares)
    hessian = LinearOperator(
        shape, lambda v: diagonal * v - (a * (shares @ v)) @ shares, dtype=float
    )
    scaling = LinearOperator(shape, lambda v: v / np.maximum(own, 1e-12 * diagonal), dtype=float)
    return cg(hessian, excess, rtol=0.03, maxiter=500, M=scaling)[0]
