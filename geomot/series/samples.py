"""The samples of a series, on a line or a circle, and W2 between sets of them."""

import numpy as np
from numpy.typing import ArrayLike

from geomot._base.arrays import Floats
from geomot._base.validation import as_floats, as_number


def as_components(values: ArrayLike, period: float | None) -> Floats:
    """Return a series with one row for each component, and angles from 0 to `period`."""
    series = as_floats("values", values, limit=1e100)
    if series.ndim not in (1, 2) or not series.size:
        raise ValueError(f"values has shape {series.shape}; it must have shape (n,) or (n, d)")
    components = np.ascontiguousarray(series.reshape(len(series), -1).T)
    return components if period is None else components % as_number("period", period)


def unrolled(samples: Floats, period: float | None) -> Floats:
    """Put each row of angles on a line, by cutting the circle at the row's widest gap."""
    if period is None:
        return samples
    ordered = np.sort(samples)
    gaps = np.diff(ordered, prepend=ordered[..., -1:] - period)
    origin = np.take_along_axis(ordered, gaps.argmax(axis=-1, keepdims=True), axis=-1)
    return (samples - origin) % period


def quartiles(rows: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper quartile of each row."""
    ordered = np.sort(rows)
    quarter = rows.shape[-1] // 4
    return ordered[..., quarter], ordered[..., -1 - quarter]


def squared_w2(a: Floats, b: Floats, period: float | None) -> Floats:
    """Return W2² between sorted rows. On a circle, the best plan is a cyclic shift of the sort."""
    if period is None:
        return ((a - b) ** 2).mean(axis=1)
    least = np.full(len(a), np.inf)
    for shift in range(a.shape[1]):
        gaps = abs(a - np.roll(b, shift, axis=1))
        least = np.minimum(least, (np.minimum(gaps, period - gaps) ** 2).mean(axis=1))
    return least
