import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from geomot import ConvergenceError, variants
from geomot.variants import adversarial

X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 40, 6))


@pytest.mark.parametrize("reg", [0.01, 30])
@pytest.mark.parametrize("kind", ["entropic", "quadratic"])
def test_the_adversarial_identity(kind, reg):
    found = variants.adversarial_cost(cdist(X, Y[:25]), np.arange(40), reg=reg, kind=kind)
    assert_allclose(found.adversarial_value, found.value, rtol=1e-6)


@pytest.mark.parametrize("forbidden", [100, 1e9])
def test_costs_that_dwarf_the_regulariser(forbidden):
    """The free pairs share 2/3 as t and 1/3 - t, and 2 (1/3 - t) + 6 (t² + (1/3 - t)²) is least."""
    costs = [[0, 1, forbidden], [1, 0, forbidden], [forbidden, forbidden, 0]]
    found = variants.adversarial_cost(costs, reg=6, kind="quadratic")
    assert_allclose(12 * found.plan, [[3, 1, 0], [1, 3, 0], [0, 0, 4]], atol=1e-8)


@pytest.mark.parametrize("kind", ["entropic", "quadratic"])
def test_the_limits_of_reg(kind):
    costs = cdist(X, Y)
    sharp, flat = (variants.adversarial_cost(costs, reg=reg, kind=kind) for reg in (1e-6, 1e9))
    assert_allclose(sharp.value, costs[linear_sum_assignment(costs)].mean(), rtol=1e-5)
    assert_allclose(flat.plan, 1 / 1600, rtol=1e-5)


def test_a_plan_that_is_not_the_best_is_refused(monkeypatch):
    monkeypatch.setattr(adversarial, "_quadratic_plan", lambda costs, a, b, reg: np.outer(a, b))
    with pytest.raises(ConvergenceError, match="two sides"):
        variants.adversarial_cost(cdist(X, Y), reg=1, kind="quadratic")
