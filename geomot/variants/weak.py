"""Weak transport of workers to firms (Paty, Choné and Kramarz, 2022)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size
from geomot._base.validation import as_number, as_shares, check_not_negative, check_type
from geomot.discrete.clouds import as_cloud
from geomot.variants.convex import cp, minimize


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


@dataclass(frozen=True)
class _Ces:
    rho: float

    def __call__(self, x: Floats, z: Any) -> Any:
        if x.shape != z.shape:
            raise ValueError(f"x has {len(x)} columns and y {z.size}; ces needs as many")
        used = np.flatnonzero(check_not_negative("x", x))
        if self.rho == 1 or not len(used):
            return x @ z
        lead = x[used].max() if self.rho > 0 else x[used].min()
        gains = (x[used] / lead) ** (1 / self.rho)
        return lead ** (1 / self.rho) * cp.pnorm(cp.multiply(gains, z[used]), self.rho)


def ces(rho: float) -> Callable[[Floats, Any], Any]:
    """Return the production ``(x @ z**rho) ** (1 / rho)``, for `rho` at most 1 and not 0.

    Examples
    --------
    >>> import geomot as gm
    >>> linear = gm.variants.ces(1)
    >>> round(gm.variants.weak_transport([[2, 3]], [[1, 1]], production=linear).value, 6)
    5.0
    """
    power = as_number("rho", rho, above=-np.inf, at_most=1)
    if abs(power) < 1e-2:
        raise ValueError(f"rho is {power}; it must be at least 0.01 from zero")
    return _Ces(power)


def weak_transport(
    x: ArrayLike,
    y: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    production: Callable[[Floats, Any], Any],
    unnormalized: bool = False,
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

    Examples
    --------
    >>> import geomot as gm
    >>> production = gm.variants.ces(0.5)
    >>> mixed = gm.variants.weak_transport([[1, 1]], [[1, 0], [0, 1]], production=production)
    >>> round(mixed.value, 5)
    2.0
    """
    check_type("production", production, Callable, "a function, such as ces(0.5)")
    firms, workers = as_cloud("x", x), as_cloud("y", y)
    first, second = as_shares(a, len(firms), "a"), as_shares(b, len(workers), "b")
    if not first.all():
        raise ValueError(f"a[{first.argmin()}] is 0; drop the firms that have no mass")
    check_size("pairs of firms and workers", len(firms) * len(workers), 3000)
    # The solver's tolerances are absolute, and only CES is known to scale with the skills.
    unit = float(abs(workers).max()) or 1.0
    if not isinstance(production, _Ces):
        if not 1e-3 <= unit <= 1e3:
            raise ValueError(f"y reaches {unit:g}; for this production, rescale it to about 1")
        unit = 1.0
    kernel = cp.Variable((len(firms), len(workers)), nonneg=True)
    skills = cp.Variable((len(firms), workers.shape[1]))
    output = first @ cp.hstack([production(firm, skills[i]) for i, firm in enumerate(firms)])
    skills.value = np.tile(second @ workers / unit, (len(firms), 1))
    with np.errstate(all="ignore"):
        size = abs(np.nan_to_num(output.value, posinf=1, neginf=1)) or 1.0
    constraints = [skills == kernel @ (workers / unit), first @ kernel == second]
    if not unnormalized:
        constraints.append(kernel.sum(axis=1) == 1)
    value = float(-unit * size * minimize(-output / size, constraints))
    return WeakPlan(
        value, first[:, None] * kernel.value, kernel.value @ workers, kernel.value.sum(axis=1)
    )
