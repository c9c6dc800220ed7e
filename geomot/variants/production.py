"""Production with a constant elasticity of substitution (CES)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geomot._base.arrays import Floats
from geomot._base.validation import as_number, check_not_negative
from geomot.variants.convex import cp

LEAST_RHO = 1e-9  # In size. The power 1 / rho magnifies the rounding in a sum of technologies.
LOG1P_FROM = 0.5  # The least sum whose logarithm is taken from its difference from 1.


@dataclass(frozen=True)
class Ces:
    """CES production, for which `weak_transport` has a solver that needs no conic program."""

    rho: float

    def __call__(self, x: Floats, z: Any) -> Any:
        """Return the output of a firm with the technology `x` and the skills `z`."""
        used = np.flatnonzero(check_not_negative("x", x))
        if self.rho == 1 or not len(used):
            return x @ z
        dominant = x[used].max() if self.rho > 0 else x[used].min()
        gains = (x[used] / dominant) ** (1 / self.rho)
        return dominant ** (1 / self.rho) * cp.pnorm(cp.multiply(gains, z[used]), self.rho)


def ces(rho: float) -> Callable[[Floats, Any], Any]:
    """Return the production ``(x @ z**rho) ** (1 / rho)``, for `weak_transport`.

    Parameters
    ----------
    rho : float
        At most 1, and at least 1e-9 from 0. At 1 skills are perfect substitutes. Near 0 the
        production tends to that of Cobb and Douglas, if each `x` sums to 1, and far below 0 to
        Leontief's, which is the scarcest skill.

    Returns
    -------
    callable

    Examples
    --------
    >>> import geomot as gm
    >>> linear = gm.variants.ces(1)
    >>> round(gm.variants.weak_transport([[2, 3]], [[1, 1]], production=linear).value, 6)
    5.0
    """
    power = as_number("rho", rho, above=-np.inf, at_most=1)
    if abs(power) < LEAST_RHO:
        raise ValueError(f"rho is {power}; it must be at least 1e-9 from zero")
    return Ces(power)


def log_power_means(weights: Floats, logs: Floats, rho: Floats | float) -> tuple[Floats, Floats]:
    """Return the logarithm of each row's power mean, and those of its terms relative to it.

    The `weights` of a row sum to 1, and `logs` are those of its values. The second result is
    ``rho * log(value / mean)``, so its exponential times the weight is the value's elasticity.
    """
    used = np.where(weights > 0, np.sign(rho) * logs, -np.inf)
    dominant = np.sign(rho) * used.max(axis=1, keepdims=True)
    exponents = np.where(weights > 0, rho * (logs - dominant), 0)
    sums = (weights * np.exp(exponents)).sum(axis=1, keepdims=True)
    # For a small rho, the digits of a sum are all in its difference from 1.
    differences = (weights * np.expm1(exponents)).sum(axis=1, keepdims=True)
    clipped = np.maximum(differences, LOG1P_FROM / 2 - 1)  # Changes only those that go unused.
    log_sums = np.where(sums < LOG1P_FROM, np.log(sums), np.log1p(clipped))
    return (dominant + log_sums / rho)[:, 0], exponents - log_sums
