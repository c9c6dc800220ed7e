"""Positions that cannot be in the unit of their periodic box. Spans are in its sides."""

import numpy as np

from geomot._base.arrays import Floats

BULK_QUANTILES = (0.05, 0.95)
MOST_BULK_SPAN = 5.0  # Half of what ångströms span in a box of nanometres.
TINY_SPAN = 0.01  # Ten times what megaparsecs span in a box of kiloparsecs.
LEAST_PARTICLES = 64  # The fewest particles whose spread says something of their units.


def span_of(points: Floats, sides: Floats | float) -> float:
    """Return the most boxes that the points span along an axis."""
    return float((np.ptp(points, axis=0) / sides).max())


def too_wide(subject: str, span: float) -> str:
    """Say that points span several boxes."""
    return f"{subject} span {span:.3g} boxes; perhaps they are in smaller units than the box"


def too_narrow(subject: str, span: float) -> str:
    """Say that points span little of their box."""
    return (
        f"{subject} span only {span:.3g} of the box; perhaps they are in larger units than the "
        "box, or it is too large"
    )


def refuse_many_periods(subject: str, points: Floats, sides: Floats | float) -> None:
    """Refuse points whose bulk spans many boxes."""
    if span_of(np.quantile(points, BULK_QUANTILES, axis=0), sides) > MOST_BULK_SPAN:
        message = too_wide(subject, span_of(points, sides))
        raise ValueError(f"{message}. If they are only unwrapped, wrap them into it")


def refuse_speck(subject: str, points: Floats, sides: Floats | float) -> None:
    """Refuse a snapshot that is a speck in its box."""
    if len(points) >= LEAST_PARTICLES and (span := span_of(points, sides)) < TINY_SPAN:
        raise ValueError(too_narrow(subject, span))
