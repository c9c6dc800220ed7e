"""A box of uniform density."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Bools, Floats
from geomot._base.validation import LONGEST, as_floats, as_numbers, as_vector
from geomot._engine import Density, Frame
from geomot._engine.density import UniformDensity
from geomot.domains.base import Domain


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Box(Domain):
    """An interval, rectangle or cuboid of density 1.

    Parameters
    ----------
    lower, upper : array_like, shape (d,)
        Opposite corners, with `d` from 1 to 3.
    periodic : bool or sequence of bool
        Whether the box repeats: one answer for all axes, or one for each.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.Box([0, 0], [2, 3], periodic=[True, False]).mass
    6.0
    """

    lower: Floats
    upper: Floats
    periodic: Bools

    def __init__(
        self, lower: ArrayLike, upper: ArrayLike, *, periodic: bool | Sequence[bool] = False
    ) -> None:
        low = np.atleast_1d(as_floats("lower", lower, limit=LONGEST))
        if low.ndim != 1 or not 1 <= len(low) <= 3:
            raise ValueError(f"lower has shape {low.shape}; it must be 1, 2 or 3 coordinates")
        high = np.atleast_1d(as_numbers("upper", upper))
        high = as_vector("upper", high, len(low), limit=LONGEST)

        repeats = as_numbers("periodic", periodic)
        if repeats.shape not in ((), low.shape) or not ((repeats == 0) | (repeats == 1)).all():
            raise ValueError(f"periodic is {periodic!r}; it must be one bool, or {len(low)} bools")
        self._set(lower=low, upper=high, periodic=np.full(len(low), repeats, dtype=bool))
        self._set(_density=self._make_density())  # This checks the corners.

    def _make_density(self) -> Density:
        return UniformDensity(Frame.between(self.lower, self.upper, self.periodic))

    def __repr__(self) -> str:
        periodic = f", periodic={self.periodic.tolist()}" if self.periodic.any() else ""
        return f"Box({self.lower.tolist()}, {self.upper.tolist()}{periodic})"
