import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from geomot import discrete

X = np.random.default_rng(0).random((40, 2))


def between(first, second):
    return discrete.gaussian_map(np.zeros(len(first)), first, np.zeros(len(first)), second)


def test_gaussian_maps():
    first, second = np.cov(X.T), np.array([[2, 1], [1, 3]])
    found = discrete.gaussian_map(X.mean(axis=0), first, [1, 2], second)
    assert_allclose(np.cov(found(X).T), second)
    assert_allclose(found(X).mean(axis=0), [1, 2])
    cross = np.sqrt(np.linalg.eigvals(first @ second).real).sum()
    assert_allclose(found.bures**2, np.trace(first + second) - 2 * cross)


@pytest.mark.parametrize("rotated", [True, False])
def test_a_known_map_at_a_huge_condition_number(rotated, rng):
    """A positive definite map is optimal. Unequal units cost no digits, and a rotation few."""
    if rotated:
        factor = ortho_group.rvs(30, random_state=rng) * np.geomspace(1, 1e-6, 30)
        matrix = np.eye(30) + np.cov(rng.normal(size=(30, 60)))
    else:
        units = rng.permutation(np.geomspace(1e10, 1e-10, 30))
        factor = units[:, None] * rng.normal(size=(30, 90))
        matrix = np.diag(2.0 ** rng.integers(-2, 3, 30))
    image = matrix @ factor
    found = between(factor @ factor.T, image @ image.T)
    assert_allclose(found.bures, np.linalg.norm(image - factor), rtol=1e-12)
    assert_allclose(found.matrix, matrix, atol=1e-3 if rotated else 1e-10)


@pytest.mark.parametrize("rank_a", [0, 1, 3, 5])
@pytest.mark.parametrize("rank_b", [0, 2, 3, 5])
def test_singular_covariances(rank_a, rank_b, rng):
    factors = rng.normal(size=(5, rank_a)), rng.normal(size=(5, rank_b))
    first, second = (each @ each.T for each in factors)
    found = between(first, second)
    cross = np.sqrt(
        np.sort(np.linalg.eigvals(first @ second).real)[5 - min(rank_a, rank_b) :]
    ).sum()
    assert_allclose(found.bures**2, np.trace(first + second) - 2 * cross)
    assert_allclose(np.trace(first @ found.matrix), cross, atol=1e-9)
    assert_allclose(found.matrix @ first @ found.matrix + found.conditional_cov, second, atol=1e-9)
    assert found.conditional_cov.any() == (rank_a < rank_b)


def test_no_map_turns_a_line_by_a_right_angle():
    found = between(np.outer([0.6, 0.8], [0.6, 0.8]), np.outer([0.8, -0.6], [0.8, -0.6]))
    assert_allclose(found.distance, 2**0.5)
    with pytest.raises(ValueError, match="splits each of its points"):
        found([[0, 0]])


@pytest.mark.parametrize(
    ("matrix", "message"), [([[1, 2], [2, 1]], "eigenvalue -1;"), ([[1, 0], [0.5, 1]], "symmetric")]
)
def test_other_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=f"cov_a .*{message}"):
        between(matrix, np.eye(2))
