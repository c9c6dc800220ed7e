"""A box of uniform density."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from geomot.arrays import Bools, Floats, Indices
from geomot.domains.base import Filled
from geomot.domains.frame import Frame
from geomot.validation import LONGEST, as_floats, as_numbers, as_vector, refuse_entries

# Beyond this ratio of sides, a thin cell cannot be told from an empty one.
MAX_ASPECT = 1e10


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Box(Filled):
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
        sides = high - low
        refuse_entries("upper", high, sides <= 0, "it must be above lower")
        least = max(1 / LONGEST, sides.max() / MAX_ASPECT)
        refuse_entries("upper", high, sides < least, f"each side must be at least {least:g} long")

        repeats = as_numbers("periodic", periodic)
        if repeats.shape not in ((), low.shape) or not ((repeats == 0) | (repeats == 1)).all():
            raise ValueError(f"periodic is {periodic!r}; it must be one bool, or {len(low)} bools")
        self._set(lower=low, upper=high, periodic=np.full(len(low), repeats, dtype=bool))

    @cached_property
    def frame(self) -> Frame:
        """The box itself."""
        return Frame(self.lower, self.upper, np.diag(self.upper - self.lower), self.periodic)

    def pixel_sides(self, shape: tuple[int, ...]) -> Floats:
        """Return the sides of a pixel, when an array of masses of this shape fills the box."""
        if len(shape) != self.dim or 0 in shape:
            raise ValueError(
                f"the masses have shape {shape}; the box needs {self.dim} axes of them"
            )
        return (self.upper - self.lower) / shape

    def pixel_neighbours(self, shape: tuple[int, ...]) -> Indices:
        """Return the pixel behind and ahead of each along each axis, or itself at a wall."""
        numbers = np.arange(np.prod(shape)).reshape(shape)
        found = [
            numbers.take(
                np.arange(count) + step, axis, mode="wrap" if self.periodic[axis] else "clip"
            )
            for step in (-1, 1)
            for axis, count in enumerate(shape)
        ]
        return np.reshape(found, (2, self.dim, -1))

    def __repr__(self) -> str:
        periodic = f", periodic={self.periodic.tolist()}" if self.periodic.any() else ""
        return f"Box({self.lower.tolist()}, {self.upper.tolist()}{periodic})"
