"""The points that a quantization starts from, and those of them that are fixed."""

import numpy as np
from numpy.typing import ArrayLike

from geomot import _core
from geomot._base.arrays import Bools, Floats
from geomot._base.resources import check_size
from geomot._base.validation import as_count, as_numbers, as_points, refuse_entries
from geomot._engine.sites import BYTES_PER_SITE, placed_in
from geomot.domains import Domain, density_of, frame_of
from geomot.quantization.seeding import spread_points

MEMORY_FACTOR = 2  # A descent holds two diagrams.


def as_start(
    domain: Domain,
    n_or_points: int | ArrayLike,
    fixed: ArrayLike | None,
    power: float,
    rng: np.random.Generator,
) -> tuple[Floats, Bools]:
    """Return the first places of the points, and which of them are fixed."""
    size = MEMORY_FACTOR * BYTES_PER_SITE[domain.dim]
    if np.ndim(as_numbers("n_or_points", n_or_points)):
        points = as_points("points", n_or_points, domain.dim, bytes_each=size)
        is_fixed = _as_mask(fixed, len(points))
    else:
        count = as_count("n_or_points", n_or_points)
        check_size("n_or_points", count, size)
        given = np.empty((0, domain.dim))
        if fixed is not None and np.size(fixed):
            given = as_points("fixed", fixed, domain.dim)
        if len(given) > count:
            raise ValueError(
                f"fixed has {len(given)} points; n_or_points counts them, and is {count}"
            )
        points = given
        is_fixed = np.arange(count) < len(given)
        if count > len(given):
            points = np.r_[given, spread_points(density_of(domain), count - len(given), power, rng)]
    repeats = np.zeros(len(points), dtype=bool)
    repeats[is_fixed] = _core.first_equal(
        placed_in(frame_of(domain), points[is_fixed])
    ) != np.arange(is_fixed.sum())
    refuse_entries("points", points[:, 0], repeats, "it repeats a fixed point, so drop one of them")
    return points, is_fixed


def _as_mask(fixed: ArrayLike | None, count: int) -> Bools:
    mask = np.zeros(count, dtype=bool)
    if fixed is None or not np.size(fixed):
        return mask
    chosen = np.atleast_1d(as_numbers("fixed", fixed))
    if (
        chosen.dtype.kind == "f"
        or chosen.ndim > 1
        or (chosen.dtype == bool and len(chosen) != count)
    ):
        raise ValueError(f"fixed must be row numbers, or a mask of shape ({count},)")
    refuse_entries(
        "fixed", chosen, (chosen >= count) | (chosen < -count), f"there are {count} points"
    )
    mask[chosen] = True
    return mask
