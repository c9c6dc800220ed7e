import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist, pdist

from geomot import discrete, variants

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-1, 1, (2, 40, 6))


def test_the_robust_subspace_is_the_one_that_was_split():
    y = Y + 2 * np.sign(Y) * (np.arange(6) < 2)
    found = variants.subspace_robust(X, y, k=2)
    assert found.distance * (1 - 1e-3) <= found.lower_bound <= found.distance * (1 + 1e-9)
    assert_allclose(np.linalg.svd(found.subspace[:2])[1], 1, atol=0.05)
    costs = cdist(X @ found.subspace, y @ found.subspace, "sqeuclidean")
    assert_allclose((found.plan * costs).sum(), found.distance**2)
    assert_allclose(variants.subspace_robust(X, y, k=6).distance ** 2, discrete.solve(X, y).cost)


@pytest.mark.native_speed
def test_samples_that_differ_alike_in_every_direction():
    found = variants.subspace_robust(X, Y, k=2)
    exact = discrete.solve(X, Y).cost
    assert exact / 3 <= found.distance**2 <= exact
    assert variants.subspace_robust(X, X, k=2).distance == 0


@pytest.mark.parametrize("reg", [0.01, 30])
@pytest.mark.parametrize("kind", ["entropic", "quadratic"])
def test_the_adversarial_identity(kind, reg):
    found = variants.adversarial_cost(cdist(X, Y[:25]), np.arange(40), reg=reg, kind=kind)
    assert_allclose(found.adversarial_value, found.value, rtol=1e-6)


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


@pytest.mark.parametrize("unnormalized", [False, True])
@pytest.mark.parametrize("rho", [0.5, -1])
def test_no_plan_beats_the_weak_one_at_its_own_wages(rho, unnormalized):
    firms, workers = (
        np.c_[s, 1 - s] for s in (np.linspace(0.3, 0.7, 5), np.linspace(0, 1, 8) ** 2)
    )
    found = variants.weak_transport(
        firms, workers, production=variants.ces(rho), unnormalized=unnormalized
    )
    assert_allclose(found.plan.sum(axis=0), 1 / 8, atol=1e-7)
    assert np.allclose(found.sizes, 1) != unnormalized
    z = found.skills.clip(1e-12)
    outputs = (firms * z**rho).sum(axis=1) ** (1 / rho)
    assert_allclose(outputs.mean(), found.value, rtol=1e-6)
    # Production is concave and homogeneous, so its tangents bound the output of every plan.
    wages = (firms * (z / outputs[:, None]) ** (rho - 1)) @ workers.T
    if unnormalized:
        bound = wages[found.sizes > 1e-4].max(axis=0).mean()
    else:
        bound = -discrete.solve(cost_matrix=-wages).cost
    assert_allclose(bound, found.value, rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_weak_transport_does_not_depend_on_units(scale):
    x, y, production = abs(X[:9, :2]), abs(Y[:9, :2]), variants.ces(0.5)
    plain = variants.weak_transport(x, y, production=production).value
    scaled = variants.weak_transport(scale * x, scale * y, production=production).value
    assert_allclose(scaled, scale**3 * plain, rtol=1e-6)
