import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_spaces import HYPERCUBE, SQUARE, draws

import geomot as gm
from geomot import dynamic


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("space", "shape"), [(SQUARE, (4, 4)), (HYPERCUBE, 16)])
def test_coordinates_are_recovered(space, shape, seed):
    references, weights = draws(3, shape, seed), draws(1, 3, seed)[0]
    middle = dynamic.barycenter(space, references, weights, n_steps=6)
    found = dynamic.coordinates(space, references, middle.masses, n_steps=6)
    assert_allclose(found.coordinates, weights, atol=1e-5)


def test_descent_and_geodesics_agree_with_the_joint_problem():
    references = draws(2, 16)
    joint, descent = (
        dynamic.barycenter(HYPERCUBE, references, [3, 1], method=m) for m in ("joint", "descent")
    )
    assert_allclose(descent.masses, joint.masses, atol=1e-5)
    path = dynamic.geodesic(HYPERCUBE, *references, n_steps=32)
    assert_allclose(joint.masses, path.masses[8], atol=1e-4)
    assert_allclose(joint.cost, 3 / 16 * path.distance**2, rtol=1e-3)


@pytest.mark.parametrize("floor", [1e-3, 0])
@pytest.mark.parametrize("method", ["joint", "descent"])
def test_the_barycenter_of_localised_references_is_on_their_geodesic(method, floor):
    references = floor + np.eye(16)[[0, -1]]
    found = dynamic.barycenter(gm.Box(0, 1), references, method=method, n_steps=8)
    path = dynamic.geodesic(gm.Box(0, 1), *references, n_steps=16, tol=1e-8)
    assert_allclose(found.cost, path.distance**2 / 4, rtol=1e-7)
    assert_allclose(found.masses, path.masses[8], atol=1e-5)
    assert found.n_iter < 500


def test_gradient_steps_suffice_for_smooth_references(monkeypatch):
    references = 0.1 + draws(3, 16)
    joint = dynamic.barycenter(HYPERCUBE, references, n_steps=4)
    monkeypatch.delattr("geomot.dynamic.barycenters._jointly")
    descent = dynamic.barycenter(HYPERCUBE, references, n_steps=4, method="descent")
    assert_allclose(descent.cost, joint.cost, rtol=1e-7)


def test_coordinates_of_a_barycenter_with_an_empty_node():
    chain = gm.Graph(np.c_[0:4, 1:5], conductances=[10, 100, 1, 100])
    references = [[1, 0, 1, 0, 2], [1, 1, 1, 1, 0], [0, 0, 1, 1, 2]]
    options = {"mean": "arithmetic", "n_steps": 4}
    middle = dynamic.barycenter(chain, references, [5, 3, 2], **options).masses
    assert middle.min() < 1e-7
    found = dynamic.coordinates(chain, references, middle, **options)
    assert_allclose(found.coordinates, [0.5, 0.3, 0.2], atol=1e-5)
