"""Change points and states of a time series, from W2 distances between its stretches."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.signal import find_peaks
from scipy.spatial.distance import cdist
from scipy.stats import circmean

from geomot.arrays import Floats, Indices
from geomot.immutable import Immutable
from geomot.validation import as_count, as_floats, as_number, as_numbers, check_size

__all__ = ["Changes", "change_points", "cluster_segments"]

SHUFFLES = 48
TAIL = 2.0  # The decay length of the tail of W2², in standard deviations, with a margin.
QUANTILES = 64  # That stand for a segment.


@dataclass(frozen=True, eq=False)
class Changes(Immutable):
    """Where the law of a series changes.

    Attributes
    ----------
    change_points : ndarray, shape (k,)
        The first sample after each change: a peak of `speed`.
    transitions : ndarray, shape (k, 2)
        The inflection points before and after each peak, which bracket a gradual change.
    speed : ndarray, shape (n,)
        W2 between the windows before and after each sample, and zero where one does not fit.
    """

    change_points: Indices
    transitions: Indices = field(repr=False)
    speed: Floats = field(repr=False)


def change_points(
    values: ArrayLike, window: int, *, quantile: float = 0.85, period: float | None = None
) -> Changes:
    """Find the peaks of the metric derivative that stand above a quantile of it.

    A peak must also be higher than the noise in its two windows could make it. That test takes
    samples to be independent, so a slow wander still has peaks.

    Parameters
    ----------
    values : array_like, shape (n,) or (n, d)
        The squared distances of several components add up, so give them comparable scales.
    window : int
        The samples on each side. Changes are found at least this far apart.
    quantile : float
    period : float, optional
        For angles: ``2 * pi`` or 360.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.series.change_points([0] * 30 + [1] * 30, 5).change_points
    array([30])
    """
    series, width = _as_series(values, period), as_count("window", window)
    if 2 * width > len(series):
        raise ValueError(f"window is {width}; it must be at most half the {len(series)} samples")
    check_size("samples times window", len(series) * width, 32)
    squares = np.zeros(len(series) + 1)
    for component in series.T:
        windows = np.sort(sliding_window_view(component, width))
        squares[width:-width] += _squared_distances(windows[:-width], windows[width:], period)
    speed = np.sqrt(squares[:-1])
    level = as_number("quantile", quantile, or_zero=True, at_most=1)
    cut_off = np.quantile(np.sqrt(squares[width:-width]), level)
    peaks = find_peaks(np.r_[speed, 0], height=cut_off, distance=width)[0]
    peaks = peaks[squares[peaks] > _noise_ceilings(series, peaks, width, period)]
    slopes = sliding_window_view(np.diff(speed, prepend=0, append=0), width)
    rises = peaks - width + 1 + slopes[peaks - width + 1].argmax(axis=1)
    return Changes(peaks, np.c_[rises, peaks + 1 + slopes[peaks + 1].argmin(axis=1)], speed)


def cluster_segments(
    values: ArrayLike,
    cuts: ArrayLike,
    n_clusters: int | None = None,
    *,
    period: float | None = None,
) -> Indices:
    """Label each sample by the state of its segment, by density peaks (Rodriguez and Laio, 2014).

    Each component is clustered alone, and each combination of their labels is a state. States are
    numbered in the order in which they first occur.

    Parameters
    ----------
    values, period
        As for `change_points`.
    cuts : array_like of int
        The samples that start a segment: `change_points`, or `transitions`.
    n_clusters : int, optional
        For each component. By default, a segment starts a cluster if every denser one is further
        from it than twice the typical spread within a segment.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.series.cluster_segments([0, 0, 5, 5, 0, 0], [2, 4])
    array([0, 0, 1, 1, 0, 0])
    """
    series, places = _as_series(values, period), as_numbers("cuts", cuts).ravel()
    if not np.isin(places, np.arange(len(series) + 1)).all():
        raise ValueError(f"cuts must be whole numbers from 0 to {len(series)}")
    bounds = np.unique(np.r_[0, places, len(series)]).astype(int)
    sizes, levels = np.diff(bounds), (np.arange(QUANTILES) + 0.5) / QUANTILES
    check_size("pairs of segments", len(sizes) ** 2, 40)
    count = None if n_clusters is None else as_count("n_clusters", n_clusters)
    labels = []
    for component in series.T:
        segments = np.split(component, bounds[1:-1])
        laws = np.array([np.sort(each)[(levels * len(each)).astype(int)] for each in segments])
        if period is None:
            gaps = cdist(laws, laws) / np.sqrt(QUANTILES)
        else:
            gaps = np.sqrt([_squared_distances(laws, law[None], period) for law in laws])
        spreads = np.sqrt(_squared_distances(laws, np.roll(laws, QUANTILES // 2, 1), period, 1) / 3)
        labels.append(_density_peaks(gaps, np.median(spreads.repeat(sizes)), count))
    _, first, states = np.unique(
        np.transpose(labels), axis=0, return_index=True, return_inverse=True
    )
    return first.argsort().argsort()[states.ravel()].repeat(sizes)


def _as_series(values: ArrayLike, period: float | None) -> Floats:
    series = as_floats("values", values, limit=1e100)
    if series.ndim not in (1, 2) or not series.size:
        raise ValueError(f"values has shape {series.shape}; it must have shape (n,) or (n, d)")
    series = series.reshape(len(series), -1)
    return series if period is None else series % as_number("period", period)


def _squared_distances(a: Floats, b: Floats, period: float | None, turns: int = 0) -> Floats:
    """Return W2² between sorted rows. On a circle, the best plan is a turn of the sorted one."""
    if period is None:
        return ((a - b) ** 2).mean(axis=1)
    least = np.full(len(a), np.inf)
    for turn in range(turns or a.shape[1]):
        gaps = abs(a - np.roll(b, turn, axis=1))
        least = np.minimum(least, (np.minimum(gaps, period - gaps) ** 2).mean(axis=1))
    return least


def _noise_ceilings(series: Floats, peaks: Indices, width: int, period: float | None) -> Floats:
    """Return the squared speed that chance seldom reaches anywhere in such a series.

    The two windows at a peak are centred, and dealt out again at random. W2² then has about an
    exponential tail.
    """
    rng, squares = np.random.default_rng(0), np.zeros((SHUFFLES, len(peaks)))
    for component in series.T:
        pairs = component[peaks[:, None] + np.arange(-width, width)].reshape(-1, 2, width)
        if period is None:
            pool = pairs - pairs.mean(axis=2, keepdims=True)
        else:
            pool = (pairs - circmean(pairs, period, axis=2, keepdims=True)) % period
        for row in squares:
            dealt = rng.permuted(pool.reshape(-1, 2 * width), axis=1).reshape(pool.shape)
            dealt.sort()
            row += _squared_distances(dealt[:, 0], dealt[:, 1], period)
    return squares.mean(axis=0) + squares.std(axis=0) * TAIL * np.log(100 * len(series) / width)


def _density_peaks(gaps: Floats, spread: float, count: int | None) -> Indices:
    """Each segment joins its nearest denser one, unless it is a peak."""
    spread = max(spread, 1e-9 * gaps.max(), 1e-300)
    densities = np.exp(-((gaps / spread) ** 2)).sum(axis=1)
    order = np.argsort(-densities, kind="stable")
    ranks = order.argsort()
    to_denser = np.where(ranks < ranks[:, None], gaps, np.inf)
    reach, labels = to_denser.min(axis=1), to_denser.argmin(axis=1)
    peaks = (
        np.flatnonzero(reach > 2 * spread)
        if count is None
        else np.argsort(-reach * np.sqrt(densities))[:count]
    )
    labels[peaks] = peaks
    for segment in order:
        labels[segment] = labels[labels[segment]]
    return labels
