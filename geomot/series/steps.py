"""The evidence that a stretch of one component has a step, and not a slope or a lucky run."""

import math

import numpy as np

from geomot._base.arrays import Floats
from geomot.series.scoring import VALUE, VARIANCE_FLOOR
from geomot.series.two_sample import Comparison, Group, SegmentScores, log_binomial

TREND_EVIDENCE = 1.0  # The log likelihood ratio by which a ramp must beat a step.
DOMINANT = 0.5  # A ramp that explains this much of the variance shows in every score.


def step_evidence(scored: Floats, offset: int, *, settling: bool, leaving: bool) -> float:
    """Return the most evidence of a step at `offset`, among scores that are not on a ramp.

    If `settling`, the samples before the offset may be the end of an earlier transition. If
    `leaving`, those after it may be the start of a later one.
    """
    length = scored.shape[1]
    sides = SegmentScores(scored, np.array([offset, length - offset]))
    gaps = sides.means[:, 1] - sides.means[:, 0]
    totals = sides.within + gaps**2 * (offset * (length - offset) / length)
    times = np.arange(length)
    ramps = [times]
    if settling:
        ramps.append(np.minimum(times, offset))
    if leaving:
        ramps.append(np.maximum(times, offset - 1))
    shapes = np.array(ramps, dtype=float)
    shapes -= shapes.sum(axis=1, keepdims=True) / length
    norms = (shapes**2).sum(axis=1, keepdims=True)
    slopes = np.einsum("st,kt->sk", shapes, scored) / norms
    off_ramp = np.maximum(totals - (slopes**2 * norms).max(axis=0), length * VARIANCE_FLOOR)
    on_ramp = sides.within > off_ramp * math.exp(2 * TREND_EVIDENCE / length)

    if on_ramp[VALUE] and off_ramp[VALUE] < (1 - DOMINANT) * totals[VALUE]:
        if settling or leaving:
            return 0.0
        residuals = scored[VALUE] - scored[VALUE].mean() - slopes[0, VALUE] * shapes[0]
        spreads = SegmentScores(np.sqrt(abs(residuals))[None], sides.sizes)
        return _most_evidence(spreads, [0], first_value=0)
    rows = [row for row, is_on_ramp in enumerate(on_ramp.tolist()) if not is_on_ramp]
    if not rows:
        return 0.0
    return min(_most_evidence(sides, rows, first_value=VALUE), _tie_limit(scored[VALUE], offset))


def _most_evidence(sides: SegmentScores, rows: list[int], *, first_value: int) -> float:
    """Compare two segments by the scores in `rows`. Those before `first_value` are of ranks."""
    before, after = sides.sizes.tolist()
    means = sides.means.tolist()
    variances = (sides.squares / sides.sizes).tolist()
    # No test of ranks can say more than that their order is the rarest of all.
    rarest = float(log_binomial(before + after, before))
    comparisons = [
        Comparison(
            row,
            Group([before], means[row][0], variances[row][0]),
            Group([after], means[row][1], variances[row][1]),
            of_values=row >= first_value,
            most=math.inf if row >= first_value else rarest,
        )
        for row in rows
    ]
    return sides.strongest(comparisons, floor=0.0)[1]


def _tie_limit(values: Floats, offset: int) -> float:
    """Return minus the log probability of the shorter side, if it repeats a value of the other."""
    shorter, longer = sorted((values[:offset], values[offset:]), key=len)
    if (shorter != shorter[0]).any() or shorter[0] not in longer:
        return np.inf
    return float(-len(shorter) * np.log(np.mean(longer == shorter[0])))
