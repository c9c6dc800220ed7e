"""The distinct sites that the kernels work on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from geomot import _core
from geomot._base.arrays import Floats, Indices, spatial_order
from geomot._base.immutable import Immutable
from geomot._engine.frame import Frame

# The peak memory of a solve for each site, in bytes, by dimension.
BYTES_PER_SITE = {1: 200, 2: 500, 3: 1000}
# Coordinates are rounded to about 1e-116 in these two ways, which keeps their squares in range.
NEGLIGIBLE = 1e-100
LEAST_GRAIN = 2.0**-380
STALE_ORDER = 1.2  # The length of the path through the sites, over that in k-d tree order.


@dataclass(frozen=True, eq=False)
class Sites(Immutable):
    """Some rows of the user's points: wrapped, distinct, and in k-d tree order."""

    rows: Indices
    points: Floats

    @classmethod
    def arrange(cls, placed: Floats, rows: Indices | None) -> Self:
        """Put the given rows of `placed`, or all of them, in k-d tree order."""
        order = spatial_order(placed if rows is None else placed[rows])
        ordered = order if rows is None else rows[order]
        return cls(ordered, placed.take(ordered, axis=0))

    def __len__(self) -> int:
        return len(self.rows)

    def as_ordered_in(self, earlier: Self) -> Self | None:
        """Return the same sites in an earlier order, unless it has others or has gone stale."""
        places = np.full(max(self.rows.max(), earlier.rows.max()) + 1, -1)
        places[self.rows] = np.arange(len(self))
        order = places[earlier.rows]
        if len(order) != len(self) or order.min() < 0:
            return None
        points = self.points.take(order, axis=0)
        fresh, kept = (abs(each[1:] - each[:-1]).sum() for each in (self.points, points))
        return type(self)(earlier.rows, points) if kept <= STALE_ORDER * fresh else None

    def spread(self, values: Floats, count: int, fill: float = 0.0) -> Floats:
        """Return `count` rows, with the values of the sites in theirs and `fill` in the rest."""
        table = np.full((count, *values.shape[1:]), fill)
        _core.put_rows(table, self.rows, values)
        return table


def placed_in(frame: Frame, points: Floats) -> Floats:
    """Wrap points into a frame, and round away differences whose squares would underflow.

    Periodic axes are rounded as at their far wall, so that a difference across it is exact.
    """
    wrapped = frame.wrap(points)
    if not frame.periodic.any():
        return (wrapped + NEGLIGIBLE) - NEGLIGIBLE
    largest = np.maximum(
        abs(frame.edges).sum(axis=0), np.maximum(abs(frame.origin), abs(frame.corner))
    )
    grain = np.where(frame.periodic, np.spacing(np.nextafter(largest, 0)), LEAST_GRAIN)
    return np.rint(wrapped / grain) * grain
