import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from geomot import series

NOISE = np.random.default_rng(0).normal(size=(1200, 2))
STATES = np.array([0, 1, 0, 2]).repeat(300)


def cuts(values, window, **options):
    return series.change_points(values, window, **options).change_points


def autoregressive(rng, count, correlation):
    kicks = np.sqrt(1 - correlation**2) * rng.normal(size=count + 500)
    return lfilter([1], [1, -correlation], kicks)[500:]


def steps(rng, count, least, most):
    return np.cumsum(least * (most / least) ** rng.random(count) * rng.choice([-1, 1], count))


def normal(rng, odd):
    return rng.normal(size=len(odd))


# Each has the number and length of the segments, a window, and values given which are odd.
CHANGES = {
    "a hundredfold spread": (4, 300, 30, lambda r, odd: normal(r, odd) * (1 + 99 * odd)),
    "a threefold spread": (4, 200, 40, lambda r, odd: normal(r, odd) * (1 + 2 * odd)),
    "many short spreads": (30, 40, 20, lambda r, odd: normal(r, odd) * (1 + 99 * odd)),
    "steps of all sizes": (
        30, 100, 20, lambda r, odd: steps(r, 30, 3, 3000).repeat(100) + normal(r, odd)
    ),
    "steps a window apart": (
        20, 20, 20, lambda r, odd: steps(r, 20, 10, 400).repeat(20) + normal(r, odd)
    ),
    "steps without noise": (30, 6, 2, lambda r, odd: steps(r, 30, 1e-3, 1e3).repeat(6)),
    "heavy tails": (6, 100, 30, lambda r, odd: 8 * odd + r.standard_cauchy(len(odd))),
    "modes": (4, 300, 50, lambda r, odd: np.where(odd, r.choice([-1, 1], 1200), normal(r, odd))),
    "skewness": (2, 500, 100, lambda r, odd: (r.exponential(size=1000) - 1) * (2 * odd - 1)),
    "counts": (6, 100, 20, lambda r, odd: r.poisson(1 + 5 * odd)),
    "autocorrelation": (4, 300, 50, lambda r, odd: 6 * odd + autoregressive(r, 1200, 0.9)),
    "short steps": (20, 5, 2, lambda r, odd: 100 * odd + normal(r, odd)),
    "short steps of a few deviations": (40, 6, 4, lambda r, odd: 7 * odd + normal(r, odd)),
    "steps every three samples": (60, 3, 2, lambda r, odd: 100 * odd + normal(r, odd)),
    "short ramps": (6, 20, 8, lambda r, odd: uniform_filter1d(10.0 * odd, 6) + normal(r, odd)),
    "ramps in one component": (
        4, 200, 50, lambda r, odd: np.c_[normal(r, odd), gaussian_filter1d(1.0 * odd, 20)]
    ),
    "a little in many components": (
        2, 100, 30, lambda r, odd: 0.6 * odd[:, None] + r.normal(size=(200, 30))
    ),
}  # fmt: skip


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", CHANGES)
def test_every_clear_change_is_found(name, seed):
    count, length, window, draw = CHANGES[name]
    values = draw(np.random.default_rng(seed), np.arange(count).repeat(length) % 2)
    assert_allclose(cuts(values, window), length * np.arange(1, count), atol=window / 4)


PASSAGES = {
    "short ramps": lambda levels: uniform_filter1d(levels, 40),
    "long ramps": lambda levels: uniform_filter1d(levels, 80),
    "sigmoids": lambda levels: gaussian_filter1d(levels, 15),
    "fast relaxations": lambda levels: lfilter([0.1], [1, -0.9], levels),
    "slow relaxations": lambda levels: lfilter([0.05], [1, -0.95], levels),
}


@pytest.mark.parametrize("noise", [0, 0.01, 0.1, 1])
@pytest.mark.parametrize("name", PASSAGES)
def test_each_gradual_passage_is_one_change_between_two_states(name, noise):
    states = np.arange(1200) // 200 % 2
    values = PASSAGES[name](10.0 * states) + noise * NOISE[:, 0]
    truth = np.arange(200, 1200, 200)
    assert_allclose(cuts(values, 80), truth, atol=20)
    # A window shorter than the passage may cut it twice, but must not miss it.
    assert abs(cuts(values, 40) - truth[:, None]).min(axis=1).max() <= 20
    assert_array_equal(series.cluster_segments(values, truth), states)


