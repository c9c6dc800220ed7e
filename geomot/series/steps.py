"""The evidence that a stretch of one component has a step, and not a slope or a lucky run."""

import numpy as np

from geomot._base.arrays import Floats
from geomot.series.two_sample import N_COSINES, VALUE, VARIANCE_FLOOR, evidence, log_binomial

TREND_EVIDENCE = 1.0  # The log likelihood ratio by which a ramp must beat a step.
DOMINANT = 0.5  # A ramp that explains this much of the variance shows in every score.
FIRST_OF_TWO = np.array([True, False])


def step_evidence(scored: Floats, offset: int, *, settling: bool, leaving: bool) -> float:
    """Return the most evidence of a step at `offset`, among scores that are not on a ramp.

    If `settling`, the samples before the offset may be the end of an earlier transition. If
    `leaving`, those after it may be the start of a later one.
    """
    length = scored.shape[1]
    sizes = np.array([offset, length - offset])
    times = np.arange(length)
    ramps = [times]
    if settling:
        ramps.append(np.minimum(times, offset))
    if leaving:
        ramps.append(np.maximum(times, offset - 1))
    shapes = np.array([times >= offset, *ramps], dtype=float)
    shapes -= shapes.mean(axis=1, keepdims=True)
    centred = scored - scored.mean(axis=1, keepdims=True)
    totals = (centred**2).sum(axis=1)
    slopes = np.einsum("st,kt->sk", shapes, centred) / (shapes**2).sum(axis=1)[:, None]
    unexplained = totals - slopes**2 * (shapes**2).sum(axis=1)[:, None]
    off_step = unexplained[0]
    off_ramp = unexplained[1:].min(axis=0).clip(min=length * VARIANCE_FLOOR)
    on_ramp = off_step > off_ramp * np.exp(2 * TREND_EVIDENCE / length)

    if on_ramp[VALUE] and off_ramp[VALUE] < (1 - DOMINANT) * totals[VALUE]:
        if settling or leaving:
            return 0.0
        residuals = centred[VALUE] - slopes[1, VALUE] * shapes[1]
        return float(evidence(np.sqrt(abs(residuals))[None], sizes, FIRST_OF_TWO)[0])
    strengths = evidence(scored, sizes, FIRST_OF_TWO, of_values=np.arange(len(scored)) >= VALUE)
    # No test of ranks can say more than that their order is the rarest of all.
    strengths[:N_COSINES] = strengths[:N_COSINES].clip(max=log_binomial(length, sizes[0]))
    return min(strengths.max(where=~on_ramp, initial=0.0), _tie_limit(scored[VALUE], offset))


def _tie_limit(values: Floats, offset: int) -> float:
    """Return minus the log probability of the shorter side, if it repeats a value of the other."""
    shorter, longer = sorted((values[:offset], values[offset:]), key=len)
    if (shorter != shorter[0]).any() or shorter[0] not in longer:
        return np.inf
    return float(-len(shorter) * np.log(np.mean(longer == shorter[0])))
