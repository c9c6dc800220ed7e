"""Samples have the means that their densities give in closed form."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from shapes import l_block

import geomot as gm

COUNT = 40_000
TRIANGLE = [[0, 0], [1, 0], [0, 1]], [[0, 1, 2]]
TETRAHEDRON = np.r_[np.zeros((1, 3)), np.eye(3)], [[0, 1, 2, 3]]
TRACTS = gm.Region(shapely.box([0, 1], 0, [1, 3], 1), [9, 2])  # Of densities 9 and 1.

# With the density x on a simplex, its barycentric coordinates are Dirichlet with a 2 for x.
MEANS = {
    "triangle": (gm.Surface(TRIANGLE, vertex_density=[0, 1, 0]), 1, [2 / 4, 1 / 4]),
    "tetrahedron": (gm.Solid(TETRAHEDRON, vertex_density=[0, 1, 0, 0]), 1, [2 / 5, 1 / 5, 1 / 5]),
    "tracts": (TRACTS, 1, [(9 * 0.5 + 2 * 2) / 11, 0.5]),
    "tracts, square root": (TRACTS, 0.5, [(3 * 0.5 + 2 * 2) / 5, 0.5]),
    "pixels": (gm.Grid([[9], [1]]), 1, [(9 * 0.5 + 1.5) / 10, 0.5]),
    "pixels, square root": (gm.Grid([[9], [1]]), 0.5, [(3 * 0.5 + 1.5) / 4, 0.5]),
    "shell": (gm.Solid(l_block()), 1, [5 / 6, 5 / 6, 0.5]),
    "torus": (gm.Torus([[1, 0], [0.25, 1]]), 1, [0.625, 0.5]),
}


@pytest.mark.parametrize("name", MEANS)
def test_the_mean_of_a_sample(name):
    domain, power, expected = MEANS[name]
    points = domain.sample(COUNT, power=power)
    assert domain.contains(points).all()
    assert_allclose(points.mean(axis=0), expected, atol=4 * points.std(axis=0).max() / COUNT**0.5)
