import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from geomot import series


def normal(rng, states):
    return rng.normal(size=len(states))


def correlated(rng, states):
    return lfilter([0.6], [1, -0.8], normal(rng, states))


# Each has the number of segments in each state, their length, and values given the states.
LAWS = {
    "two segments of one law": ([2], 30, normal),
    "hundreds of one law": ([300], 20, normal),
    "one heavy tail": ([100], 20, lambda r, s: r.standard_cauchy(len(s))),
    "one coin": ([200], 10, lambda r, s: r.random(len(s)) < 0.2),
    "one autoregression": ([40], 100, correlated),
    "two short segments": ([1, 1], 10, lambda r, s: 8 * s + normal(r, s)),
    "overlapping laws": ([4, 4], 1000, lambda r, s: 0.5 * s + normal(r, s)),
    "hundreds of three laws": ([100] * 3, 50, lambda r, s: 2 * s + normal(r, s)),
    "all different": ([1] * 40, 30, lambda r, s: 5 * s + normal(r, s)),
    "rare states": ([200, 1, 2], 100, lambda r, s: 1.5 * s + normal(r, s)),
    "spreads": ([10] * 3, 200, lambda r, s: 3.0**s * normal(r, s)),
    "gaps of all sizes": ([5] * 6, 50, lambda r, s: 10.0**s / 3 + normal(r, s)),
    "spreads at distant levels": (
        [4] * 8, 200, lambda r, s: 100 * (s // 2) + (1 + 4 * (s % 2)) * normal(r, s)
    ),
    "shapes": ([6, 6], 500, lambda r, s: np.where(s, r.exponential(size=6000) - 1, normal(r, s))),
    "autoregressions": ([8] * 3, 300, lambda r, s: 3 * s + correlated(r, s)),
    "faint in some components": (
        [15, 15], 100, lambda r, s: np.outer(s, [5, 0.3, 0.4]) + r.normal(size=(3000, 3))
    ),
}  # fmt: skip


def assert_same_groups(found, expected):
    assert len(set(zip(found, expected, strict=True))) == len(set(found)) == len(set(expected))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", LAWS)
def test_each_law_is_one_state(name, seed):
    counts, length, draw = LAWS[name]
    rng = np.random.default_rng(seed)
    states = rng.permutation(np.arange(len(counts)).repeat(counts)).repeat(length)
    found = series.cluster_segments(draw(rng, states), np.arange(0, len(states), length))
    assert_same_groups(found, states)


def test_segments_of_very_unequal_lengths(rng):
    sizes = np.geomspace(12, 2000, 30).astype(int)
    states = (np.arange(30) % 3).repeat(sizes)
    found = series.cluster_segments(3 * states + normal(rng, states), sizes.cumsum())
    assert_array_equal(found, states)


@pytest.mark.parametrize("n_clusters", [None, 4])
def test_angles_wrap(n_clusters, rng):
    states = (np.arange(20) % 4).repeat(50)
    angles = (90 * states + 20 * normal(rng, states)) % 360
    found = series.cluster_segments(angles, np.arange(0, 1000, 50), n_clusters, period=360)
    assert_array_equal(found, states)


def test_a_given_number_merges_the_nearest_states_or_splits_one(rng):
    states = np.tile([0, 1, 2, 3], 3).repeat(40)
    values = np.array([0, 5, 100, 105])[states] + normal(rng, states)
    cuts = np.arange(0, 480, 40)
    assert_array_equal(series.cluster_segments(values, cuts, 2), states // 2)
    for count in (1, 3, 6, 12, 50):
        assert series.cluster_segments(values, cuts, count).max() + 1 == min(count, 12)
    pairs = np.c_[9 * (states % 2), 9 * (states // 2)] + rng.normal(size=(480, 2))
    assert_array_equal(series.cluster_segments(pairs, cuts, 2), states)


def test_two_wells_and_the_transition_between_them():
    path = [1.0]
    for kick in np.random.default_rng(1).normal(0, 0.058, 60_000).tolist():
        path.append(path[-1] * (1.024 - 0.024 * path[-1] ** 2) + kick)
    states = series.cluster_segments(path, series.change_points(path, 200).transitions, 3)
    assert_allclose(np.sort(np.bincount(states, path) / np.bincount(states)), [-1, 0, 1], atol=0.15)


def test_a_forced_split_allows_for_autocorrelation():
    """The shift is seldom significant. A threshold halfway on the means gets 92% right."""
    rng = np.random.default_rng(0)
    states = np.arange(12).repeat(100) % 2
    accuracies = []
    for _ in range(200):
        values = 1.2 * states + lfilter([0.436], [1, -0.9], normal(rng, states))
        agreement = np.mean(series.cluster_segments(values, range(0, 1200, 100), 2) == states)
        accuracies.append(max(agreement, 1 - agreement))
    assert np.mean(accuracies) > 0.79


def test_constants_and_single_samples():
    assert not series.cluster_segments(np.ones(10), []).any()
    assert not series.cluster_segments(np.full(10, 0.1), [3, 4, 10]).any()
    assert_array_equal(series.cluster_segments([7, 1, 7, 3], [3, 1, 2]), [0, 1, 0, 2])


@pytest.mark.parametrize("bad", [-1, 2.5, 11, np.nan])
def test_a_bad_cut_is_named(bad):
    with pytest.raises(ValueError, match=rf"cuts\[1\] is {bad}"):
        series.cluster_segments(np.ones(10), [3, bad])
