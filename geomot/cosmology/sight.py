"""Redshift-space distortions: peculiar velocities displace tracers along the line of sight."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import TINY, Floats, row_dots
from geomot._base.validation import LONGEST, as_count, as_number, as_vector

LineOfSight = int | Literal["x", "y", "z", "radial"]
NAMED_LINES = {"x": 0, "y": 1, "z": 2, "radial": None}
MOST_GROWTH_RATE = 5.0  # It is at most 1 in ΛCDM, so more than this is a percentage or a slip.


@dataclass(frozen=True, eq=False)
class RedshiftSpace:
    """A displacement Ψ appears longer by ``growth_rate`` times its part along the line of sight.

    That line is an `axis` or, if there is none, radial from the `observer`.
    """

    growth_rate: float
    axis: int | None
    observer: Floats

    @classmethod
    def checked(cls, growth_rate: float, line_of_sight: Any, observer: ArrayLike) -> Self:
        """Validate the user's arguments."""
        if isinstance(line_of_sight, str):
            axis = NAMED_LINES.get(line_of_sight)
            is_valid = line_of_sight in NAMED_LINES
        else:
            axis = as_count("line_of_sight", line_of_sight, least=0)
            is_valid = axis < 3
        if not is_valid:
            raise ValueError(
                f"line_of_sight is {line_of_sight!r}; it must be 0, 1, 2, 'x', 'y', 'z' or 'radial'"
            )
        return cls(
            growth_rate=as_number(
                "growth_rate", growth_rate, or_zero=True, at_most=MOST_GROWTH_RATE
            ),
            axis=axis,
            observer=as_vector("observer", observer, 3, limit=LONGEST),
        )

    def distortions(self, points: Floats, displacements: Floats) -> Floats:
        """Return how far tracers with these displacements appear from where they are."""
        if self.axis is not None:
            return self.growth_rate * displacements * np.eye(3)[self.axis]
        rays = points - self.observer
        parts = row_dots(displacements, rays) / (row_dots(rays, rays) + TINY)
        return self.growth_rate * parts[:, None] * rays


REAL_SPACE = RedshiftSpace(growth_rate=0.0, axis=2, observer=np.zeros(3))
