"""Recognises an abrupt step in a smooth or drifting series.

Such a series has too few effective samples for a test of its levels, but many increments.
"""

import numpy as np

from geomot._base.arrays import Floats
from geomot.series.samples import unrolled

LAG = 3  # The samples that a step may take.
RATIO = 5  # To the upper quartile of the increments. It is 5.75 standard deviations of normal ones.
CONTEXT = 50  # The samples on each side that give the usual increments.
LEAST_DURATION = 10  # For which a step must last, since outliers and ties come in shorter runs.


def is_jump(before: Floats, after: Floats, window: int, period: float | None) -> bool:
    """Tell whether any row steps far beyond its usual increments, and stays there for a window."""
    duration = max(window, LEAST_DURATION)
    context = max(duration, CONTEXT)
    cut = min(before.shape[1], context)
    if min(cut, after.shape[1]) < LEAST_DURATION:
        return False
    samples = unrolled(np.hstack([before[:, -cut:], after[:, :context]]), period)
    increments = abs(samples[:, LAG:] - samples[:, :-LAG])
    across = slice(cut - LAG, cut)
    step = increments[:, across].max(axis=1)
    _, usual = _quartiles(np.delete(increments, across, axis=1))
    abrupt = (step > RATIO * usual) & (_gap(samples, cut, LEAST_DURATION) > step / 2)
    return bool((abrupt & (_gap(samples, cut, duration) > 0)).any())


def _gap(samples: Floats, cut: int, duration: int) -> Floats:
    """Return the distance between the interquartile ranges on the two sides of a cut."""
    low_before, high_before = _quartiles(samples[:, :cut][:, -duration:])
    low_after, high_after = _quartiles(samples[:, cut:][:, :duration])
    return np.maximum(low_after - high_before, low_before - high_after)


def _quartiles(rows: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper quartile of each row."""
    ordered = np.sort(rows)
    quarter = rows.shape[1] // 4
    return ordered[:, quarter], ordered[:, -1 - quarter]
