"""A test of whether two groups of segments have the same law.

Each sample is turned into a few scores, and the groups' mean scores are compared by t-tests on
effective sample sizes. Evidence is measured in nats: it is minus the logarithm of a p-value.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy import fft
from scipy.special import gammaln

from geomot._base.arrays import Bools, Floats, Indices

N_COSINES = 6  # They respond to location, spread, skewness, tails and further modes.
VALUE = N_COSINES  # The place of the value among the scores. Its spread follows.
N_SCORES = N_COSINES + 2
VARIANCE_FLOOR = 1e-20  # Scores are at most 1 in size, so a lesser variance is rounding.
LEAST_EFFECTIVE_SIZE = 1.5  # Of a segment. At 1, it would say nothing of its own variance.
LEAST_KEPT = 0.5  # The correction of a sum of autocorrelations is first-order, so limit it.
# The correlation time of groups whose means are APART standard deviations apart counts as at most
# LONGEST_TIME, which is that of AR(0.9). Beyond that, the limit falls with the squared distance.
APART = 2.0
LONGEST_TIME = 19.0
STANDARD_ERRORS = 2  # An autocorrelation counts if it is this far above zero.


def scores(samples: Floats, n_outliers: int) -> Floats:
    """Return `N_SCORES` scores of samples of shape (d, ..., n), along a new first axis.

    Most are cosines of the ranks, which give the components of the Cramér-von Mises statistic
    (Durbin and Knott, 1972) and ignore how heavy the tails are. Ranks cannot tell a large change
    from a huge one, so the last two are the value and the root of its distance from the median,
    winsorized by `n_outliers` at each end. Several components are joined by one more: their first
    principal component, in which small changes of many add up.
    """
    if len(samples) > 1:
        samples = np.concatenate([samples, [_principal_component(samples)]])
    count = samples.shape[-1]
    order = np.argsort(samples)
    ordered = np.take_along_axis(samples, order, axis=-1)
    levels = np.empty(samples.shape)
    np.put_along_axis(levels, order, (_midranks(ordered) + 0.5) / count, axis=-1)
    cosines = np.moveaxis(chebvander(np.cos(np.pi * levels), N_COSINES), -1, 0)[1:]

    low = ordered[..., [n_outliers]]
    high = ordered[..., [-1 - n_outliers]]
    median = ordered[..., [count // 2]]
    values = (samples.clip(low, high) - median) / np.where(high > low, high - low, 1)
    return np.concatenate([cosines, [values, np.sqrt(abs(values))]])


def evidence(
    scored: Floats,
    sizes: Indices,
    chosen: Bools,
    *,
    independent: bool = False,
    of_values: Bools | bool = True,
) -> Floats:
    """Return, for each score, the evidence that the chosen segments differ from the others.

    Parameters
    ----------
    scored : ndarray, shape (k, n)
        The scores of the segments, one segment after the other.
    sizes : ndarray, shape (m,)
    chosen : ndarray of bool, shape (m,) or (k, m)
    independent : bool
        Skip the correction for autocorrelation, which gives a cheap upper bound.
    of_values : ndarray of bool, shape (k,)
        Which scores are of values and not of ranks, and so can show that groups lie far apart.
    """
    starts = sizes.cumsum() - sizes
    sums = np.add.reduceat(scored, starts, axis=1)
    residuals = scored - (sums / sizes).repeat(sizes, axis=1)
    squares = np.add.reduceat(residuals**2, starts, axis=1)
    times = np.ones(len(scored)) if independent else _correlation_times(residuals, starts)

    groups = np.broadcast_to(chosen, sums.shape) == np.array([True, False])[:, None, None]
    counts = (groups * sizes).sum(axis=2)
    means = (groups * sums).sum(axis=2) / counts
    squared_gap = (means[0] - means[1]) ** 2
    widest = ((groups * squares).sum(axis=2) / counts).max(axis=0) + VARIANCE_FLOOR
    separations = np.sqrt(squared_gap / widest)
    # A smooth passage looks like slow noise, which must not hide groups that hardly overlap.
    limits = np.maximum(LONGEST_TIME * (APART / separations.clip(min=APART)) ** 2, 1)
    times = np.where(of_values & (separations > APART), np.minimum(times, limits), times)
    effective_sizes = np.maximum(sizes / times[:, None], 1)
    effective_counts = (groups * effective_sizes).sum(axis=2)
    freedoms = np.maximum(effective_counts - groups.sum(axis=2), 1)
    variances = (groups * squares).sum(axis=2) / counts * effective_counts / freedoms
    variances += VARIANCE_FLOOR

    # Student's test is fooled by an outlier in the smaller group, and Welch's by a run of ties.
    pooled = np.average(variances, axis=0, weights=freedoms) / effective_counts
    student = _t_evidence(squared_gap / pooled.sum(axis=0), freedoms.sum(axis=0))
    errors = variances / effective_counts
    satterthwaite = errors.sum(axis=0) ** 2 / (errors**2 / freedoms).sum(axis=0)
    welch = _t_evidence(squared_gap / errors.sum(axis=0), satterthwaite)
    return np.minimum(student, welch)


def log_binomial(n: int | Indices, k: Indices) -> Floats:
    """Return the logarithm of the number of ways to choose `k` of `n`."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _t_evidence(t_squared: Floats, freedom: Floats) -> Floats:
    """Return a lower bound on minus the logarithm of Student's two-sided tail."""
    return freedom / 2 * np.log1p(t_squared / freedom)


