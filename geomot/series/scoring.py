"""Turns each sample into a few scores, whose means tell laws apart."""

import numpy as np

from geomot._base.arrays import Floats

N_COSINES = 6  # They respond to location, spread, skewness, tails and further modes.
VALUE = N_COSINES  # The place of the value among the scores. Its spread follows.
N_SCORES = N_COSINES + 2
VARIANCE_FLOOR = 1e-20  # Scores are at most 1 in size, so a lesser variance is rounding.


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
    ordered = np.sort(samples)
    scored = np.empty((N_SCORES, *samples.shape))

    order = samples.reshape(-1, count).argsort()
    order += np.arange(0, samples.size, count)[:, None]
    levels = (_midranks(ordered) + 0.5) / count
    scored[0].reshape(-1)[order.reshape(samples.shape)] = np.cos(np.pi * levels)
    # Chebyshev's recurrence gives the cosines of the multiples.
    doubled = 2 * scored[0]
    for k in range(1, N_COSINES):
        np.multiply(doubled, scored[k - 1], out=scored[k])
        scored[k] -= scored[k - 2] if k > 1 else 1

    low = ordered[..., n_outliers, None]
    high = ordered[..., -1 - n_outliers, None]
    values = samples.clip(low, high, out=scored[VALUE])
    values -= ordered[..., count // 2, None]
    values /= np.where(high > low, high - low, 1)
    np.sqrt(abs(values), out=scored[VALUE + 1])
    return scored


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
    if (ordered[..., 1:] > ordered[..., :-1]).all():
        return places
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    lengths = np.diff(firsts, append=ordered.size)
    return (firsts % len(places) + (lengths - 1) / 2).repeat(lengths).reshape(ordered.shape)
