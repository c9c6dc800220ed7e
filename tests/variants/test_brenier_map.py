import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import (
    isotonic_regression,
    lsq_linear,
)
from scipy.spatial.distance import pdist

from geomot import ConvergenceError, variants
from geomot.variants import potentials

X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 40, 6))


def test_a_map_on_a_line_is_least_squares_with_bounded_slopes():
    x, y = np.sort(X[:, 0]), np.sort(Y[:, 0]) ** 3
    design = np.c_[np.ones(40), np.tri(40, 39, -1) * np.diff(x)]
    exact = lsq_linear(design, y, ([-np.inf] + [0.3] * 39, [np.inf] + [1.2] * 39), "bvls").x
    found = variants.brenier_map(X[:, 0], y, strong_convexity=0.3, smoothness=1.2)
    assert_allclose(found(x)[:, 0], design @ exact, atol=1e-5)


def test_a_map_in_the_plane_keeps_its_bounds_at_new_points():
    x = X[:20, :2]
    y = x @ [[1.5, 0.3], [0.3, 1]] + 4
    found = variants.brenier_map(x, y[::-1], strong_convexity=0.5, smoothness=2)
    assert_allclose(found(x), y, atol=2e-3)
    squeezed = variants.brenier_map(x, 5 * Y[:, :2], strong_convexity=0.5, smoothness=2)
    stretch = pdist(squeezed(2 * Y[:, 2:4])) / pdist(2 * Y[:, 2:4])
    assert 0.5 - 1e-3 < stretch.min() < stretch.max() < 2 + 1e-3


def test_cross_validation_finds_the_true_bounds():
    x = np.linspace(0, 1, 200)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.2, 200)
    found = variants.brenier_map(
        x, y, strong_convexity=[0, 1.9], smoothness=[1, 2.1, 50], paired=True
    )
    assert (found.strong_convexity, found.smoothness) == (1.9, 2.1)


@pytest.mark.parametrize("smoothness", [1e12, np.inf])
@pytest.mark.parametrize("dim", [1, 2])
def test_without_bounds_points_on_a_line_get_isotonic_regression(dim, smoothness):
    x = np.sort(X[:20, 0])
    y = x**3 + 0.3 * Y[:20, 0]
    axis = np.eye(dim)[0]
    bounds = {"strong_convexity": 0, "smoothness": smoothness}
    found = variants.brenier_map(np.outer(x, axis), np.outer(y, axis), paired=True, **bounds)
    assert_allclose(found(np.outer(x, axis)), np.outer(isotonic_regression(y).x, axis), atol=1e-4)


def test_off_its_samples_the_map_is_the_gradient_of_the_lowest_potential():
    found = variants.brenier_map(X[:8, :2], Y[:8, :2], strong_convexity=0, smoothness=1.5)
    gradients = found.images - found.images.mean(axis=0)
    for z in 1.5 * Y[:5, 2:4]:
        gradient = cp.Variable((1, 2))
        tangents = found.heights + (gradients * (z - found.x)).sum(axis=1)
        heights = tangents + cp.sum(cp.square(np.ones((8, 1)) @ gradient - gradients), axis=1) / 3
        cp.Problem(cp.Minimize(cp.max(heights))).solve("CLARABEL")
        assert_allclose(found([z]), gradient.value + found.images.mean(axis=0), atol=2e-4)


def test_the_map_does_not_depend_on_units_or_offsets():
    x, y, z = X[:12, :2], Y[:12, :2], Y[:9, 2:4]
    plain = variants.brenier_map(x, y, strong_convexity=0.5, smoothness=2)
    moved = variants.brenier_map(
        1e-9 * (x + 1e4), 1e9 * (y - 1e4), strong_convexity=0.5e18, smoothness=2e18
    )
    assert_allclose(moved(1e-9 * (z + 1e4)) / 1e9 + 1e4, plain(z), atol=1e-4)


@pytest.mark.parametrize("dim", [1, 2])
def test_a_fit_that_is_not_the_best_is_refused(monkeypatch, dim):
    solve = potentials.minimize
    monkeypatch.setattr(potentials, "minimize", lambda *program, tol: solve(*program, tol=0.1))
    with pytest.raises(ConvergenceError, match="fit of the map"):
        variants.brenier_map(X[:15, :dim], Y[:15, :dim], strong_convexity=0, smoothness=1)


def test_weights_that_pairs_cannot_use_are_refused():
    with pytest.raises(ValueError, match="b differs from a"):
        variants.brenier_map(
            [0, 1], [0, 1], b=[1, 2], strong_convexity=0, smoothness=1, paired=True
        )