def _principal_component(samples: Floats) -> Floats:
    """Project standardised samples of shape (d, ..., n) on their principal axis."""
    centred = np.moveaxis(samples - samples.mean(axis=-1, keepdims=True), 0, -2)
    spreads = centred.std(axis=-1, keepdims=True)
    standard = centred / np.where(spreads > 0, spreads, 1)
    axis = np.linalg.svd(standard, full_matrices=False)[0][..., 0]
    return np.einsum("...d,...dn->...n", axis, standard)


def _midranks(ordered: Floats) -> Floats:
    """Return the ranks from 0 of sorted rows. Ties share the mean of theirs."""
    places = np.arange(ordered.shape[-1], dtype=float)
    is_first = np.diff(ordered, prepend=-np.inf) > 0
    if is_first.all():
        return places
    firsts = np.flatnonzero(is_first)
    lengths = np.diff(firsts, append=ordered.size)
    return (firsts % len(places) + (lengths - 1) / 2).repeat(lengths).reshape(ordered.shape)


def _correlation_times(residuals: Floats, starts: Indices) -> Floats:
    """Return the integrated autocorrelation time of each row, within segments.

    The sum of the first positive autocorrelations falls short when segments last only a few such
    times, and the formula for an AR(1) process when white noise hides a slow one. Take the larger.
    """
    count = residuals.shape[1]
    length = fft.next_fast_len(2 * count, real=True)
    covariances = fft.irfft(abs(fft.rfft(residuals, length)) ** 2, length)[:, :count]
    totals = covariances[:, 0] + count * VARIANCE_FLOOR
    correlations = covariances[:, 1:] / totals[:, None]
    standard_error = 1 / np.sqrt(count)
    initial = np.logical_and.accumulate(correlations > standard_error, axis=1)
    # Removing the mean of each segment lowers both estimates, by what is restored here.
    mean_size = count / len(starts)
    kept = np.maximum(1 - (1 + 2 * initial.sum(axis=1)) / mean_size, LEAST_KEPT)
    summed = (1 + 2 * (correlations * initial).sum(axis=1)) / kept

    across = (residuals[:, starts[1:] - 1] * residuals[:, starts[1:]]).sum(axis=1)
    lag_one = correlations[:, 0] - across / totals
    unbiased = lag_one + (1 + 4 * lag_one) / mean_size
    autoregressive = (1 + unbiased) / np.maximum(1 - unbiased, 1 / mean_size)
    times = np.minimum(np.maximum(summed, autoregressive), max(mean_size / LEAST_EFFECTIVE_SIZE, 1))
    return np.where(lag_one > STANDARD_ERRORS * standard_error, times, 1)
