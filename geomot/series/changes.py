"""Change points of a series, and the metric derivative of its law in W2."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d

from geomot._base.arrays import Floats, Indices
from geomot._base.immutable import Immutable
from geomot._base.resources import check_size, honours_workers
from geomot._base.validation import as_count, as_number
from geomot.series.samples import as_components, squared_w2
from geomot.series.segmentation import Segmenter

BATCH = 2**16  # Entries of windows that are sorted at once.


@dataclass(frozen=True, eq=False)
class Changes(Immutable):
    """Where the law of a series changes.

    Attributes
    ----------
    change_points : ndarray, shape (k,)
        The first sample after each change.
    transitions : ndarray, shape (k, 2)
        The inflection points of `speed` before and after each change, which bracket a gradual one.
    speed : ndarray, shape (n,)
        W2 between the windows before and after each sample, and zero where one does not fit.
        The squares of several components add up.
    """

    change_points: Indices
    transitions: Indices = field(repr=False)
    speed: Floats = field(repr=False)


@honours_workers
def change_points(
    values: ArrayLike,
    window: int,
    *,
    quantile: float = 0.0,
    period: float | None = None,
    workers: int | None = None,
) -> Changes:
    """Find where the mean, the spread or the shape of a series changes.

    A shift of level that stands far out from the local noise is a change, whether it is abrupt or
    gradual. Any other is kept if the segments on its two sides differ by more than chance allows
    anywhere in a series of this length, given its tails, ties and autocorrelation.

    Parameters
    ----------
    values : array_like, shape (n,) or (n, d)
    window : int
        The samples on each side that `speed` compares. Changes are found at least this far from
        each other and from the ends.
    quantile : float
        Keep only the changes near which `speed` reaches this quantile of its values.
    period : float, optional
        For angles: ``2 * pi`` or 360.
    workers : int, optional
        The number of threads; see `threads` for the default.

    Returns
    -------
    Changes

    References
    ----------
    Gentile, Huang and Murphy (2026), Wasserstein-based identification of metastable states in time
    series data via change point detection and segment clustering. arXiv:2603.01989.

    Kovács, Bühlmann, Li and Munk (2023), Seeded binary segmentation: a general methodology for
    fast and optimal changepoint detection. Biometrika 110.

    Examples
    --------
    >>> import geomot as gm
    >>> gm.series.change_points([0] * 30 + [1] * 30, 5).change_points
    array([30])
    """
    components = as_components(values, period)
    count = components.shape[1]
    width = as_count("window", window)
    level = as_number("quantile", quantile, or_zero=True, at_most=1)
    if 2 * width > count:
        raise ValueError(f"window is {width}; it must be at most half the {count} samples")
    check_size("samples times window", count * width, 32)

    speed = _speed(components, width, period)
    cuts = Segmenter(components, width, period).cuts()
    cut_off = np.quantile(speed[width : count - width + 1], level)
    cuts = cuts[maximum_filter1d(speed, width)[cuts] >= cut_off]
    return Changes(
        change_points=cuts, transitions=_inflection_points(speed, cuts, width), speed=speed
    )


def _speed(components: Floats, width: int, period: float | None) -> Floats:
    """Return W2 between the windows that end and start at each sample."""
    squares = np.zeros(components.shape[1])
    step = max(BATCH // width, 4 * width)
    for component in components:
        for start in range(0, len(component) - 2 * width + 1, step):
            stretch = component[start : start + step + 2 * width - 1]
            windows = np.sort(sliding_window_view(stretch, width))
            found = squared_w2(windows[:-width], windows[width:], period)
            squares[start + width :][: len(found)] += found
    return np.sqrt(squares)


def _inflection_points(speed: Floats, cuts: Indices, width: int) -> Indices:
    """Return the steepest rise in the window before each cut, and fall in the one after it."""
    slopes = sliding_window_view(np.diff(speed, prepend=0, append=0), width)
    rises = cuts - width + 1 + slopes[cuts - width + 1].argmax(axis=1)
    falls = cuts + 1 + slopes[cuts + 1].argmin(axis=1)
    return np.c_[rises, falls]
