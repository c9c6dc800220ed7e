"""Catalogues that do not belong together, and surveys that fill little of their box."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import geomot as gm
from geomot.cosmology import correlation_function, reconstruct, reconstruct_standard

GALAXIES, RANDOMS = np.split(np.random.default_rng(0).uniform(0, 100, (33_000, 3)), [3000])
standard = partial(reconstruct_standard, smoothing=10)


@pytest.mark.parametrize("method", [reconstruct, standard])
@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        (GALAXIES, {"randoms": np.r_[RANDOMS, RANDOMS + 200]}, "there are no positions"),
        (GALAXIES[GALAXIES[:, 2] < 70], {"randoms": RANDOMS}, "there are no positions"),
        (GALAXIES[np.hypot.reduce(GALAXIES, axis=1) < 130], {"randoms": RANDOMS}, "the origin"),
        (RANDOMS, {"randoms": GALAXIES}, "swapped"),
        (GALAXIES, {"randoms": GALAXIES[::-1]}, "the same points"),
        (GALAXIES * 1000, {"boxsize": 100}, "smaller units"),
        (GALAXIES, {"boxsize": 100_000}, "larger units"),
        (GALAXIES, {"boxsize": 100, "growth_rate": 75}, "growth_rate is 75"),
    ],
)
def test_a_mismatch_is_refused(method, positions, options, message):
    with pytest.raises(ValueError, match=message):
        method(positions, **options)


def test_a_void_is_found_and_a_sparse_tail_passes(rng):
    rays = GALAXIES - 50
    distances = np.linalg.norm(rays, axis=1)
    rim = 50 + 26 * rays[distances.argmin()] / distances.min()
    back = standard(GALAXIES[distances > 25], randoms=RANDOMS).shift([rim], -1)
    assert np.linalg.norm(back - 50) < 24

    data, randoms = (x[rng.random(len(x)) < np.exp(-x[:, 2] / 20)] for x in (GALAXIES, RANDOMS))
    assert (standard(data, randoms=randoms).shift(data, -1) - data).std() < 5


def test_a_stray_random_changes_nothing_and_is_named():
    alone = standard(GALAXIES, randoms=RANDOMS)
    with pytest.warns(UserWarning, match=r"not shifted: randoms\[30000\]"):
        beside = standard(GALAXIES, randoms=np.r_[RANDOMS, [[2500, 2500, 2500]]])
    assert_allclose(beside.shift(GALAXIES, -1), alone.shift(GALAXIES, -1), atol=1e-9)


def test_far_caps_keep_their_resolution_or_are_refused(monkeypatch):
    monkeypatch.setattr("geomot.cosmology.selection.SMALL_MESH", 1)
    few = GALAXIES[:300]

    def caps(offset):
        return {"positions": np.r_[few, few + offset], "randoms": np.r_[RANDOMS, RANDOMS + offset]}

    near, far = (few - standard(**caps(x), smoothing=15).shift(few, -1) for x in (200, 600))
    assert (far - near).std() < 0.2 * near.std()
    monkeypatch.setattr("geomot._base.resources._memory_limits", lambda: [(10**8, "the test")])
    monkeypatch.setattr("geomot._base.resources.SMALL_JOB", 0)
    with pytest.raises(ValueError, match="each cap"):
        reconstruct(**caps(10_000))


def test_axes_have_names():
    options = {"boxsize": 100, "growth_rate": 0.8}
    for axis, name in enumerate("xyz"):
        found, expected = (
            standard(GALAXIES, line_of_sight=x, **options).shift(GALAXIES, -1) for x in (name, axis)
        )
        assert_allclose(found, expected)


def test_errors_advise_what_the_caller_can_do():
    with pytest.raises(gm.ConvergenceError, match="checkpoint") as caught:
        reconstruct(GALAXIES[:200], boxsize=100, max_iter=1, tol=1e-9)
    assert "init" not in str(caught.value)
    for box in (100, None):
        with pytest.raises(ValueError, match="too narrow for a box"):
            correlation_function(GALAXIES, RANDOMS, [1, 1.001, 20], boxsize=box)
