"""The means that give an edge a density, from those at its ends.

Each returns the mean θ(s, t), its elasticity s θ_s / θ, and its concavity k = -s² θ_ss / θ. Since θ
is homogeneous, its Hessian is -k θ times the outer square of (1 / s, -1 / t).
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from geomot._base.arrays import Floats

Terms: TypeAlias = tuple[Floats, Floats, Floats]
Mean: TypeAlias = Callable[[Floats, Floats], Terms]

SERIES_BELOW = 1e-2  # Three terms of each Taylor series are then exact to rounding.


def _logarithmic(s: Floats, t: Floats) -> Terms:
    x = np.log(s / t) / 2
    small = abs(x) < SERIES_BELOW
    safe = np.where(small, 1, x)
    # The Langevin function coth(x) - 1 / x, over x. Near zero its series avoids cancellation.
    langevin = np.where(
        small, 1 / 3 - x**2 / 45 + 2 * x**4 / 945, (1 / np.tanh(safe) - 1 / safe) / safe
    )
    sinh_over_x = np.where(small, 1 + x**2 / 6 + x**4 / 120, np.sinh(safe) / safe)
    return np.sqrt(s * t) * sinh_over_x, (1 + x * langevin) / 2, langevin / 2


def _geometric(s: Floats, t: Floats) -> Terms:
    return np.sqrt(s * t), np.full_like(s, 0.5), np.full_like(s, 0.25)


def _arithmetic(s: Floats, t: Floats) -> Terms:
    return (s + t) / 2, s / (s + t), np.zeros_like(s)


def _harmonic(s: Floats, t: Floats) -> Terms:
    elasticity = t / (s + t)
    return 2 * s * elasticity, elasticity, 2 * elasticity * s / (s + t)


MEANS: dict[str, Mean] = {
    "logarithmic": _logarithmic,
    "geometric": _geometric,
    "arithmetic": _arithmetic,
    "harmonic": _harmonic,
}
