import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geomot import series

NOISE = np.random.default_rng(0).normal(size=(1200, 2))
STATES = np.array([0, 1, 0, 2]).repeat(300)


def test_changes_of_mean_and_of_spread_in_two_components():
    values = NOISE * np.array([[1, 1], [1, 1], [1, 6]])[STATES] + np.outer(STATES == 1, [5, 0])
    found = series.change_points(values, 60, quantile=0.9)
    assert_allclose(found.change_points, [300, 600, 900], atol=8)
    assert (
        np.diff(np.c_[found.transitions[:, 0], found.change_points, found.transitions[:, 1]]) >= 0
    ).all()
    assert_allclose(
        found.speed[400] ** 2, ot.wasserstein_1d(values[340:400], values[400:460], p=2).sum()
    )
    assert_array_equal(series.cluster_segments(values, [300, 600, 900]), STATES)


def test_two_wells_and_the_transition_between_them():
    path = [1.0]
    for kick in np.random.default_rng(1).normal(0, 0.058, 60_000).tolist():
        path.append(path[-1] * (1.024 - 0.024 * path[-1] ** 2) + kick)
    states = series.cluster_segments(path, series.change_points(path, 200).transitions, 3)
    assert_allclose(np.sort(np.bincount(states, path) / np.bincount(states)), [-1, 0, 1], atol=0.15)


def test_angles_wrap():
    angles = 10 * NOISE[:, 0] + 120 * STATES
    found = series.change_points(angles % 360, 40, quantile=0.95, period=360)
    assert_allclose(found.speed, series.change_points(angles + 77, 40, period=360).speed, atol=1e-9)
    assert_array_equal(found.change_points, [300, 600, 900])
    assert_array_equal(series.cluster_segments(angles, found.change_points, period=360), STATES)


def test_a_constant_has_no_changes_and_a_long_window_is_refused():
    assert series.change_points(np.ones(10), 5).transitions.shape == (0, 2)
    assert not series.cluster_segments(np.ones(10), []).any()
    with pytest.raises(ValueError, match="window is 6"):
        series.change_points(np.ones(10), 6)


@pytest.mark.parametrize("period", [None, 360])
def test_noise_has_no_changes(period):
    assert not len(series.change_points(10 * NOISE, 30, period=period).change_points)
