import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from geomot import discrete, variants

X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 40, 6))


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


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-30, 0), (1e20, 1e26)])
def test_the_distance_is_the_saddle_value_of_a_semidefinite_program(scale, offset):
    x, y = X[:6, :3], Y[:6, :3]
    moves = (x[:, None] - y).reshape(-1, 3)
    plan = cp.Variable((6, 6), nonneg=True)
    moments = moves.T @ cp.diag(cp.vec(plan, order="C")) @ moves
    marginals = [plan.sum(axis=axis) == 1 / 6 for axis in (0, 1)]
    least = cp.Problem(cp.Minimize(cp.lambda_max(moments)), marginals).solve("CLARABEL")
    found = variants.subspace_robust(scale * x + offset, scale * y + offset, k=1, tol=1e-5)
    assert_allclose(found.distance, scale * least**0.5, rtol=1e-5)
