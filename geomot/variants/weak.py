"""Weak transport of workers to firms (Paty, Choné and Kramarz, 2022)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from geomot._base.arrays import Floats, inner
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_shares, check_not_negative, check_type
from geomot.discrete import solve
from geomot.discrete.clouds import as_cloud
from geomot.errors import ConvergenceError
from geomot.variants.convex import ACCEPTED_GAP, cp, minimize, with_marginals
from geomot.variants.cutting_planes import close_gap
from geomot.variants.market import Market, Matching
from geomot.variants.production import Ces

Production: TypeAlias = Callable[[Floats, Any], Any]
Masses: TypeAlias = tuple[Floats, Floats]

LARGEST_LOG_GAIN = 500  # With skills up to 1e50, outputs then fit in a double.
BYTES_PER_PAIR = 3000
SKILL_RANGE = (1e-3, 1e3)  # Of the largest skill in a conic program, whose tolerances are absolute.
CONIC_TOL = 1e-10  # Far below the gap that is accepted, since the solver often stops short.
FRANK_WOLFE_LENGTHS = 0.25 ** np.arange(8)  # The steps that are tried on the conic solver's plan.


@dataclass(frozen=True, eq=False)
class WeakPlan(Immutable):
    """The largest total output, as `value`, and who works for whom.

    Attributes
    ----------
    plan : ndarray, shape (n, m)
        The mass of each type of worker at each type of firm.
    skills : ndarray, shape (n, d)
        The total skill at one firm of each type.
    sizes : ndarray, shape (n,)
        Its mass of workers.
    """

    value: float
    plan: Floats = field(repr=False)
    skills: Floats = field(repr=False)
    sizes: Floats = field(repr=False)


@honours_workers
def weak_transport(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    production: Production,
    unnormalized: bool = False,
    workers: int | None = None,
) -> WeakPlan:
    """Maximise the output of firms, each of which depends on the total skill of its workers.

    Parameters
    ----------
    x, y : array_like
        Rows of technologies of firms, and of skills of workers.
    a, b : array_like, optional
        Their relative masses, of which those of firms must be positive.
    production : callable
        Such as ``ces(0.5)``. ``production(x[i], z)`` must be a concave CVXPY expression of `z`.
    unnormalized : bool
        Let the sizes of firms vary. Otherwise each has size 1, and `z` is its mean skill.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    WeakPlan

    References
    ----------
    Paty, Choné and Kramarz (2022), Algorithms for weak optimal transport with an application to
    economics.

    Examples
    --------
    >>> import geomot as gm
    >>> production = gm.variants.ces(0.5)
    >>> mixed = gm.variants.weak_transport([[1, 1]], [[1, 0], [0, 1]], production=production)
    >>> round(mixed.value, 5)
    2.0
    """
    check_type("production", production, Callable, "a function, such as ces(0.5)")
    firms = as_cloud("x", x)
    skills = as_cloud("y", y)
    first = as_shares(a, len(firms), "a")
    second = as_shares(b, len(skills), "b")
    if not first.all():
        raise ValueError(f"a[{first.argmin()}] is 0; drop the firms that have no mass")
    check_size("pairs of firms and workers", len(firms) * len(skills), BYTES_PER_PAIR)
    present = second > 0
    masses = first, second[present]
    if isinstance(production, Ces):
        if firms.shape[1] != skills.shape[1]:
            raise ValueError(
                f"x has {firms.shape[1]} columns and y {skills.shape[1]}; ces needs as many"
            )
        check_not_negative("x", firms)
        if production.rho < 1:
            check_not_negative("y", skills)
        found = _for_ces(firms, skills[present], masses, production.rho, unnormalized=unnormalized)
    else:
        found = _by_conic_program(
            firms, skills[present], masses, production, unnormalized=unnormalized
        )
    plan = np.zeros((len(firms), len(skills)))
    plan[:, present] = found.plan
    result = WeakPlan(
        value=float(found.output),
        plan=plan,
        skills=plan @ skills / first[:, None],
        sizes=plan.sum(axis=1) / first,
    )
    if not found.gap <= ACCEPTED_GAP:
        raise ConvergenceError(f"the output may be off by {found.gap:.2g} of itself", result)
    return result


def _for_margins(margins: Floats, masses: Masses, *, unnormalized: bool) -> Floats:
    """Return the best plan if each pair of a firm and a worker makes a fixed amount."""
    if unnormalized:
        is_best = margins == margins.max(axis=0)
        return masses[1] * is_best / is_best.sum(axis=0)
    return sparse.csr_array(solve(a=masses[0], b=masses[1], cost_matrix=-margins).plan).toarray()


def _for_ces(
    firms: Floats, workers: Floats, masses: Masses, rho: float, *, unnormalized: bool
) -> Matching:
    if rho == 1:
        margins = firms @ workers.T
        plan = _for_margins(margins, masses, unnormalized=unnormalized)
        return Matching(plan, output=inner(plan, margins), gap=0.0)
    # A skill that nobody has adds nothing, or for rho < 0 stops the firms that need it.
    is_held = workers.any(axis=0)
    totals = firms[:, is_held].sum(axis=1)
    produces = (totals > 0) & ((rho > 0) | ~firms[:, ~is_held].any(axis=1))
    if not produces.any():
        return Matching(np.outer(*masses), output=0.0, gap=0.0)
    weights = np.where(produces[:, None], firms[:, is_held], 1)
    weights /= weights.sum(axis=1, keepdims=True)
    log_gains = np.where(produces, np.log(np.where(produces, totals, 1)) / rho, -np.inf)
    largest = log_gains.max()
    if abs(largest) > LARGEST_LOG_GAIN:
        raise ValueError(
            f"x[{log_gains.argmax()}] sums to {totals[log_gains.argmax()]:g}, whose power 1 / rho "
            "is out of range; divide x by that, which does not change the plan"
        )
    unit = workers.max()
    market = Market(
        np.exp(log_gains - largest),
        weights,
        workers[:, is_held] / unit,
        masses,
        rho=rho,
        has_fixed_sizes=not unnormalized,
    )
    found = market.solve()
    if found.gap > ACCEPTED_GAP:
        found = close_gap(market, found)
    return found._replace(output=found.output * unit * np.exp(largest))


def _by_conic_program(
    firms: Floats, workers: Floats, masses: Masses, production: Production, *, unnormalized: bool
) -> Matching:
    """Solve a conic program, and take as its gap the most that other routes disagree with it."""
    first, second = masses
    # Only CES is known to scale with the skills, so other productions cannot be rescaled here.
    unit = abs(workers).max() or 1.0
    if not SKILL_RANGE[0] <= unit <= SKILL_RANGE[1]:
        raise ValueError(f"y reaches {unit:g}; for this production, rescale it to about 1")
    kernel = cp.Variable((len(firms), len(workers)), nonneg=True)
    skills = cp.Variable((len(firms), workers.shape[1]))
    output = first @ cp.hstack([production(firm, skills[i]) for i, firm in enumerate(firms)])

    def output_of(plan: Floats) -> float:
        skills.value = plan @ workers / first[:, None]
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(output.value, nan=-np.inf, neginf=-np.inf))

    size = abs(output_of(np.outer(first, second)))
    size = size if 0 < size < np.inf else 1.0
    constraints = [skills == kernel @ workers, first @ kernel == second]
    if not unnormalized:
        constraints.append(kernel.sum(axis=1) == 1)
    claimed = -size * minimize(-output / size, constraints, tol=CONIC_TOL)
    plan = first[:, None] * kernel.value.clip(0)
    plan = with_marginals(plan, plan.sum(axis=1) if unnormalized else first, second)
    reached = output_of(plan)

    # A Frank-Wolfe step improves a plan that is far from best.
    values = [claimed]
    with np.errstate(all="ignore"):
        gradient = output.grad.get(skills)
    if gradient is not None:
        prices = sparse.csr_array(gradient).toarray().reshape(skills.shape, order="F")
        if np.isfinite(prices).all():
            goal = _for_margins(
                prices @ workers.T / first[:, None], masses, unnormalized=unnormalized
            )
            trials = (output_of(plan + t * (goal - plan)) for t in FRANK_WOLFE_LENGTHS)
            values.append(max(reached, *trials))
    gap = max(abs(value - reached) for value in values) / max(size, abs(claimed))
    return Matching(plan, output=reached, gap=gap)