def test_gradual_turns_of_an_angle():
    angles = uniform_filter1d(120.0 * (np.arange(1200) // 200), 60) + 3 * NOISE[:, 0]
    assert_allclose(cuts(angles % 360, 60, period=360), np.arange(200, 1200, 200), atol=5)


@pytest.mark.parametrize(("slope", "step"), [(0.02, 6), (0.02, 20), (0.5, 8), (0.02, -15)])
def test_a_step_on_a_trend_parts_two_states(slope, step):
    times = np.arange(500)
    for seed in range(4):
        values = np.random.default_rng(seed).normal(slope * times + step * (times >= 250))
        assert abs(cuts(values, 20) - 250).min() <= 1
        assert_array_equal(series.cluster_segments(values, [250]), times >= 250)


@pytest.mark.parametrize("name", ["cauchy", "autoregressive"])
def test_a_short_window_seldom_cuts_the_noise_between_steps(name, rng):
    truth = np.arange(100, 800, 100)
    n_extra = 0
    for _ in range(5):
        found = cuts(50 * (np.arange(800) // 100 % 2) + STATIONARY[name](rng), 4)
        assert abs(found - truth[:, None]).min(axis=1).max() <= 2
        n_extra += len(found) - len(truth)
    assert n_extra <= 2


def test_a_run_of_three_rare_events_is_no_change(rng):
    events = rng.random(1000) < 0.05
    events[500:503] = True
    assert not len(cuts(events, 3))


STATIONARY = {
    "normal": lambda rng: rng.normal(size=800),
    "cauchy": lambda rng: rng.standard_cauchy(800),
    "lognormal": lambda rng: rng.lognormal(0, 2, 800),
    "coin": lambda rng: rng.random(800) < 0.5,
    "rare events": lambda rng: rng.random(800) < 0.03,
    "four components": lambda rng: rng.normal(size=(800, 4)),
    "autoregressive": lambda rng: autoregressive(rng, 800, 0.9),
}


@pytest.mark.parametrize("name", STATIONARY)
def test_stationary_noise_has_no_changes(name):
    for seed, window in enumerate([10, 30, 30, 100]):
        assert not len(cuts(STATIONARY[name](np.random.default_rng(seed)), window))


def test_a_trend_in_one_component_hides_no_step_in_another():
    values = np.c_[np.arange(360), 5 * (np.arange(360) // 60 % 2) + NOISE[:360, 0]]
    misses = abs(cuts(values, 20) - np.arange(60, 360, 60)[:, None]).min(axis=1)
    assert misses.max() <= 2


@pytest.mark.parametrize("seed", range(4))
def test_jumps_in_a_random_walk_are_found(seed):
    walk = np.random.default_rng(seed).normal(size=400).cumsum()
    assert {100, 200, 300} <= set(cuts(25 * (np.arange(400) // 100 % 2) + walk, 30))


def test_one_doubtful_step_does_not_take_its_neighbours_with_it():
    for seed in range(20):
        values = np.random.default_rng(seed).normal(4 * (np.arange(400) // 20 % 2))
        assert len(cuts(values, 5)) >= 18


def test_a_steady_trend_is_not_cut_into_steps():
    assert not len(cuts(0.05 * np.arange(1200) + NOISE[:, 0], 10))
    assert not len(cuts(0.1 * np.arange(500), 20))
    assert not len(cuts(np.round(0.02 * np.arange(500) + 0.3 * NOISE[:500, 0]), 20))


def test_a_gradual_change_is_one_change_inside_its_transition():
    found = series.change_points(np.interp(np.arange(1200), [550, 650], [0, 10]) + NOISE[:, 0], 100)
    assert_allclose(found.change_points, [600], atol=25)
    assert found.transitions[0, 0] < 575 < 625 < found.transitions[0, 1]


def test_changes_of_mean_and_of_spread_in_two_components():
    values = NOISE * np.array([[1, 1], [1, 1], [1, 6]])[STATES] + np.outer(STATES == 1, [5, 0])
    found = series.change_points(values, 60)
    assert_allclose(found.change_points, [300, 600, 900], atol=8)
    for place in (60, 400, 1140):
        sides = values[place - 60 : place], values[place : place + 60]
        assert_allclose(found.speed[place] ** 2, ot.wasserstein_1d(*sides, p=2).sum())
    assert_array_equal(cuts(values * [1e-40, 1e40] + [1e-32, 0], 60), found.change_points)


def test_speed_is_right_at_every_sample_of_a_long_series():
    values = np.random.default_rng(0).normal(size=3000)
    expected = [
        np.mean((np.sort(values[t - 70 : t]) - np.sort(values[t : t + 70])) ** 2)
        for t in range(70, 2931)
    ]
    assert_allclose(series.change_points(values, 70).speed ** 2, np.pad(expected, (70, 69)))


def test_a_quantile_keeps_only_the_fastest_changes():
    levels = np.repeat([0, 10, 11, 0], 100)
    assert_array_equal(cuts(levels, 20), [100, 200, 300])
    assert_array_equal(cuts(levels, 20, quantile=0.85), [100, 300])
    assert_array_equal(cuts(levels, 20, quantile=1), [300])


def test_angles_wrap():
    angles = 10 * NOISE[:, 0] + 120 * STATES
    found = series.change_points(angles % 360, 40, period=360)
    assert_array_equal(found.change_points, [300, 600, 900])
    assert not len(cuts(100 * NOISE, 30, period=360))


def test_speed_on_a_circle_is_that_of_the_best_assignment():
    angles = np.random.default_rng(0).uniform(-720, 720, 60)
    speed = series.change_points(angles, 9, period=360).speed
    for t in range(9, 52):
        costs = ((angles[t - 9 : t, None] - angles[t : t + 9] + 180) % 360 - 180) ** 2
        assert_allclose(speed[t] ** 2, costs[linear_sum_assignment(costs)].mean())


@pytest.mark.parametrize("window", [1, 2, 5, 25])
def test_changes_keep_a_window_from_each_other_and_the_ends(window):
    values = np.arange(8).repeat([3, 40, 4, 30, 12, 26, 60, 2]) ** 2
    found = series.change_points(values, window)
    assert len(found.change_points)
    assert np.diff(np.r_[0, found.change_points, len(values)]).min() >= window
    assert (found.transitions[:, 0] <= found.change_points).all()
    assert (found.transitions[:, 1] > found.change_points).all()


def test_a_constant_has_no_changes_and_a_long_window_is_refused():
    assert series.change_points(np.full((10, 2), 0.1), 5).transitions.shape == (0, 2)
    assert_array_equal(cuts([0] * 5 + [1] * 5, 5), [5])
    with pytest.raises(ValueError, match="window is 6"):
        series.change_points(np.ones(10), 6)
