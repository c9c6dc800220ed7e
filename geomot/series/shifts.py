"""Finds the shifts of level that are plain to see, abrupt or gradual.

A test that estimates autocorrelation takes a smooth passage, or a quick succession of steps, for
noise. The scales here are quartiles of short differences, which such changes hardly move.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from geomot._base.arrays import Bools, Floats, Indices
from geomot.series.samples import quartiles, unrolled
from geomot.series.two_sample import log_binomial

LEAST_DURATION = 3  # For which a level must last, however short the window.
MOST_OVERLAP = 1 / 8  # The fraction of two windows that may lie on the wrong side of their middle.
PROMINENCE = 5.5  # In standard deviations of the shift that noise gives.
NORMAL_IQR = 1.349  # In standard deviations.
N_PROBES = 48  # The differences on each side of a shift that measure the noise.
LEAST_BLOCKS = 16  # That the series must hold, for blocks of a length to measure the noise.
LEAST_CONTEXT = 128  # The samples round a shift that show it to be more than a lucky run.
CONTEXT_IN_WINDOWS = 4
# Of two levels, in standard deviations. The halves of normal noise have 2.65, and of a sine 4.14.
SEPARATION = 4.8
ABRUPT_SEPARATION = 4.0
ABRUPTNESS = 0.7  # The part of the way between two levels that an abrupt switch covers at once.
RESOLUTION = 1e-10  # A lesser fraction of the largest value is rounding.
JUMP_SCALES = (1, 4)  # The block lengths, beside the window, that suit abrupt steps.
BASE_IN_SCALES = 64  # The stretch in which a peak's prominence is measured.


def plain_shifts(series: Floats, window: int, period: float | None, needed: float) -> Indices:
    """Return the places where one component plainly moves to another level, the clearest first.

    The windows on the two sides must hardly overlap, and a runs test must have the `needed`
    evidence against independent samples, whatever their law. The shift must then be more than a
    random walk explains, or be one of many switches between two levels.
    """
    width = max(window, LEAST_DURATION)
    if len(series) < 2 * width:
        return np.array([], dtype=int)
    path = series if period is None else np.unwrap(series, period=period)
    sums = np.r_[0, np.cumsum(path - np.median(path))]
    return np.concatenate(
        [
            _shifts_at(scale, series, sums, width, period, needed)
            for scale in sorted({*JUMP_SCALES, width}, reverse=True)
        ]
    )


def _shifts_at(
    scale: int, series: Floats, sums: Floats, width: int, period: float | None, needed: float
) -> Indices:
    """Return the plain shifts among the peaks of the difference between blocks of `scale`."""
    rounding = max(RESOLUTION * abs(series).max(), np.finfo(float).tiny)
    shifts = np.round(_differences(sums, scale) / rounding) * rounding
    peaks, prominences = _peaks(shifts, scale, width)
    heights = shifts[peaks]
    peaks += scale
    starts = (peaks - width).clip(0, len(series) - 2 * width)
    levels, offsets, apart = _crossings(
        sliding_window_view(series, 2 * width)[starts], heights, period
    )
    if not apart.any():
        return peaks[apart]
    places = (starts + offsets)[apart]

    length = min(max(CONTEXT_IN_WINDOWS * width, LEAST_CONTEXT), len(series))
    starts = (places - length // 2).clip(0, len(series) - length)
    context = sliding_window_view(series, length)[starts] - levels[apart]
    if period is not None:
        context = (context + period / 2) % period - period / 2
    plain = _exceed_noise(sums, scale, peaks[apart], heights[apart], prominences[apart], rounding)
    plain |= _have_two_levels(context)
    plain &= _runs_evidence(context > 0) > needed
    return places[plain][np.argsort(-abs(heights[apart][plain]), kind="stable")]


def _differences(sums: Floats, length: int) -> Floats:
    """Return the mean of each block less that of the one before it, given the cumulative sums."""
    means = (sums[length:] - sums[:-length]) / length
    return means[length:] - means[:-length]


def _peaks(shifts: Floats, scale: int, width: int) -> tuple[Indices, Floats]:
    """Return the fastest rises and falls, and their prominences."""
    base = BASE_IN_SCALES * scale
    peaks = []
    prominences = []
    for one_way in (shifts.clip(min=0), -shifts.clip(max=0)):
        found, about = find_peaks(
            one_way,
            distance=width,
            plateau_size=(None, base // 2),
            prominence=(None, None),
            wlen=base,
        )
        peaks.append(found)
        prominences.append(about["prominences"])
    return np.concatenate(peaks), np.concatenate(prominences)


def _crossings(
    pairs: Floats, heights: Floats, period: float | None
) -> tuple[Floats, Indices, Bools]:
    """Find where pairs of windows cross the level between their medians, by shifts of `heights`.

    Return the levels, the offsets of the crossings, and whether the windows hardly overlap.
    """
    width = pairs.shape[1] // 2
    rows = unrolled(pairs, period)
    before, after = np.median(rows.reshape(-1, 2, width), axis=2).T
    levels = (before + after)[:, None] / 2
    sides = np.sign(heights)[:, None] * np.sign(rows - levels)
    balances = sides.cumsum(axis=1)
    offsets = balances[:, :-1].argmin(axis=1) + 1
    # Samples on the right side count one, and the others minus one. Each sample by which the
    # crossing is off centre costs one, so that both levels must last.
    agreement = balances[:, -1] - 2 * balances[:, :-1].min(axis=1) - abs(offsets - width)
    apart = agreement > (1 - 2 * MOST_OVERLAP) * 2 * width
    apart &= abs(after - before) > abs(heights) / 2  # Otherwise, an outlier made the height.
    return levels + (pairs - rows)[:, :1], offsets, apart


def _exceed_noise(
    sums: Floats, scale: int, places: Indices, heights: Floats, prominences: Floats, rounding: float
) -> Bools:
    """Tell which shifts stand out from the drift, and from the noise on their noisier side.

    In a random walk, differences of blocks grow as the root of their length, and in stationary
    noise more slowly. Blocks of any length up to `scale` thus give a bound.
    """
    exceed = np.zeros(len(places), dtype=bool)
    probes = np.outer([-1, 1], np.arange(1, N_PROBES + 1))
    for length in {scale >> halvings for halvings in range(scale.bit_length())}:
        if LEAST_BLOCKS * length > len(sums):
            continue
        differences = _differences(sums, length)
        spacing = max(length / 2, 2 * scale / N_PROBES, 1)
        chosen = (places[:, None, None] - length + spacing * probes).astype(int)
        last = len(differences) - 1
        reflected = last - abs(last - chosen % (2 * last))
        probed = np.sign(heights)[:, None, None] * differences[reflected]
        low, high = quartiles(probed)
        are_tied = high - low < rounding
        spreads = np.where(are_tied, probed.std(axis=2), (high - low) / NORMAL_IQR)
        noise = spreads.max(axis=1) * np.sqrt(scale / length) + rounding
        drift = low.max(axis=1) * scale / length
        exceed |= np.minimum(prominences, abs(heights) - drift) > PROMINENCE * noise
    return exceed


def _have_two_levels(rows: Floats) -> Bools:
    """Tell which rows switch between two levels that have zero in the middle half of their gap."""
    above = rows > 0
    high = (rows * above).sum(axis=1) / above.sum(axis=1).clip(min=1)
    low = (rows * ~above).sum(axis=1) / (~above).sum(axis=1).clip(min=1)
    spreads = (rows - np.where(above, high[:, None], low[:, None])).std(axis=1)
    switches = np.diff(above)
    steps = (abs(np.diff(rows)) * switches).sum(axis=1) / switches.sum(axis=1).clip(min=1)
    are_abrupt = steps > ABRUPTNESS * (high - low)
    separations = np.where(are_abrupt, ABRUPT_SEPARATION, SEPARATION)
    are_centred = abs(high + low) < (high - low) / 2
    return are_centred & (high - low > separations * spreads)


def _runs_evidence(above: Bools) -> Floats:
    """Return minus the log probability of so few runs in each row, were it shuffled."""
    length = above.shape[1]
    sides = np.array([above, ~above])
    counts = sides.sum(axis=2).clip(1, length - 1)
    n_runs = (sides[..., 0] + (sides[..., 1:] > sides[..., :-1]).sum(axis=2)).clip(min=1)
    orders = np.log(2) + log_binomial(counts - 1, n_runs - 1).sum(axis=0)
    are_few = n_runs.sum(axis=0) < 2 * counts.prod(axis=0) / length
    return np.where(are_few, log_binomial(length, counts[0]) - orders, 0)
