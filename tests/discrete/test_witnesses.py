import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist
from scipy.stats import wasserstein_distance

from geomot import discrete

X, Y = np.split(np.random.default_rng(0).random((70, 2)), [40])
Y = Y + 0.3


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("w1", 2.5),
        ("bounded_lipschitz", 1),
        ("total_variation", 0.5),
        ("mmd", np.sqrt((1 - np.exp(-0.5)) / 2)),
    ],
)
def test_witnesses(kind, value):
    assert_allclose(discrete.witness([0, 5], [0], kind=kind).value, value)
    found = discrete.witness(4 * X, 4 * Y, kind=kind)
    assert_allclose(found(4 * X).mean() - found(4 * Y).mean(), found.value)
    probes = 20 * X - 5
    if kind != "total_variation":
        assert (pdist(found(probes)[:, None]) <= pdist(probes) + 1e-12).all()
    assert kind == "w1" or abs(found(probes)).max() <= 1


@pytest.mark.parametrize("kind", ["w1", "bounded_lipschitz"])
@pytest.mark.parametrize("scale", [1e-30, 1])
def test_lipschitz_witnesses_at_any_scale(kind, scale, rng):
    (x, y), (a, b) = scale * rng.random((2, 30)), rng.integers(0, 3, (2, 30)) ** 30.0
    found = discrete.witness(x, y, a, b, kind=kind)
    gap = np.average(found(x), weights=a) - np.average(found(y), weights=b)
    assert_allclose([found.value, gap], wasserstein_distance(x, y, a, b))


def test_bounded_lipschitz_against_its_definition():
    points = 9 * np.r_[X[:8], Y[:8]]
    differences = (np.eye(16)[:, None] - np.eye(16)).reshape(-1, 16)
    signs = np.repeat([-1, 1], 8) / 8
    right = -linprog(signs, differences, cdist(points, points).ravel(), bounds=(-1, 1)).fun
    assert_allclose(discrete.witness(points[:8], points[8:], kind="bounded_lipschitz").value, right)


def test_mmd_with_a_very_wide_or_narrow_kernel():
    wide, narrow = (discrete.witness(X, Y, kind="mmd", bandwidth=each) for each in (1e10, 1e-200))
    assert_allclose(wide.value * 1e10, np.linalg.norm(X.mean(axis=0) - Y.mean(axis=0)))
    assert_allclose(narrow.value**2, 1 / 40 + 1 / 30)


def test_points_without_mass_do_not_set_the_bandwidth():
    found = discrete.witness([0, 50, 90], [2], [1, 0, 0], kind="mmd")
    assert_allclose(found.value**2, 2 - 2 * np.exp(-0.5))
