"""A test of whether two groups of segments have the same law.

The groups' mean scores are compared by t-tests on effective sample sizes. Evidence is measured in
nats: it is minus the logarithm of a p-value. A long series takes tens of thousands of tests, so
whatever has one number for each score is a plain float.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import gammaln

from geomot._base.arrays import Bools, Floats, Indices
from geomot.series.scoring import VARIANCE_FLOOR

LEAST_EFFECTIVE_SIZE = 1.5  # Of a segment. At 1, it would say nothing of its own variance.
LEAST_KEPT = 0.5  # The correction of a sum of autocorrelations is first-order, so limit it.
# The correlation time of groups whose means are APART standard deviations apart counts as at most
# LONGEST_TIME, which is that of AR(0.9). Beyond that, the limit falls with the squared distance.
APART = 2.0
LONGEST_TIME = 19.0
STANDARD_ERRORS = 2  # An autocorrelation counts if it is this far above zero.


class Group(NamedTuple):
    """The sizes of some segments, and the mean of a score and its variance within them."""

    sizes: list[int]
    mean: float
    variance: float


@dataclass(slots=True)
class Comparison:
    """Two groups that are compared by the score in one `row`."""

    row: int
    first: Group
    second: Group
    of_values: bool  # Unlike ranks, values can show that groups lie far apart.
    most: float = math.inf  # The evidence counts as at most this.
    needed: float = 0.0

    def time_limit(self) -> float:
        """Return the longest correlation time that counts.

        A smooth passage looks like slow noise, which must not hide groups that hardly overlap.
        """
        widest = max(self.first.variance, self.second.variance) + VARIANCE_FLOOR
        squared_separation = (self.first.mean - self.second.mean) ** 2 / widest
        if self.of_values and squared_separation > APART**2:
            return max(LONGEST_TIME * APART**2 / squared_separation, 1.0)
        return math.inf

    def surplus(self, time: float) -> float:
        """Return the evidence at a correlation time, less what is `needed`."""
        squared_gap = (self.first.mean - self.second.mean) ** 2
        count_a, freedom_a, variance_a = _effective(self.first, time)
        count_b, freedom_b, variance_b = _effective(self.second, time)
        # Student's test is fooled by an outlier in the smaller group, and Welch's by a run of ties.
        freedom = freedom_a + freedom_b
        pooled = (freedom_a * variance_a + freedom_b * variance_b) / freedom
        student = _t_evidence(squared_gap / (pooled / count_a + pooled / count_b), freedom)
        error_a = variance_a / count_a
        error_b = variance_b / count_b
        satterthwaite = (error_a + error_b) ** 2 / (error_a**2 / freedom_a + error_b**2 / freedom_b)
        welch = _t_evidence(squared_gap / (error_a + error_b), satterthwaite)
        return min(student, welch, self.most) - self.needed


class SegmentScores:
    """Scores of shape (k, n), of consecutive segments whose `sizes` have shape (m,)."""

    def __init__(self, scored: Floats, sizes: Indices) -> None:
        self.sizes = sizes
        self._scored = scored
        self._count = scored.shape[1]
        self._mean_size = self._count / len(sizes)
        starts = sizes.cumsum() - sizes
        self.means = np.add.reduceat(scored, starts, axis=1) / sizes
        residuals = self._residuals(slice(None))
        lagged = np.einsum("kt,kt->k", residuals[:, :-1], residuals[:, 1:])
        across = np.einsum("km,km->k", residuals[:, starts[1:] - 1], residuals[:, starts[1:]])
        # The sums of squared residuals, in each segment and in all.
        self.squares = np.add.reduceat(np.square(residuals, out=residuals), starts, axis=1)
        self.within = self.squares.sum(axis=1)
        self._totals = self.within + self._count * VARIANCE_FLOOR
        self._lag_ones = ((lagged - across) / self._totals).tolist()

    def group(self, row: int, chosen: Bools) -> Group:
        """Return the chosen segments, as one score sees them."""
        sizes = self.sizes[chosen]
        count = sizes.sum()
        mean = (self.means[row, chosen] * sizes).sum() / count
        return Group(sizes.tolist(), float(mean), float(self.squares[row, chosen].sum() / count))

    def strongest(self, comparisons: list[Comparison], floor: float) -> tuple[int, float]:
        """Return the row with the greatest surplus, and that surplus, or `floor` if it is less.

        A longer correlation time lowers the evidence. The shortest that a score can have thus
        bounds its surplus, which spares most scores their Fourier transforms.
        """
        bounded = []
        for comparison in comparisons:
            shortest, longest = self._time_range(comparison)
            bounded.append((comparison.surplus(shortest), shortest, longest, comparison))
        bounded.sort(key=lambda each: -each[0])
        best_row = comparisons[0].row
        best = floor
        for surplus, shortest, longest, comparison in bounded:
            if surplus <= best:
                break
            if shortest < longest and (summed := self._summed_time(comparison.row)) > shortest:
                surplus = comparison.surplus(min(summed, longest))
            if surplus > best:
                best_row = comparison.row
                best = surplus
        return best_row, best

    def _residuals(self, rows: int | slice) -> Floats:
        """Return scores less the means of their segments."""
        means = self.means[rows].repeat(self.sizes, axis=-1)
        return np.subtract(self._scored[rows], means, out=means)

    def _time_range(self, comparison: Comparison) -> tuple[float, float]:
        """Return the range of a score's integrated autocorrelation time, within segments.

        `_summed_time` falls short when segments last only a few such times, and the formula for an
        AR(1) process when white noise hides a slow one. The larger counts, so the range starts at
        the formula. Removing the mean of each segment lowers both, by what each of them restores.
        """
        lag_one = self._lag_ones[comparison.row]
        if lag_one <= STANDARD_ERRORS / math.sqrt(self._count):
            return 1.0, 1.0
        unbiased = lag_one + (1 + 4 * lag_one) / self._mean_size
        autoregressive = (1 + unbiased) / max(1 - unbiased, 1 / self._mean_size)
        longest = min(max(self._mean_size / LEAST_EFFECTIVE_SIZE, 1.0), comparison.time_limit())
        return min(autoregressive, longest), longest

    def _summed_time(self, row: int) -> float:
        """Return the correlation time that the first significant autocorrelations add up to."""
        length = fft.next_fast_len(2 * self._count, real=True)
        covariances = fft.irfft(abs(fft.rfft(self._residuals(row), length)) ** 2, length)
        # The last is at a lag as long as the series, so it is zero and ends the run.
        correlations = covariances[1 : self._count + 1] / self._totals[row]
        n_lags = int((correlations <= 1 / math.sqrt(self._count)).argmax())
        kept = max(1 - (1 + 2 * n_lags) / self._mean_size, LEAST_KEPT)
        return (1 + 2 * float(correlations[:n_lags].sum())) / kept


def log_binomial(n: int | Indices, k: Indices) -> Floats:
    """Return the logarithm of the number of ways to choose `k` of `n`."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _effective(group: Group, time: float) -> tuple[float, float, float]:
    """Return a group's effective sample size, its degrees of freedom and its unbiased variance."""
    count = 0.0
    for size in group.sizes:
        count += size / time if size > time else 1
    freedom = max(count - len(group.sizes), 1.0)
    return count, freedom, group.variance * count / freedom + VARIANCE_FLOOR


def _t_evidence(t_squared: float, freedom: float) -> float:
    """Return a lower bound on minus the logarithm of Student's two-sided tail."""
    return freedom / 2 * math.log1p(t_squared / freedom)
